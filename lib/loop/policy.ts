/** Decides what follows an attempt. It reads state and returns a decision; time and chance are given. */

import type { Values } from "../agents/executor.ts";
import { blocks, type Decision, type Reason } from "../ledger/entries.ts";
import { sha256 } from "../platform/hash.ts";
import { oneLine, plural, someOf } from "../platform/text.ts";
import { extend } from "./moves.ts";
import { isGroup, mayWrite, type Task } from "./plan.ts";
import { describeProblems } from "./shape.ts";
import { nameOf, productOf, type RunState, stepOf, templateScope, type Track } from "./state.ts";
import { holds, render, templateProblem } from "./template.ts";

export interface Circumstances {
  readonly now: number;
  /** From 0 to 1. */
  readonly jitter: number;
  /** The first wait after an overload. Each further one is twice as long. */
  readonly backoffMs: number;
}

/** A decision, and the run's output if it is the last. */
export interface Verdict {
  readonly decision: Decision;
  readonly output?: Values;
}

const STALLED_ROUNDS = 3;
const MOST_CRASHES = 3;
const MOST_BACKOFFS = 5;
const MOST_LANES_NAMED = 5;

export function verdict(
  kind: Decision["kind"],
  summary: string,
  more: Partial<Decision> = {},
): Verdict {
  const classification = kind === "continue" ? "success" : "failure";
  return { decision: { kind, classification, summary, notes: [], improvement: "none", ...more } };
}

export function escalation(reason: Reason, summary: string, more: Partial<Decision> = {}): Verdict {
  return verdict("escalate", summary, { reason, ...more });
}

/** What keeps a step from starting, if anything does. */
export function beforeStart(state: RunState, track: Track, now: number): Verdict | undefined {
  const step = stepOf(track);
  const { approved, crashes, interruptions, wait } = track.visit;
  if (step.approval && !approved) {
    return escalation("approval", `${nameOf(track)} waits for approval.`);
  }
  const asks = !isGroup(step) && step.definition.onInterrupt === "ask";
  if (crashes >= MOST_CRASHES || (asks && interruptions > 0)) {
    const summary = `${nameOf(track)} was cut off ${
      plural(interruptions, "time")
    }, and may have done part of its work.`;
    return escalation("interrupted", summary);
  }
  const { deadline } = state.settings;
  if (deadline && Math.max(now, Date.parse(wait?.until ?? "") || 0) >= Date.parse(deadline)) {
    const summary = `${nameOf(track)} cannot start before the deadline, ${deadline}.`;
    return verdict("stop", summary, { reason: "deadline" });
  }
}

/** Judges an attempt whose result, effects and contract are on record. The first match wins. */
export function afterAttempt(state: RunState, track: Track, circumstances: Circumstances): Verdict {
  const task = stepOf(track) as Task;
  const { result, contract, effects } = track.visit.slot;
  const violation = trespass(track);
  if (violation) return violation;
  if (result!.status !== "completed") return afterFailure(track, task, circumstances);
  if (!result!.outputValid) {
    const problems = result!.problems ?? [];
    const hint = `The output of the last attempt was not valid:\n${
      problems.map((text) => `- ${text}`).join("\n")
    }`;
    return again(
      track,
      task,
      "failed",
      `gave invalid output (${oneLine(problems.join(" "))})`,
      hint,
    );
  }
  const failed = contract?.result.checks.filter(blocks) ?? [];
  if (failed.length === 0) return acceptance(state, track);

  const labels = failed.map(({ label }) => label);
  const details = failed.map(({ label, detail }) => `- ${label}: ${detail}`).join("\n");
  // What an agent that may write says of its work is no progress.
  const product = task.kind === "executor" && mayWrite(task) ? null : result!.output;
  const fingerprint = effects!.touched ? undefined : fingerprintOf(labels, product);
  const what = `failed the check${labels.length > 1 ? "s" : ""} ${
    labels.map((label) => `"${label}"`).join(", ")
  }`;
  return again(
    track,
    task,
    "contract",
    what,
    `The last attempt failed these checks:\n${details}`,
    fingerprint,
  );
}

