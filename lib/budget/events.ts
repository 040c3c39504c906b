/** What a budget's ledger holds. One entry is one change, so a crash never leaves half of one. */

import type { AgentId } from "../agents/registry.ts";
import type { ProcessTree } from "../platform/process_tree.ts";
import type { Cap, Cost, Sum } from "./amounts.ts";
import type { Plan } from "./plan.ts";

export const FORMAT_VERSION = 1;

export interface Entry {
  readonly at: string;
  readonly events: readonly BudgetEvent[];
}

export const METERS = ["reading", "claude", "codex", "pi", "opencode", "estimate"] as const;
export type MeterKind = typeof METERS[number];

/** A step's or a role's. The printed lines use what it leaves out. */
export const NAME = /^[^\s,:=]+$/;

export interface Range {
  readonly from: string;
  readonly to: string;
}

export interface Approval {
  readonly by: string;
  readonly words: string;
}

/** What is fixed when a budget starts. A run's own budget has only an id. */
export interface Settings {
  readonly id: string;
  /** It is driven by `vernier budget` commands, not by the engine. */
  readonly standalone?: true;
  readonly observe?: boolean;
  readonly plan?: Plan;
  /** From `--reserve`: a tail that is never scaled. */
  readonly fixedTail?: number;
  readonly callFloor?: number;
  readonly neverDelegate?: boolean;
  readonly child?: Range & {
    readonly parent: string;
    readonly handoff: string;
    readonly depth: number;
    /** It has no counter of its own, so it counts its reservations. */
    readonly parentMetered: boolean;
  };
}

/** Paths on the machine that last started or resumed the budget. */
export interface Files {
  /** Where `--ledger` put it, if it is not in the store. */
  readonly ledger?: string;
  readonly record?: string;
  readonly checkpoint?: string;
  readonly prices?: string;
}

/** The budget that a run draws on besides its own. */
export interface Link {
  readonly id: string;
  /** The location of its store, if that is another. */
  readonly home?: string;
  /** The hold inside which the run was started. */
  readonly within?: string;
}

export interface Reservation {
  readonly id: string;
  /** `work` is one execution of a run; the others come from `check` and `handoff`. */
  readonly kind: "step" | "dispatch" | "child" | "work";
  readonly amount: Sum;
  /** The dollars that its agent was told it may spend. They are promised to no other work. */
  readonly limitUsd?: number;
  readonly step: string;
  readonly roles?: readonly string[];
  /** The uncalibrated tokens, with which what was measured is compared. */
  readonly prior?: number;
  /** The run whose driver will settle it, and the location of that run's store. */
  readonly owner?: { readonly run: string; readonly home?: string };
  /** The open hold from which it draws first. */
  readonly within?: string;
}

/** A cumulative counter: the caller's own, or the total of one session's transcripts. */
export interface Reading {
  /** `reading`, `AGENT:SESSION`, or `cursor-agent:LOG`. */
  readonly source: string;
  readonly tokens: number;
  readonly usd?: number;
  readonly credits?: number;
}

export interface Stop {
  readonly reason: string;
  readonly step?: string;
  readonly next?: string;
  readonly projected?: Sum;
}

/** What a check answered, kept so that a repeat with its key can answer the same. */
export interface Answer {
  readonly next: string;
  readonly projected: Sum;
  readonly reservationId?: string;
  readonly admitted?: number;
  readonly remaining?: readonly string[];
  readonly delegate?: Range;
}

export interface Pins {
  readonly head: string;
  readonly mergeBase: string;
  readonly tree: string;
  /** The working files alone. Unlike `tree`, it is the same in another clone. */
  readonly files: string;
  readonly reviewedTree?: string;
  readonly trail?: string;
}

/** What a brief quotes from the parent's files. */
export interface Carried {
  readonly decisions?: string;
  readonly trail?: string;
  readonly trailRun?: string;
}

export interface Handoff extends Range {
  readonly sha256: string;
  readonly reservation: string;
  readonly subCap: Cap;
  readonly brief: string;
  readonly returnFile: string;
  readonly workdir: string;
  readonly base: string;
  readonly trail?: string;
  readonly childSession?: string;
  readonly pins: Pins;
  /** Kept until the brief is used, so that a lost one can be written again. */
  readonly carried?: Carried;
}

export type ChildStatus = "complete" | "incomplete" | "refused" | "interrupted";

export interface HandoffProgress {
  /** `session` is missing unless the agent had named it when `launch` ended. */
  readonly launched?: {
    readonly agent: AgentId;
    readonly session?: string;
    readonly tree: ProcessTree;
  };
  /** The budget that `verify-handoff` opened. */
  readonly child?: string;
  readonly refused?: true;
  readonly reconciled?: { readonly status: ChildStatus; readonly childUsed: number };
}

export type Progressed = Handoff & HandoffProgress;

/** Readers that were asked for and not admitted. */
export interface Owed {
  readonly step: string;
  readonly reservation: string;
  readonly roles: readonly string[];
}

interface Payloads {
  started: { version: number; settings: Settings; cap: Cap };
  /** The whole state, from a checkpoint or a record. */
  restored: { version: number; snapshot: string };
  located: { files: Files };
  linked: { parent: Link };
  capChanged: { from: Cap; to: Cap; approval: Approval };
  epoch: { meter: MeterKind };
  /** A baseline moves the counter's mark and charges nothing. */
  reading: Reading & { baseline?: true };
  call: { tokens: number };
  reserved: Reservation;
  consumed: { id: string; role: string };
  finished: { pass: string };
  /** What running work has spent. Budgets above its run's own learn of it only when it matters. */
  overran: { id: string; spent: Sum };
  /** A run inside this hold is waiting, so the hold will not settle by itself. */
  blocked: { id: string };
  /** `writtenOff` stands until the hold's owner, which died, comes back with the real spend. */
  settled: { id: string; used?: Cost; unknown?: Sum; writtenOff?: true };
  released: { id: string };
  /** `readers` is how many really ran, if not all that were reserved. */
  measured: { id: string; actual: number; readers?: number };
  unmeasured: { id: string; reason: string };
  reached: { steps: readonly string[] };
  owed: { owed: readonly Owed[] };
  /** Readers ran in this step with no reservation. */
  skipped: { step: string };
  answered: { key: string; request: string; answer: Answer };
  noted: { text: string };
  handedOff: { handoff: Handoff };
  /** The handoff with this hash has new paths, and so a new hash if its brief was written again. */
  relocated: { sha256: string; handoff: Handoff };
  progressed: { sha256: string; progress: HandoffProgress };
  stopped: { stop: Stop };
  /** With no approval, it is a complete child that lifts the stop. */
  resumed: { approval?: Approval };
  closed: { returned?: { status: ChildStatus; to: string }; approval?: Approval };
}

export type BudgetEvent = {
  [Type in keyof Payloads]: { readonly type: Type } & Readonly<Payloads[Type]>;
}[keyof Payloads];
