/** The lines that more than one command prints. */

import { shellLine } from "../../platform/text.ts";
import { capThatAdmits, roomOf } from "../admission.ts";
import {
  beyond,
  type Cap,
  inEachUnit,
  isZero,
  larger,
  plus,
  type Sum,
  UNITS,
  ZERO,
} from "../amounts.ts";
import { balanceOf, itemise, statementOf } from "../balance.ts";
import type { Stop } from "../events.ts";
import { defaultShare, estimateOf, factorOf, medianCall, stepsIn } from "../projection.ts";
import type { BudgetState } from "../state.ts";
import { contextOf } from "./context_rule.ts";
import type { Draft, Fields } from "./draft.ts";

export function figuresOf(state: BudgetState): Fields {
  const { tokens, usd } = statementOf(state);
  return {
    used: tokens.used ?? "unknown",
    credits: state.credits,
    reserved: tokens.reserved,
    unknown: tokens.unknown,
    admission_cap: tokens.cap ?? "none",
    ...usd.cap !== null && {
      usd_used: usd.used ?? "unknown",
      usd_reserved: usd.reserved,
      usd_unknown: usd.unknown,
      usd_cap: usd.cap,
    },
  };
}

export function meterOf({ meter, epoch }: BudgetState): Fields {
  const unit = meter === "reading" || meter === "estimate" ? meter : `${meter ?? "run"}-usage`;
  return { unit: `${unit}-tokens`, meter: meter ?? "run", epoch };
}

export function sayBudget(draft: Draft, next?: string, projected: Sum = ZERO): void {
  const { state } = draft;
  const median = medianCall(state);
  const factors = (["step", "dispatch"] as const)
    .map((kind) => `${kind}:${factorOf(state, kind)?.toFixed(3) ?? "prior"}`);
  draft.say("BUDGET", figuresOf(state), { tail: balanceOf(state).kept.tokens }, meterOf(state), {
    ...contextOf(draft),
    next: next ?? "none",
    projected: projected.tokens,
    calibration: [...factors, ...median === undefined ? [] : [`call:${median}`]].join(","),
    verdict: draft.verdict,
  });
}

export function sayResult(draft: Draft, status: string): void {
  draft.say("VERNIER_RESULT", { status, run: draft.state.settings.id });
}

/** Stops the budget until its owner resumes it. */
export function stopFor(draft: Draft, stop: Stop): void {
  draft.emit({ type: "stopped", stop });
  sayStop(draft, stop);
}

export function sayStop(draft: Draft, { reason, next, projected = ZERO }: Stop): void {
  const { state } = draft;
  const balance = balanceOf(state);
  draft.verdict = "stop";
  draft.details.reason = reason;
  sayBudget(draft, next, projected);
  draft.say("STOP", {
    reason,
    spent: balance.used.tokens,
    reserved: balance.reserved.tokens,
    unknown: balance.unknown.tokens,
    admission_cap: balance.cap.tokens ?? "none",
    next: next ?? "none",
    projected: projected.tokens,
  });
  if (reason === "budget_exhausted") {
    draft.say("BUDGET_CAP_REACHED", itemise(balance, projected));
  }
  draft.say("RECOVER", recoveryOf(state, { reason, next, projected }));
  sayResult(draft, "incomplete");
}

/** The command that goes on, with a cap that would see the rest of the plan through. */
export function recoveryOf(state: BudgetState, { reason, next, projected = ZERO }: Stop): string {
  const { id, plan, child } = state.settings;
  const command = (verb: string, run: string, ...words: string[]): string =>
    shellLine(["vernier", "budget", verb, "--run", run, ...words]) +
    (state.meter === "reading" ? " --reading N" : "");
  if (reason === "child_unreconciled") {
    return command("reconcile", id, "--return", state.handoffs.get(state.awaiting!)!.returnFile);
  }
  const approval = ["--approved-by", "WHO", "--words", "TEXT"];
  if (reason !== "budget_exhausted") return command("resume", id, ...approval);
  if (child) return command("reconcile", child.parent, "--handoff", child.handoff);

  const last = plan?.steps.at(-1)?.id ?? "";
  const [coming, ...later] = stepsIn(state, { from: next ?? "", to: last });
  const rest = estimateOf(
    state,
    coming ? later : stepsIn(state, { from: state.position ?? "", to: last }).slice(1),
  );
  const wantedUnder = (cap: Cap): Sum => {
    // Work of no known size, like work that held a share of the old cap, will hold one of the new.
    const [share, newShare] = [defaultShare(state.cap), defaultShare(cap)];
    const first = inEachUnit((unit) =>
      isZero(projected) || projected[unit] === share[unit] ? newShare[unit] : projected[unit]
    );
    return plus(larger(first, estimateOf(state, coming ? [coming] : [])), rest);
  };
  const cap = capThatAdmits(
    state.cap,
    (cap) => beyond(wantedUnder(cap), roomOf(balanceOf({ ...state, cap }))),
  );
  const flags = UNITS.filter((unit) => cap[unit] !== state.cap[unit])
    .flatMap((unit) => [unit === "usd" ? "--usd-cap" : "--token-cap", String(cap[unit])]);
  return command("resume", id, ...flags, ...approval);
}
