/** Executes one attempt at a task, from its admission to its recorded result. */

import type { Failure, Outcome } from "../agents/executor.ts";
import type { Hold, Remedy } from "../budget/run_budget.ts";
import type { Draft } from "../ledger/entries.ts";
import { NO_USAGE, type Spend, UNKNOWN_USAGE } from "../ledger/usage.ts";
import { excessIn } from "../loop/limits.ts";
import type { Task } from "../loop/plan.ts";
import { beforeStart, type Verdict, verdict } from "../loop/policy.ts";
import { describeProblems } from "../loop/shape.ts";
import { nameOf, templateScope, type Track } from "../loop/state.ts";
import { renderValue, templateProblem } from "../loop/template.ts";
import { messageOf, VernierError } from "../platform/errors.ts";
import { isObject } from "../platform/lines.ts";
import { formatDuration } from "../platform/time.ts";
import { type Cutoff, Enclosure } from "./enclosure.ts";
import { prepare, type Worker, workerFor } from "./executors.ts";
import type { Run } from "./run.ts";

type Result = Pick<Draft<"step_result">, "status" | "output" | "outputValid" | "problems">;

/** A failure that only the engine can name: a template's, or a cap's. */
type Setback = Omit<Failure, "kind"> & { readonly kind: Failure["kind"] | "invalid" | "budget" };

/** Returns a verdict only if the attempt may not start. */
export async function attempt(run: Run, track: Track, task: Task): Promise<Verdict | undefined> {
  if (task.kind === "set") return void await compute(run, track, task);
  const worker = workerFor(run, track, task);
  const execution = run.nextExecution();
  const request = { execution, stepId: task.path, projected: task.definition.projected };
  const admission = worker.spends ? await run.spending.admit(request) : undefined;
  if (admission?.kind === "refused") {
    const { summary } = admission;
    return verdict("stop", `${nameOf(track)} does not fit the budget: ${summary}.`, {
      reason: "budget",
      ...wayOn(run, admission),
    });
  }
  let started = false;
  try {
    // Admission can wait a long time.
    const obstacle = admission && beforeStart(run.state, track, Date.now());
    if (obstacle) return obstacle;
    const snapshot = await run.workspaces.snapshot(track);
    run.signal.throwIfAborted();
    const resolved = run.state.settings.skills?.[task.path];
    const skills = resolved && { resolved, delivery: worker.nativeSkills ? "native" : "prompt" };
    run.record({
      type: "step_started",
      ...run.slotOf(track),
      executorId: worker.id,
      execution,
      snapshot,
      skills,
    });
    await run.flush();
    started = true;
    // If this throws, the next driver settles the hold from what this one left.
    const spend = await execute(run, track, task, worker, execution, admission?.hold);
    await admission?.hold.settle(spend);
  } finally {
    // The next driver gives an execution that never started the same number, and must pay for it.
    if (!started && !run.claim.lost.aborted) await admission?.hold.release();
  }
  run.signal.throwIfAborted();
}

/** A budget is named only if it is not the run's own. */
function wayOn(run: Run, { enough, budget }: Remedy): Remedy {
  return { enough, budget: budget?.id === run.id ? undefined : budget };
}

/** A `set` step has no effect to announce, so all its entries share one sync. */
async function compute(run: Run, track: Track, task: Task): Promise<void> {
  const slot = run.slotOf(track);
  const snapshot = task.contract.some((check) => check.run)
    ? await run.workspaces.snapshot(track)
    : undefined;
  run.record({ type: "step_started", ...slot, executorId: "set", snapshot });
  let result: Result;
  try {
    result = completed(
      run,
      task,
      renderValue(task.definition.set, templateScope(run.state, track)),
    );
  } catch (error) {
    result = failed(run, { kind: "invalid", code: "template", message: templateProblem(error) });
  }
  run.record({
    type: "step_result",
    ...slot,
    ...result,
    evidence: [],
    usage: { ...NO_USAGE, durationMs: 0 },
  });
}

