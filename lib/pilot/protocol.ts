/** The protocol: all that a pilot fixes before its first request, and the order that follows. */

import type { Values } from "../agents/executor.ts";
import type { AgentId } from "../agents/registry.ts";
import type { Config } from "../loop/config.ts";
import { join } from "../platform/path.ts";
import type { Confinement } from "./confinement.ts";
import { type ByVariant, type CaseDefinition, type VariantName, VARIANTS } from "./format.ts";

export const FORMAT_VERSION = 1;

export interface Protocol extends Confinement {
  readonly formatVersion: number;
  /** Which vernier froze it, and so gave the first scores. */
  readonly vernierVersion?: string;
  readonly description: string | null;
  readonly source: string;
  readonly frozenAt: string;
  readonly variants: ByVariant<Variant>;
  readonly cases: readonly Case[];
  readonly repeats: number;
  readonly limits: Limits;
  /** Variables that cells get although they look secret. */
  readonly env: readonly string[];
  /** The cells, in the order in which they start. */
  readonly order: readonly string[];
  /** The SHA-256 of each file under `frozen/`. */
  readonly hashes: Readonly<Record<string, string>>;
}

export interface Limits {
  readonly runs: number;
  /** For each session of an agent. */
  readonly turns: number;
  readonly outputTokens: number;
  /** For each cell's whole run. */
  readonly timeoutMs: number;
  readonly usd: number;
}

export interface Variant {
  readonly loop: string;
  /** The commit that `ref` named. */
  readonly revision: string | null;
  readonly input: Values;
  /** The executor of each step, by the step's path. */
  readonly bindings: Readonly<Record<string, string>>;
  readonly executors: Config["executors"];
  /** The SHA-256 of each executor's program. It stays in its place, among the files that it needs. */
  readonly programs: Readonly<Record<string, string>>;
  readonly models: readonly Model[];
  readonly skills: readonly string[];
  /** The steps at whose limit on turns the cell ends, as the limit is not the loop's own. */
  readonly boundSteps: readonly string[];
  /** Whether any of its steps runs under bubblewrap. */
  readonly sandboxed: boolean;
  /** The loop's own cap on one run. */
  readonly budget: { readonly tokens?: number; readonly usd?: number } | null;
}

export interface Model {
  readonly agent: AgentId;
  readonly provider: string;
  /** As the agent's CLI takes it. */
  readonly model: string;
  /** How hard the user's settings had it think. `null` leaves that to the agent. */
  readonly thinking?: string | null;
}

export interface Case extends CaseDefinition {
  readonly answer?: Answer;
}

/** What the command of a verification case does on the untouched fixture. */
export interface Answer {
  readonly verdict: "verified" | "failed";
  /** What it printed, if the case expects a fixed output. */
  readonly stdout: string | null;
  /** The files that running it changes, which are no edit of the agent's. */
  readonly byproducts: readonly string[];
}

/** One run of one variant on one case. */
export interface Cell {
  /** Its folder's name. An agent may see it, so it says nothing of the case. */
  readonly id: string;
  readonly case: Case;
  readonly variant: VariantName;
  readonly repeat: number;
}

export type Pair = readonly [Cell, Cell];

/** Every case is tried once before any is repeated, and the variant that goes first alternates. */
export function pairsOf({ cases, repeats }: Pick<Protocol, "cases" | "repeats">): Pair[] {
  return Array.from({ length: cases.length * repeats }, (_, index): Pair => {
    const [round, place] = [Math.floor(index / cases.length), index % cases.length];
    const cell = (turn: number): Cell => {
      const variant = VARIANTS[(round + place + turn) % 2]!;
      const id = `${String(index + 1).padStart(3, "0")}-${variant}`;
      return { id, case: cases[place]!, variant, repeat: round + 1 };
    };
    return [cell(0), cell(1)];
  });
}

/** The skills that one variant has and the other lacks. */
export function contestedSkills({ baseline, candidate }: Protocol["variants"]): string[] {
  return [...new Set(baseline.skills).symmetricDifference(new Set(candidate.skills))];
}

/** Where things are in a pilot's folder. */
export class Layout {
  readonly dir: string;
  readonly frozen: string;
  readonly fixtures: string;
  /** The copy of the pilot file. */
  readonly source: string;
  readonly prices: string;
  readonly protocol: string;
  readonly log: string;
  readonly results: string;
  readonly cells: string;

  constructor(dir: string) {
    this.dir = dir;
    this.frozen = join(dir, "frozen");
    this.fixtures = join(this.frozen, "cases");
    this.source = join(this.frozen, "pilot.jsonc");
    this.prices = join(this.frozen, "prices.json");
    this.protocol = join(dir, "protocol.json");
    this.log = join(dir, "cells.jsonl");
    this.results = join(dir, "results.json");
    this.cells = join(dir, "cells");
  }

  variant(name: VariantName): string {
    return join(this.frozen, name);
  }

  loop(name: VariantName): string {
    return join(this.variant(name), "loop.json");
  }

  skill(variant: VariantName, name: string): string {
    return join(this.variant(variant), "skills", name);
  }

  fixture({ id }: CaseDefinition): string {
    return join(this.fixtures, id);
  }

  cell({ id }: Cell, ...below: string[]): string {
    return join(this.cells, id, ...below);
  }
}
