/** Decides whether the next step or batch of readers may start, and holds its cost. */

import { unknownName, usageError } from "../../platform/errors.ts";
import { shellLine } from "../../platform/text.ts";
import { fits } from "../admission.ts";
import { asCost, isCapped, plus, type Sum, ZERO } from "../amounts.ts";
import { balanceOf } from "../balance.ts";
import { type Answer, NAME, type Owed } from "../events.ts";
import { type Price, readerPrice, stepPrice } from "../projection.ts";
import type { Amount } from "../run_budget.ts";
import type { BudgetState } from "../state.ts";
import { contextOf, ruleOnContext } from "./context_rule.ts";
import { type Draft, requireOpen } from "./draft.ts";
import { sayBudget, sayStop, stopFor } from "./lines.ts";
import { type Observation, takeReading } from "./meter.ts";
import {
  hasSpent,
  holdsOf,
  ownHold,
  type Returned,
  settleDispatches,
  settleSteps,
} from "./settling.ts";

const DISPATCH = "dispatch:";

export interface CheckRequest extends Returned {
  /** The step that is done, or for a dispatch the one that is running. */
  readonly step?: string;
  /** A step, or `dispatch:ROLE,ROLE` with one role for each reader. */
  readonly next: string;
  /** For the step, or for each reader. */
  readonly projected?: Amount;
  readonly returned?: readonly string[];
  readonly key?: string;
}

export function check(
  draft: Draft,
  before: BudgetState,
  request: CheckRequest,
  observation: Observation,
): void {
  const { state } = draft;
  const { step, next, key, projected } = request;
  requireOpen(state);
  const asked = JSON.stringify([step, next, projected?.tokens, projected?.usd]);
  const earlier = key === undefined ? undefined : state.answers.get(key);
  if (earlier) {
    if (earlier.request !== asked) throw usageError(`the key "${key}" was used for another check.`);
    return sayAnswer(draft, earlier.answer, true);
  }

  const roles = next.startsWith(DISPATCH) ? next.slice(DISPATCH.length).split(",") : undefined;
  validate(state, request, roles);
  const halt = state.stop ?? (state.awaiting && { reason: "child_unreconciled", next });
  takeReading(draft, observation, halt ? "never" : "underCap");
  if (halt) return sayStop(draft, halt);
  locate(draft, step, roles !== undefined);

  const returned = [...new Set(request.returned)].flatMap((id) => ownHold(state, id) ?? []);
  const isStep = ({ reservation }: typeof returned[0]): boolean => reservation.kind === "step";
  settleDispatches(draft, before, returned.filter((hold) => !isStep(hold)), request);
  // With one name for both, and nothing spent, this is one more request and not a step's end.
  const done = holdsOf(state, "step").filter((hold) =>
    returned.some(({ reservation }) => reservation === hold.reservation) ||
    (!roles && hold.reservation.step === step &&
      (step !== next || state.meter === "estimate" || hasSpent(state, hold)))
  );
  if (!roles || done.length > 0) settleSteps(draft, done);

  const answer = admitNext(draft, request, roles);
  if (answer && key !== undefined) draft.emit({ type: "answered", key, request: asked, answer });
}

/** Answers `undefined` for a stop. */
export function admitNext(
  draft: Draft,
  { step, next, projected }: CheckRequest,
  roles?: readonly string[],
): Answer | undefined {
  const { state } = draft;
  const prices = (roles?.map((role) => readerPrice(state, role)) ?? [stepPrice(state, next)])
    .map((price) => withStated(price, projected));
  const sumOf = (count: number): Sum =>
    prices.slice(0, count).reduce((sum, { amount }) => plus(sum, amount), ZERO);
  if (state.settings.observe) return watch(draft, next, sumOf(prices.length), roles);

  const balance = balanceOf(state);
  let [count, amount] = [0, ZERO];
  for (; count < prices.length && fits(balance, plus(amount, prices[count]!.amount)); count++) {
    amount = plus(amount, prices[count]!.amount);
  }
  if (count === 0) {
    return void stopFor(draft, { reason: "budget_exhausted", step, next, projected: sumOf(1) });
  }

  const ruling = roles ? undefined : ruleOnContext(state, next, draft.call);
  if (ruling?.kind === "stop") {
    return void stopFor(draft, { reason: "context_threshold", step, next, projected: amount });
  }
  const isHeld = ruling?.kind !== "delegate" && (isCapped(state.cap) || state.meter === "estimate");
  const answer: Answer = {
    next,
    projected: amount,
    reservationId: isHeld ? nextReservationId(state) : undefined,
    delegate: ruling?.kind === "delegate" ? ruling.range : undefined,
    ...roles && { admitted: count, remaining: roles.slice(count) },
  };
  sayAnswer(draft, answer);
  if (ruling?.kind === "high") {
    const [{ threshold, reason }, { depth }] = [ruling, state.settings.child!];
    draft.say("CONTEXT_HIGH", contextOf(draft), { threshold, next, depth, reason });
  }
  if (answer.delegate) return answer;

  const inStep = roles ? step ?? state.position ?? "none" : next;
  const { reservationId: id } = answer;
  if (id !== undefined) {
    const priors = prices.slice(0, count).map(({ prior }) => prior ?? NaN);
    const prior = priors.reduce((sum, each) => sum + each) || undefined;
    const kind = roles ? "dispatch" : "step";
    const admitted = roles?.slice(0, count);
    draft.emit({ type: "reserved", id, kind, amount, step: inStep, roles: admitted, prior });
  }
  if (!roles) reach(draft, next);
  else updateOwed(draft, roles, { step: inStep, reservation: id ?? "", roles: roles.slice(count) });
  return answer;
}

