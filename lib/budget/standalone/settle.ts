/** What `settle` and `release` do with one reservation. */

import { isCapped } from "../amounts.ts";
import type { BudgetState } from "../state.ts";
import { type Draft, refusal, requireOpen } from "./draft.ts";
import {
  holdsOf,
  ownHold,
  type Returned,
  settleDispatches,
  settleSteps,
  settleUnknown,
  settleUnmeasured,
  stateOf,
} from "./settling.ts";

export function settle(
  draft: Draft,
  before: BudgetState,
  id: string,
  request: Returned & { readonly unknown?: boolean },
): void {
  const hold = ownHold(draft.state, id);
  if (hold && request.unknown) settleUnknown(draft, hold);
  else if (hold?.reservation.kind === "step") settleSteps(draft, [hold]);
  else if (hold) settleDispatches(draft, before, [hold], request);
  sayState(draft, "SETTLED", id);
}

export function release(draft: Draft, id: string): void {
  requireOpen(draft.state);
  const hold = ownHold(draft.state, id);
  if (hold && !hold.consumed) draft.emit({ type: "released", id });
  sayState(draft, "RELEASED", id);
}

/** One of the reserved readers starts. Under a cap, none may start without this. */
export function consume(draft: Draft, id: string | undefined): void {
  const { state } = draft;
  if (id === undefined && !isCapped(state.cap)) return draft.say("CONSUMED", { id: "none" });
  const hold = id === undefined ? undefined : ownHold(state, id);
  const role = hold?.reservation.roles?.[hold.consumed?.length ?? 0];
  if (id === undefined || role === undefined) {
    const lack = id === undefined
      ? "it needs --reservation ID"
      : `${id} has no reader left to start`;
    throw refusal(
      "BUDGET_CHECK_SKIPPED",
      `a reader may not start: ${lack}. Run vernier budget check --next dispatch:ROLE first.`,
    );
  }
  draft.emit({ type: "consumed", id, role });
  sayState(draft, "CONSUMED", id);
}

/** A pass of readers has ended: its consumed dispatches, and the open ones made after them. */
export function finish(draft: Draft, id: string | undefined): void {
  const { state } = draft;
  const dispatches = holdsOf(state, "dispatch");
  if (id !== undefined) ownHold(state, id);
  const first = id ?? state.pass ?? dispatches.find(({ consumed }) => consumed)?.reservation.id;
  if (first === undefined) {
    if (!isCapped(state.cap)) return draft.say("SETTLED", { id: "none" });
    // The work is done, so it is recorded rather than refused, and `close` will ask about it.
    draft.emit({ type: "skipped", step: state.position ?? "none" });
    return draft.say("BUDGET_CHECK_SKIPPED", { step: state.position ?? "none" });
  }
  const serialOf = (id: string): number => Number(id.slice(id.lastIndexOf("-r") + 2));
  const step = state.holds.get(first)?.reservation.step ?? dispatches.at(-1)?.reservation.step;
  const pass = dispatches.filter(({ reservation, consumed }) =>
    reservation.step === step && (consumed || serialOf(reservation.id) >= serialOf(first))
  );
  for (const hold of pass) settleUnmeasured(draft, hold);
  if (state.pass) draft.emit({ type: "finished", pass: state.pass });
  const ids = new Set([...pass.map(({ reservation }) => reservation.id), first]);
  for (const each of ids) sayState(draft, "SETTLED", each);
}

function sayState(draft: Draft, tag: string, id: string): void {
  const state = stateOf(draft.state, id);
  Object.assign(draft.details, { reservationId: id, state });
  draft.say(tag, { id, state });
}