/** Judges a group none of whose lanes can go further. */
export function afterGroup(state: RunState, track: Track): Verdict {
  const lanes = track.visit.lanes!;
  const violation = trespass(track);
  if (violation) return violation;
  const paused = lanes.filter((lane) => !lane.end).map((lane) => lane.pause?.decision).filter((
    one,
  ) => !!one);
  const first = paused.find(({ kind }) => kind === "escalate") ?? paused[0];
  if (first) {
    const alike = paused.filter(({ reason }) => reason === first.reason);
    const summary = alike.slice(0, MOST_LANES_NAMED).map(({ summary }) => summary).join(" ");
    return verdict(first.kind, summary, {
      reason: first.reason,
      enough: first.enough,
      budget: first.budget,
    });
  }
  const setAside = lanes.filter(({ end }) => end === "set_aside").length;
  if (setAside === 0) return acceptance(state, track);
  return escalation(
    "contract",
    `${nameOf(track)} set aside ${setAside} of ${plural(lanes.length, "item")}.`,
  );
}

/** What follows a step that has passed, or that a person has accepted as it is. */
export function acceptance(state: RunState, track: Track): Verdict {
  const { sequence: { steps, until }, visit } = track;
  const [step, name] = [stepOf(track), nameOf(track)];
  const isLast = track.index === steps.length - 1;
  const tests = until?.at === track.index && !visit.waivesUntil;
  const values = isLast || tests ? { ...track.values, ...productOf(track) } : {};
  const repeat = tests ? afterIteration(state, track, values) : undefined;
  if (repeat) return repeat;

  const unchecked = !isGroup(step) && step.contract.length > 0 && !visit.slot.contract;
  const summary = visit.acceptedBy
    ? `${name} was accepted by ${visit.acceptedBy}${unchecked ? ", and its checks never ran" : ""}.`
    : `${name} was accepted.`;
  if (!isLast) return verdict("continue", summary);
  const done = verdict("stop", summary, { classification: "success" });
  if (track !== state.main) return done;
  const all = { verdict: "success", ...values };
  const output = state.plan.output?.parse(all) ?? { value: all };
  if ("value" in output) return { ...done, output: output.value };
  return escalation(
    "failed",
    `The loop's output is not valid: ${describeProblems(output.problems).join(" ")}`,
  );
}

function afterIteration(state: RunState, track: Track, values: Values): Verdict | undefined {
  const { steps, until } = track.sequence;
  const { when, feedback, maxIterations, restartAt } = until!;
  const scope = templateScope(state, track, values);
  const unmet = `"${when}" does not hold after iteration ${track.iteration}`;
  let retryHint: string;
  try {
    if (holds(when, scope)) return;
    retryHint = (feedback && render(feedback, scope)) || `The condition ${unmet}.`;
  } catch (error) {
    return escalation("failed", `The until of ${nameOf(track)} failed: ${templateProblem(error)}`);
  }
  const writes = steps.some(mayWrite);
  const products = [...new Map(track.products).set(stepOf(track), productOf(track))]
    .filter(([step]) => !writes || step.kind === "run" || step.kind === "set");
  const fingerprint = track.touched
    ? undefined
    : fingerprintOf(products.map(([, product]) => writes ? withoutFigures(product) : product));
  const next = { retryHint, restartAt: steps[restartAt]!.path, fingerprint };
  if (track.iteration - track.firstIteration + 1 >= maxIterations) {
    return escalation("iterations", `${unmet}, the last allowed.`, next);
  }
  if (extend(track.rounds, next).length >= STALLED_ROUNDS) {
    return escalation(
      "stalled",
      `${unmet}, and ${STALLED_ROUNDS} in a row have changed nothing.`,
      next,
    );
  }
  return verdict("iterate", `${unmet}; starting again at ${next.restartAt}.`, next);
}