async function execute(
  run: Run,
  track: Track,
  task: Task,
  worker: Worker,
  execution: number,
  hold: Hold | undefined,
): Promise<Spend> {
  const began = performance.now();
  const slot = run.slotOf(track);
  await using enclosure = new Enclosure(run, track, task, { execution, worker, hold });
  let outcome: Omit<Outcome, "failure"> & { failure?: Setback };
  const start = await prepare(run, track, task, worker, enclosure).catch((error) =>
    new Error(templateProblem(error))
  );
  if (start instanceof Error) {
    outcome = {
      usage: NO_USAGE,
      failure: { kind: "invalid", code: "template", message: start.message },
    };
  } else {
    outcome = await enclosure.timed(task.timeoutMs, start).catch((error) =>
      error instanceof VernierError && error.exitCode === 2
        ? {
          usage: NO_USAGE,
          failure: { kind: "missing", code: "cannot_start", message: error.message },
        }
        : { failure: { kind: "other", code: "error", message: messageOf(error) } }
    );
  }

  const { failure, exitCode, turns, notes = [] } = outcome;
  const cutoff = failure && enclosure.cutoff;
  const reported = outcome.usage ??
    (enclosure.usage && { ...enclosure.usage, lowerBound: cutoff && true });
  const spend = { ...worker.spends ? UNKNOWN_USAGE : NO_USAGE, ...reported };
  const usage = { ...spend, durationMs: Math.round(performance.now() - began) };
  const evidence = await enclosure.keepEvidence();
  if (cutoff === "halt") {
    run.claim.lost.throwIfAborted();
    run.record({
      type: "step_interrupted",
      ...slot,
      execution,
      cause: "signal",
      evidence,
      usage,
    });
  } else {
    const result = cutoff
      ? { ...failed(run, setbackOf(cutoff, task)), status: "interrupted" as const }
      : failure
      ? failed(run, failure)
      : completed(run, task, outcome.output ?? {});
    if (hold && (cutoff === "budget" || failure?.code === "max_budget")) {
      Object.assign(result.output, wayOn(run, hold.remedy(spend)));
    }
    const allNotes = run.secrets.maskAll([...notes, ...enclosure.notes]);
    const details = {
      exitCode,
      turns,
      sessionId: enclosure.sessionId,
      notes: allNotes.length > 0 ? allNotes : undefined,
    };
    run.record({ type: "step_result", ...slot, execution, ...result, evidence, usage, ...details });
  }
  await run.flush();
  return spend;
}

function completed(run: Run, task: Task, given: unknown): Result {
  const excess = excessIn(given);
  if (excess) return { status: "completed", output: {}, outputValid: false, problems: [excess] };
  const output = run.secrets.maskAll(given);
  const parsed = task.output?.parse(output) ?? { value: output as Result["output"] };
  if ("value" in parsed) return { status: "completed", output: parsed.value, outputValid: true };
  const problems = describeProblems(parsed.problems);
  return {
    status: "completed",
    output: isObject(output) ? output : {},
    outputValid: false,
    problems,
  };
}

function failed(run: Run, { kind, code, message, resetAt }: Setback): Result {
  const output = {
    error: run.secrets.mask(
      message.includes(code) || code === "error" ? message : `${code}: ${message}`,
    ),
    code,
    kind,
    retryable: !["auth", "missing", "invalid"].includes(kind),
    ...resetAt && { resetAt: new Date(resetAt).toISOString() },
  };
  return { status: "failed", output, outputValid: false };
}

function setbackOf(cutoff: Exclude<Cutoff, "halt">, { timeoutMs, idleTimeoutMs }: Task): Setback {
  switch (cutoff) {
    case "timeout":
      return {
        kind: "other",
        code: "timeout",
        message: `no result within ${formatDuration(timeoutMs)}`,
      };
    case "idle":
      return {
        kind: "other",
        code: "idle_timeout",
        message: `silent for ${formatDuration(idleTimeoutMs!)}`,
      };
    case "budget":
      return { kind: "budget", code: "budget", message: "it spent the rest of the budget" };
  }
}
