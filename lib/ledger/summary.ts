/** What a journal says of its run without the loop: where it stands, and what it cost. */

import { compare } from "../platform/order.ts";
import type { Decision, Entry, Reason, RecordedUsage } from "./entries.ts";
import { isGroup } from "./timeline.ts";
import { addExecution, emptyTotals, type StepTotals, type Totals, totalsOfStep } from "./totals.ts";

export type Status = "running" | "done" | "needs_human" | "stopped";

export interface RunStanding {
  readonly runId: string;
  readonly loopId: string;
  readonly loopVersion: string;
  readonly status: Status;
  /** Why a run is paused or stopped. */
  readonly reason: Reason | null;
  readonly lastStep: string | null;
  readonly startedAt: string;
  /** The first line that could not be read. */
  readonly damagedLine?: number;
}

export interface RunSummary extends RunStanding {
  readonly iterations: number;
  readonly stepsRun: number;
  readonly wallMs: number;
  readonly totals: Totals;
  readonly steps: readonly StepTotals[];
  /** The usage that came with no cost, for a price list to price. */
  readonly uncosted: readonly RecordedUsage[];
}

const WITH_A_RESULT: readonly Reason[] = ["scope", "contract", "iterations", "stalled", "conflict"];

/** The verbs that get a run that needs a person going again. */
export function verbsFor(reason: Reason | null): ("approve" | "retry")[] {
  if (reason === "approval") return ["approve"];
  return reason && WITH_A_RESULT.includes(reason) ? ["approve", "retry"] : ["retry"];
}

/** Folds entries into a summary. */
export class Tally {
  meta?: Entry<"meta">;
  status: Status = "running";
  reason: Reason | null = null;
  /** The decision that ended or paused the run, while that holds. */
  pause?: Decision;
  #lastStarted?: Entry<"step_started">;
  #lastAt = "";
  #iterations = 0;
  #stepsRun = 0;
  readonly #totals = emptyTotals();
  readonly #steps = new Map<string, StepTotals>();
  readonly #uncosted: RecordedUsage[] = [];

  add(entry: Entry): void {
    if (entry.at > this.#lastAt) this.#lastAt = entry.at;
    if ("stepId" in entry) this.#iterations = Math.max(this.#iterations, entry.iteration ?? 1);
    switch (entry.type) {
      case "meta":
        this.meta ??= entry;
        break;
      case "step_started":
        this.#lastStarted = entry;
        // A group starts again each time that it is driven, while its lanes may still wait.
        if (this.status === "running" && !isGroup(entry)) this.#stand("running");
        break;
      case "step_result":
      case "step_interrupted":
        this.#spend(entry);
        break;
      case "decision":
        this.#decide(entry);
        break;
      case "answer":
        if (entry.verb === "cancel") this.#stand("stopped", "cancelled");
        else this.#stand("running");
        break;
      case "resumed":
        if (this.status === "stopped") this.#stand("running");
    }
  }

  /** A journal with no `meta` is no run. */
  standing(runId: string): RunStanding | undefined {
    if (!this.meta) return;
    const started = this.#lastStarted;
    return {
      runId,
      loopId: String(this.meta.loopId),
      loopVersion: String(this.meta.loopVersion),
      status: this.status,
      reason: this.reason,
      lastStep: started
        ? `${started.stepId} (iteration ${started.iteration ?? 1}, attempt ${started.attempt})`
        : null,
      startedAt: String(this.meta.at),
    };
  }

  summary(runId: string): RunSummary | undefined {
    const standing = this.standing(runId);
    return standing && Object.assign(standing, {
      iterations: this.#iterations,
      stepsRun: this.#stepsRun,
      wallMs: Date.parse(this.#lastAt) - Date.parse(standing.startedAt) || 0,
      totals: this.#totals,
      steps: [...this.#steps.values()],
      uncosted: this.#uncosted,
    });
  }

  #spend({ type, stepId, usage }: Entry<"step_result" | "step_interrupted">): void {
    const step = totalsOfStep(this.#steps, stepId);
    addExecution(step, usage);
    addExecution(this.#totals, usage);
    step.executions++;
    if (type === "step_result") this.#stepsRun++;
    if (usage && typeof usage.costUsd !== "number") this.#uncosted.push(usage);
  }

  #decide({ decision, lane }: Entry<"decision">): void {
    if (decision?.kind === "wait") return this.#stand("running", decision.reason, decision);
    if (lane !== undefined) return;
    if (decision?.kind === "escalate") this.#stand("needs_human", decision.reason, decision);
    if (decision?.kind !== "stop") return;
    this.#stand(
      decision.classification === "success" ? "done" : "stopped",
      decision.reason,
      decision,
    );
  }

  #stand(status: Status, reason?: Reason, pause?: Decision): void {
    this.status = status;
    this.reason = reason ?? null;
    this.pause = pause;
  }
}

export function byStart(a: RunStanding, b: RunStanding): number {
  return compare(a.startedAt, b.startedAt) || compare(a.runId, b.runId);
}
