/** What is known of each cell, as its log holds it and as the results show it. */

import type { VariantName } from "./format.ts";
import type { Cell } from "./protocol.ts";

export const STATUSES = ["accepted", "rejected", "needs_review", "cut_off", "skipped"] as const;
export type Status = typeof STATUSES[number];

export interface Spent {
  /** `null` unless all of it is known, as is `cost`. */
  readonly tokens: number | null;
  readonly cost: number | null;
  /** The part of the cost that is known, which is what the ceiling counts. */
  readonly knownCost: number;
}

/** What a cell's run did, before any scoring. */
export interface Observation extends Spent {
  readonly runId: string;
  /** The limit or outage that ended it. */
  readonly cutOff: string | null;
  /** Why the loop did not end as done. */
  readonly failure: string | null;
  readonly durationMs: number;
  readonly turns: number | null;
  /** The models that served it, by the agent's own account. */
  readonly models: readonly string[];
  /** Whether each skill of either variant reached the model. */
  readonly skillsLoaded: Readonly<Record<string, boolean>>;
  /** Each session's stored events, relative to the pilot's folder. */
  readonly sessions: readonly { readonly agent?: string; readonly events: string }[];
  /** Where it ran, as its commands would name that. */
  readonly workdir: string;
  /** In a verification case, the files that it changed. */
  readonly changed: readonly string[] | null;
}

export interface Check {
  readonly check: string;
  /** `null` if only a person can tell. */
  readonly passed: boolean | null;
  readonly detail: string;
}

export interface Score {
  readonly status: Extract<Status, "accepted" | "rejected" | "needs_review">;
  readonly checks: readonly Check[];
}

/** A person's answer to the one check that execution can leave open. */
export interface Review {
  readonly ran: boolean;
  readonly by: string;
  readonly note: string | null;
}

export interface CellState {
  /** Where it is running, or was when its driver died. */
  place?: string;
  /** What each start that was interrupted had spent. */
  readonly abandoned: Spent[];
  observation?: Observation;
  /** The first is the original. */
  readonly scores: Score[];
  review?: Review;
  /** Why it was last passed over. */
  skipped?: string;
}

export interface Row {
  readonly case: string;
  readonly variant: VariantName;
  readonly repeat: number;
  readonly heldOut: boolean;
  readonly status: Status;
  /** `null` for a cell with no score: it is no wrong answer. */
  readonly accepted: boolean | null;
  readonly reason: string | null;
  readonly checks: readonly Check[];
  readonly tokens: number | null;
  readonly cost: number | null;
  readonly durationMs: number | null;
  readonly turns: number | null;
  readonly humanCorrections: null;
  readonly rework: null;
  readonly models: readonly string[];
  readonly skillsLoaded: Readonly<Record<string, boolean>> | null;
  readonly restarts: number;
  readonly runId: string | null;
  /** Relative to the pilot's folder, as `events` are. */
  readonly dir: string | null;
  readonly events: readonly string[];
  /** The review that settled it, if one did. */
  readonly review?: Review;
  /** After a rescoring, the first score. */
  readonly original?: Score & { readonly accepted: boolean | null };
}

export function isFinished({ observation, scores }: CellState): boolean {
  return Boolean(observation?.cutOff) || scores.length > 0;
}

export function rowOf(
  cell: Cell,
  { observation: seen, scores, abandoned, skipped, review }: CellState,
): Row {
  const last = scores.at(-1);
  const isReviewed = review !== undefined && last?.status === "needs_review";
  const score = isReviewed ? settled(last, review) : last;
  const status = score?.status ?? (seen?.cutOff ? "cut_off" : "skipped");
  const doubts = score?.checks.filter(({ passed }) =>
    passed === (status === "rejected" ? false : null)
  );
  const reason = doubts?.map(({ check, detail }) => `${check}: ${detail}`).join("; ") ??
    seen?.cutOff ?? skipped ?? "the pilot has not got to it";
  return {
    case: cell.case.id,
    variant: cell.variant,
    repeat: cell.repeat,
    heldOut: cell.case.heldOut,
    status,
    accepted: acceptedBy(status),
    reason: reason || null,
    checks: score?.checks ?? [],
    tokens: seen?.tokens ?? null,
    cost: seen?.cost ?? null,
    durationMs: seen?.durationMs ?? null,
    turns: seen?.turns ?? null,
    humanCorrections: null,
    rework: null,
    models: seen?.models ?? [],
    skillsLoaded: seen?.skillsLoaded ?? null,
    restarts: abandoned.length,
    runId: seen?.runId ?? null,
    dir: seen ? `cells/${cell.id}` : null,
    events: seen?.sessions.map(({ events }) => events) ?? [],
    review: isReviewed ? review : undefined,
    original: scores.length > 1
      ? { ...scores[0]!, accepted: acceptedBy(scores[0]!.status) }
      : undefined,
  };
}

export function scoreOf(checks: readonly Check[]): Score {
  const has = (wanted: boolean | null): boolean => checks.some(({ passed }) => passed === wanted);
  return { status: has(false) ? "rejected" : has(null) ? "needs_review" : "accepted", checks };
}

function settled({ checks }: Score, { ran, by }: Review): Score {
  const detail = `${by} found that it ${ran ? "ran" : "never ran"} the command`;
  return scoreOf(checks.map((one) => one.passed === null ? { ...one, passed: ran, detail } : one));
}

function acceptedBy(status: Status): boolean | null {
  return status === "accepted" ? true : status === "rejected" ? false : null;
}