/** Tampering and changes outside the scope outweigh whatever else happened. */
export function trespass(track: Track): Verdict | undefined {
  const tampered = track.visit.slot.effects?.tampered;
  if (tampered) {
    const summary = `The run's own ${tampered.join(" and ")} changed during ${
      nameOf(track)
    }, and vernier has put that back.`;
    return escalation("tampered", summary);
  }
  const { allowed, unexpected } = track.visit.slot.effects?.observation ?? { allowed: true };
  if (allowed) return;
  const paths = someOf(unexpected);
  const retryHint =
    `The last attempt changed files that it must leave alone. Put them back: ${paths}`;
  return escalation("scope", `${nameOf(track)} changed files outside its scope: ${paths}.`, {
    retryHint,
  });
}

function afterFailure(
  track: Track,
  task: Task,
  { now, jitter, backoffMs }: Circumstances,
): Verdict {
  const { visit } = track;
  const { kind, code, error, resetAt } = visit.slot.result!.output;
  const [name, cause] = [nameOf(track), oneLine(String(error), 400).replace(/\.$/, "")];
  if (kind === "budget" || code === "max_budget") {
    const { enough, budget } = visit.slot.result!.output as Pick<Decision, "enough" | "budget">;
    return verdict("stop", `${name} was ended, as it had spent the rest of the cap.`, {
      reason: "budget",
      enough,
      budget,
    });
  }
  if (kind === "other" || kind === "limit") {
    return again(track, task, "failed", `failed (${cause})`, `The last attempt failed: ${error}`);
  }

  const lifts = Date.parse(String(resetAt));
  const passing = kind === "quota" || kind === "overload";
  const mayBackOff = passing && visit.backoffs < MOST_BACKOFFS;
  const wait = (reason: Reason, time: number, summary: string, fallback?: boolean): Verdict =>
    verdict("wait", summary, { reason, until: new Date(time).toISOString(), fallback });
  const usesFallback = task.definition.fallback && !visit.onFallback && kind !== "invalid" &&
    !(kind === "overload" && mayBackOff);
  if (usesFallback) return wait("backoff", now, `${name} turns to its fallback (${cause}).`, true);

  const resets = [lifts, visit.onFallback ? visit.primaryResetAt! : NaN].filter((time) =>
    time > now
  );
  if (resets.length > 0) {
    const time = Math.min(...resets);
    return wait(
      "quota",
      time,
      `${name} hit a usage limit, and waits until ${new Date(time).toISOString()}.`,
    );
  }
  if (mayBackOff) {
    const delay = backoffMs * 2 ** visit.backoffs * (0.5 + jitter / 2);
    return wait("backoff", now + delay, `${name} was turned away (${cause}), and backs off.`);
  }
  return escalation(kind === "auth" ? "auth" : "failed", `${name} cannot go on: ${cause}.`);
}

/** Another attempt, unless they are used up or getting nowhere. */
function again(
  track: Track,
  task: Task,
  reason: Reason,
  what: string,
  retryHint: string,
  fingerprint?: string,
): Verdict {
  const { attempt, firstAttempt, attempts } = track.visit;
  const summary = `${nameOf(track)} ${what}`;
  const used = attempt - firstAttempt + 1;
  if (used >= task.maxAttempts) {
    return escalation(reason, `${summary}${used > 1 ? `, on the last of ${used} attempts` : ""}.`, {
      retryHint,
    });
  }
  if (extend(attempts, { fingerprint }).length >= STALLED_ROUNDS) {
    return escalation(
      "stalled",
      `${summary}; ${STALLED_ROUNDS} attempts in a row changed nothing.`,
      { retryHint },
    );
  }
  return verdict("retry", `${summary}; trying again.`, { retryHint, fingerprint });
}

/** A test's output differs from run to run in its timings, while numbers that are values count. */
function withoutFigures(product: Values): string {
  return JSON.stringify(
    product,
    (_key, value) => typeof value === "string" ? value.replace(/[\d.]+/g, "#") : value,
  );
}

function fingerprintOf(...parts: unknown[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 16);
}