export function nextReservationId({ settings, serial }: BudgetState): string {
  return `${settings.id}-r${serial + 1}`;
}

export function requireStep({ settings: { plan } }: BudgetState, step: string): void {
  const ids = plan?.steps.map(({ id }) => id) ?? [];
  if (ids.length > 0 && !ids.includes(step)) throw usageError(unknownName("step", step, ids));
  requireName(step);
}

/** Stops an observed budget that has passed its cap. Says whether it did. */
export function stopIfPassed(draft: Draft, next?: string): boolean {
  if (fits({ ...balanceOf(draft.state, []), kept: ZERO }, ZERO)) return false;
  stopFor(draft, { reason: "budget_exhausted", next });
  return true;
}

/** Where nothing is reserved, the estimate meter counts work as it is reported. */
export function chargeEstimate(draft: Draft, amount: Sum): void {
  if (draft.state.meter !== "estimate") return;
  const id = `${draft.state.settings.id}-e${draft.state.revision}`;
  draft.emit({ type: "settled", id, used: asCost(amount) });
}

export function withStated({ amount, prior }: Price, stated: Amount = {}): Price {
  const { tokens = amount.tokens, usd = amount.usd } = stated;
  return { amount: { tokens, usd }, prior: stated.tokens === undefined ? prior : undefined };
}

function watch(
  draft: Draft,
  next: string,
  projected: Sum,
  roles?: readonly string[],
): Answer | undefined {
  if (stopIfPassed(draft, next)) return;
  const answer = { next, projected, ...roles && { admitted: roles.length, remaining: [] } };
  sayAnswer(draft, answer);
  chargeEstimate(draft, projected);
  if (!roles) reach(draft, next);
  return answer;
}

export function reach(draft: Draft, step: string): void {
  if (draft.state.position !== step) draft.emit({ type: "reached", steps: [step] });
}

function requireName(name: string): void {
  if (!NAME.test(name)) throw usageError(`"${name}" is not a name: it needs no space , : or =.`);
}

function validate(state: BudgetState, { step, next }: CheckRequest, roles?: string[]): void {
  if (step !== undefined) requireStep(state, step);
  if (!roles) return requireStep(state, next);
  const known = Object.keys(state.settings.plan?.roles ?? {});
  for (const role of roles) {
    if (known.length > 0 && !known.includes(role)) {
      throw usageError(unknownName("role", role, known));
    }
    requireName(role);
  }
}

/** Compares `--step` with where the plan has got to. */
function locate(draft: Draft, step: string | undefined, isDispatch: boolean): void {
  const { settings: { plan, observe }, reached, position = "none" } = draft.state;
  if (step === undefined || step === position || observe || !plan?.steps.length) return;
  if (reached.has(step) || isDispatch) return draft.say("POSITION", { step, run_is_at: position });
  throw usageError(
    `step ${step} cannot be done, as no check admitted it; the run is at step ${position}. ` +
      `Check with --next ${step} first. (BUDGET_CHECK_SKIPPED)`,
  );
}

/** Roles that this check asks for are no longer owed; those that it could not admit now are. */
function updateOwed(draft: Draft, asked: readonly string[], left: Owed): void {
  const unmatched = [...asked];
  const isAsked = (role: string): boolean =>
    unmatched.includes(role) && unmatched.splice(unmatched.indexOf(role), 1).length > 0;
  const owed = draft.state.owed
    .map((each) =>
      each.step === left.step
        ? { ...each, roles: each.roles.filter((role) => !isAsked(role)) }
        : each
    )
    .concat(left).filter(({ roles }) => roles.length > 0);
  if (owed.length + draft.state.owed.length > 0) draft.emit({ type: "owed", owed });
}

function sayAnswer(draft: Draft, answer: Answer, isRepeat = false): void {
  const { next, projected, reservationId: id, admitted, remaining = [], delegate } = answer;
  Object.assign(draft.details, answer, { projected: projected.tokens, repeated: isRepeat });
  if (delegate) draft.verdict = "delegate";
  sayBudget(draft, next, projected);
  if (remaining.length > 0) {
    const count = `${admitted} of ${admitted! + remaining.length}`;
    draft.say("ADMIT", `${count} (remaining=${remaining.join(",")})`);
  }
  if (id !== undefined) {
    const held = remaining.length > 0 ? next.split(",").slice(0, admitted).join(",") : next;
    draft.say("RESERVATION", {
      id,
      next: held,
      tokens: projected.tokens,
      usd: projected.usd || undefined,
    });
    draft.say("RESERVATION_ID", id);
  }
  if (delegate) {
    const { from, to } = delegate;
    const run = draft.state.settings.id;
    const command = ["vernier", "budget", "handoff", "--run", run, "--from", from, "--to", to];
    const reading = draft.state.meter === "reading" ? " --reading N" : "";
    draft.say("DELEGATE", { steps: `${from}-${to}` }, `${shellLine(command)} --base REF${reading}`);
  }
}
