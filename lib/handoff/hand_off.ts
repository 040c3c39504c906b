/** Reserves a sub-cap for a range of steps, and writes the brief for the child that will do them. */

import { fits, roomOf } from "../budget/admission.ts";
import { type Cap, inEachUnit, known, UNITS } from "../budget/amounts.ts";
import { balanceOf, itemise } from "../budget/balance.ts";
import type { Range } from "../budget/events.ts";
import type { BudgetLedger } from "../budget/ledger.ts";
import { estimateOf, stepsIn } from "../budget/projection.ts";
import { readRecord, withoutBlocks } from "../budget/record.ts";
import type { Amount } from "../budget/run_budget.ts";
import { nextReservationId, requireStep } from "../budget/standalone/check.ts";
import { DEEPEST_CHILD } from "../budget/standalone/context_rule.ts";
import { commit, type Draft, requireOpen } from "../budget/standalone/draft.ts";
import { recoveryOf, sayBudget, sayStop, stopFor } from "../budget/standalone/lines.ts";
import { type Counters, takeReading } from "../budget/standalone/meter.ts";
import { observe } from "../budget/standalone/observe.ts";
import { holdsOf, settleSteps } from "../budget/standalone/settling.ts";
import type { BudgetState } from "../budget/state.ts";
import { usageError } from "../platform/errors.ts";
import { readUserText } from "../platform/fs.ts";
import { type Brief, depthOfChild, draftBrief, pathsOf, sayBrief, writeBrief } from "./brief.ts";
import { placesOf } from "./lineage.ts";
import { type PinRequest, takePins } from "./pins.ts";
import { sectionOf } from "./sections.ts";

export interface HandoffRequest extends Range, PinRequest, Counters {
  readonly subCap: Amount;
  readonly trailRun?: string;
  /** The child's session, if it exists already. */
  readonly childSession?: string;
}

export async function handOff(ledger: BudgetLedger, request: HandoffRequest): Promise<Draft> {
  const { from, to, base, trail, trailRun, childSession } = request;
  validate(ledger.state, request);
  // The record is brought up to date first, so that nothing beside it changes after it is pinned.
  await ledger.change(() => []);
  const places = placesOf(ledger);
  const record = withoutBlocks((places.record && readRecord(places.record)) ?? "");
  const carried = {
    decisions: sectionOf(record, "Decisions"),
    trail: trail && await readUserText(trail),
    trailRun,
  };
  for (const heading of ledger.state.settings.plan?.headings ?? []) {
    if (sectionOf(record, heading) !== undefined) continue;
    throw usageError(`the child reads the record, which lacks the plan's heading "${heading}".`);
  }
  const pins = await takePins(request, places);
  const observation = await observe(ledger.state, request);
  const workdir = Deno.cwd();

  let written: Brief | undefined;
  const result = await commit(ledger, (draft) => {
    const { state } = draft;
    validate(state, request);
    takeReading(draft, observation, "underCap");
    if (state.stop && !state.stop.reason.startsWith("child_")) return sayStop(draft, state.stop);
    endSteps(draft, request);
    const subCap = subCapOf(state, request);
    if (UNITS.some((unit) => (subCap[unit] ?? 1) <= 0)) {
      const projected = estimateOf(state, stepsIn(state, request));
      return stopFor(draft, { reason: "budget_exhausted", next: from, projected });
    }

    const id = nextReservationId(state);
    const terms = { from, to, reservation: id, subCap, workdir, base, trail, childSession };
    written = draftBrief(state, ledger, { ...terms, ...pathsOf(ledger, id), pins, carried });
    const [{ handoff }, amount] = [written, known(subCap)];
    sayBrief(draft, handoff);
    sayBudget(draft, from, amount);
    draft.emit({ type: "reserved", id, kind: "child", amount, step: from });
    draft.emit({ type: "handedOff", handoff });
    draft.details.reservationId = id;
  });
  if (written) writeBrief(written);
  return result;
}

function validate(state: BudgetState, range: Range): void {
  const { plan, child, observe, standalone } = state.settings;
  requireOpen(state);
  if (observe || !standalone) {
    throw usageError("only a standalone budget that admits can hand off.");
  }
  if (depthOfChild(state) > DEEPEST_CHILD) {
    throw usageError(`this budget is at depth ${DEEPEST_CHILD}, the deepest. Do its steps here.`);
  }
  if (state.awaiting) {
    const command = recoveryOf(state, { reason: "child_unreconciled" });
    throw usageError(`the last handoff is still open. First run: ${command}`);
  }
  for (const step of [range.from, range.to]) requireStep(state, step);
  if (!plan?.steps.length) return;
  const steps = stepsIn(state, range);
  if (steps.length === 0) throw usageError(`step ${range.to} comes before step ${range.from}.`);
  const own = child && stepsIn(state, child);
  if (own && !steps.every((step) => own.includes(step))) {
    throw usageError(`a child can hand off only its own steps, ${child.from} to ${child.to}.`);
  }
}

/** A step that was reserved and now goes to the child never ran here. Any other has ended. */
function endSteps(draft: Draft, range: Range): void {
  const moved = new Set([range.from, ...stepsIn(draft.state, range).map(({ id }) => id)]);
  for (const { reservation: { id, step } } of holdsOf(draft.state, "step")) {
    if (moved.has(step)) draft.emit({ type: "released", id });
  }
  settleSteps(draft, holdsOf(draft.state, "step"));
}

function subCapOf(state: BudgetState, request: HandoffRequest): Cap {
  const balance = balanceOf(state);
  const room = roomOf(balance);
  const stated = inEachUnit((unit) => request.subCap[unit] ?? 0);
  const isStated = UNITS.some((unit) => request.subCap[unit] !== undefined);
  if (UNITS.some((unit) => request.subCap[unit] === 0) || (isStated && !fits(balance, stated))) {
    throw usageError(
      `a sub-cap must be above 0 and fit in what is free (${itemise(balance, stated)}).`,
    );
  }
  const steps = state.settings.child ? [] : stepsIn(state, request);
  const estimate = estimateOf(state, steps);
  const [tokens, usd] = UNITS.map((unit) =>
    request.subCap[unit] ??
      (state.cap[unit] === null ? null : Math.min(room[unit], estimate[unit] || Infinity))
  );
  return { tokens: tokens ?? null, usd: usd ?? null };
}
