/** A run as attempts and as events: the one model behind `show`, the live view and reports. */

import type {
  Check,
  Decision,
  Entry,
  Evidence,
  RecordedUsage,
  Settings,
  Slot,
  SlotEntry,
} from "./entries.ts";

export type AttemptState =
  | "running"
  | "checking"
  | "passed"
  /** A person accepted what had failed. */
  | "approved"
  /** It ended an iteration, and the loop went round again. */
  | "repeated"
  /** By a usage limit or a backoff. */
  | "put off"
  | "paused"
  | "interrupted"
  | "stopped"
  | "failed"
  | "set aside";

/** One execution of a step with its checks, or one decision not to start it. */
export interface Attempt extends Slot {
  /** None if it was never started. */
  readonly executorId?: string;
  readonly execution?: number;
  /** Times are in milliseconds since 1970. */
  readonly startedAt: number;
  /** The last time that it is known to have been at work. */
  seenAt: number;
  state: AttemptState;
  /** While it runs, what it has reported so far. */
  usage?: RecordedUsage;
  action?: string;
  /** Why it gave no valid output. */
  error?: string;
  contract?: Entry<"contract">["result"];
  effects?: Entry<"effects">["observation"];
  decision?: Decision;
  readonly evidence: Evidence[];
  readonly notes: string[];
}

export class Timeline {
  /** In the order in which they began. */
  readonly attempts: Attempt[] = [];
  /** The attempts that have not ended. */
  readonly open: Set<Attempt> = new Set();
  /** What people did: answers, resumes, restores and their own edits. */
  readonly interventions: Entry[] = [];
  meta?: Entry<"meta">;
  settings: Settings = {};
  readonly #latest = new Map<string, Attempt>();

  /** Returns the attempt that the entry belongs to, if it belongs to one. */
  add(entry: Entry): Attempt | undefined {
    if ("settings" in entry) this.settings = { ...this.settings, ...entry.settings };
    if (entry.type === "meta") this.meta ??= entry;
    else if (!("stepId" in entry)) this.interventions.push(entry);
    else if (entry.type !== "setup" && entry.type !== "setup_started") return this.#advance(entry);
  }

  /** Takes in what a running step says of itself. */
  report(slot: Slot, { usage, action }: Pick<Attempt, "usage" | "action">): void {
    const attempt = this.#latest.get(placeOf(slot));
    if (attempt?.state !== "running") return;
    attempt.usage = usage ?? attempt.usage;
    attempt.action = action ?? attempt.action;
  }

  /** The last attempt of each step and item: how the run stands. */
  standing(): Attempt[] {
    return [...this.#latest.values()];
  }

  stands(attempt: Attempt): boolean {
    return this.#latest.get(placeOf(attempt)) === attempt;
  }

  #advance(entry: SlotEntry): Attempt {
    const attempt = this.#attemptOf(entry);
    // A crash is recorded by the next driver, however much later that comes.
    const isLate = entry.type === "step_interrupted" && entry.cause === "crash";
    if (this.open.has(attempt) && !isLate) attempt.seenAt = Date.parse(entry.at);
    if ("evidence" in entry) attempt.evidence.push(...entry.evidence ?? []);
    if ("notes" in entry) attempt.notes.push(...entry.notes ?? []);
    switch (entry.type) {
      case "step_result":
        attempt.state = "checking";
        attempt.usage = entry.usage ?? {};
        attempt.error = entry.status === "completed"
          ? entry.problems?.join("\n")
          : String(entry.output.error ?? entry.status);
        break;
      case "step_interrupted":
        attempt.usage = entry.usage;
        this.#end(attempt, "interrupted");
        break;
      case "contract":
        attempt.contract = entry.result;
        break;
      case "effects":
        attempt.effects = entry.observation;
        break;
      case "decision":
        attempt.decision = entry.decision;
        this.#end(attempt, stateAfter(entry.decision, attempt.state));
        break;
      case "set_aside":
        this.#end(attempt, "set aside");
    }
    return attempt;
  }

  #attemptOf(entry: SlotEntry): Attempt {
    const { key, stepId, lane, item, iteration, attempt: number } = entry;
    const started = entry.type === "step_started" ? entry : undefined;
    const last = this.#latest.get(placeOf(entry));
    // A group is started again by each driver that takes it up.
    if (last?.key === key && (!started || (isGroup(last) && this.open.has(last)))) return last;
    if (last && this.open.has(last)) this.#end(last, "interrupted");
    const at = Date.parse(entry.at);
    const attempt: Attempt = {
      key,
      stepId,
      lane,
      item,
      iteration,
      attempt: number,
      executorId: started?.executorId,
      execution: started?.execution,
      startedAt: at,
      seenAt: at,
      state: "running",
      evidence: [],
      notes: [],
    };
    this.attempts.push(attempt);
    this.open.add(attempt);
    this.#latest.set(placeOf(entry), attempt);
    return attempt;
  }

  #end(attempt: Attempt, state: AttemptState): void {
    attempt.state = state;
    this.open.delete(attempt);
  }
}

export function isGroup({ executorId }: Pick<Attempt, "executorId">): boolean {
  return executorId === "parallel" || executorId === "forEach";
}

export function failedChecks({ contract }: Attempt): Check[] {
  return contract?.checks.filter(({ passed }) => !passed) ?? [];
}

function placeOf({ stepId, item }: Slot): string {
  return item === undefined ? stepId : `${stepId}\0${item}`;
}

function stateAfter({ kind, classification, reason }: Decision, was: AttemptState): AttemptState {
  if (classification === "success" || kind === "continue") {
    return was === "failed" ? "approved" : "passed";
  }
  if (kind === "iterate") return "repeated";
  if (kind === "wait") return "put off";
  if (kind === "stop") return "stopped";
  return reason === "approval" ? "paused" : "failed";
}

export interface TimelineEvent {
  readonly type: Entry["type"];
  /** Since the run began. */
  readonly offsetMs: number | null;
  readonly [field: string]: unknown;
}

export function eventOf(entry: Entry, startedAt: string): TimelineEvent {
  const offset = Date.parse(entry.at) - Date.parse(startedAt);
  const slot = "stepId" in entry &&
    { stepId: entry.stepId, item: entry.item, iteration: entry.iteration, attempt: entry.attempt };
  return {
    type: entry.type,
    offsetMs: isNaN(offset) ? null : offset,
    ...slot,
    ...detailsOf(entry),
  };
}

function detailsOf(entry: Entry): object {
  switch (entry.type) {
    case "meta": {
      const { loopId, loopVersion, keyVersion = null, trust = null } = entry;
      return { loopId, loopVersion, keyVersion, trust };
    }
    case "step_started":
      return { executorId: entry.executorId };
    case "step_result":
      return { status: entry.status, usage: entry.usage ?? null };
    case "step_interrupted":
      return { cause: entry.cause, usage: entry.usage };
    case "contract": {
      const { contractId, valid, checks } = entry.result;
      const failedChecks = checks.filter((check) => !check.passed).map((check) => check.label);
      return { contractId, valid, failedChecks };
    }
    case "effects":
      return { ...entry.observation, changed: entry.observation.changed.length };
    case "decision": {
      const { kind, classification, summary, restartAt = null, reason, until } = entry.decision;
      return { kind, classification, summary, restartAt, reason, until };
    }
    case "external":
      return { changed: entry.changed.length };
    case "answer":
      return { verb: entry.verb, by: entry.by, note: entry.note };
    default:
      return {};
  }
}
