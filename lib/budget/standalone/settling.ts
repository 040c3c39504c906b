/** Ends the reservations of steps and dispatches, and measures what they really cost. */

import { unknownName, usageError } from "../../platform/errors.ts";
import { asCost, beyond, inEachUnit, isZero, ZERO } from "../amounts.ts";
import type { Reservation } from "../events.ts";
import { roleOf } from "../projection.ts";
import type { BudgetState, OpenHold } from "../state.ts";
import type { Draft } from "./draft.ts";
import { COUNTER, type Counters } from "./meter.ts";

/** What the caller saw of readers that have come back. */
export interface Returned extends Counters {
  readonly dispatchedAt?: number;
  readonly readers?: number;
}

/** Tokens, or the reason why they cannot be told. */
type Measurement = { readonly actual: number; readonly readers?: number } | string;

export function holdsOf(state: BudgetState, kind: Reservation["kind"]): OpenHold[] {
  return [...state.holds.values()].filter(({ reservation }) => reservation.kind === kind);
}

export function stateOf(state: BudgetState, id: string): string {
  const hold = state.holds.get(id);
  const found = hold ? hold.consumed ? "consumed" : "open" : state.ended.get(id);
  if (found) return found;
  throw usageError(unknownName("reservation", id, state.holds.keys()));
}

/** A step's or a dispatch's hold, or `undefined` if it has ended. */
export function ownHold(state: BudgetState, id: string): OpenHold | undefined {
  stateOf(state, id);
  const hold = state.holds.get(id);
  if (hold?.reservation.kind === "child") {
    throw usageError(`${id} is a child's sub-cap, which only vernier budget reconcile ends.`);
  }
  if (hold?.reservation.owner) {
    throw usageError(`${id} belongs to the run ${hold.reservation.owner.run}, which settles it.`);
  }
  return hold;
}

/** A step has ended: so have the dispatches that were started in it. */
export function settleSteps(draft: Draft, steps: readonly OpenHold[]): void {
  const consumed = holdsOf(draft.state, "dispatch").filter(({ consumed }) => consumed);
  for (const hold of consumed) settleUnmeasured(draft, hold);
  for (const { reservation: { id } } of steps) {
    const hold = draft.state.holds.get(id)!;
    const { metered, dispatched } = draft.state;
    const actual = metered.tokens - hold.metered.tokens - (dispatched - hold.dispatched);
    const isShared = holdsOf(draft.state, "dispatch").length > 0 && "dispatch_unmeasured";
    const obstacle = draft.isMetered ? hold.unmeasurable ?? isShared : "settled_without_reading";
    settle(draft, hold, obstacle || { actual: Math.max(0, actual) });
  }
}

export function settleUnmeasured(draft: Draft, hold: OpenHold): void {
  settle(draft, hold, draft.isMetered ? "no_dispatch_reading" : "settled_without_reading");
}

/** Charges a hold whose spend the meter cannot see. */
export function settleUnknown(draft: Draft, { reservation: { id, amount } }: OpenHold): void {
  draft.emit({ type: "unmeasured", id, reason: "invisible" }, {
    type: "settled",
    id,
    unknown: amount,
  });
}

/** `before` is the state before this command's reading. */
export function settleDispatches(
  draft: Draft,
  before: BudgetState,
  holds: readonly OpenHold[],
  returned: Returned,
): void {
  const whole = holds.length > 0 ? measureDispatches(draft, before, holds, returned) : "";
  const readers = holds.flatMap(({ reservation }) => reservation.roles!).length;
  for (const hold of holds) {
    const share = hold.reservation.roles!.length / readers;
    settle(
      draft,
      hold,
      typeof whole === "string" ? whole : {
        actual: Math.round(whole.actual * share),
        readers: returned.readers && returned.readers * share,
      },
    );
  }
}

function measureDispatches(
  { state, isMetered }: Draft,
  before: BudgetState,
  holds: readonly OpenHold[],
  { reading, dispatchedAt }: Returned,
): Measurement {
  if (!isMetered) return "settled_without_reading";
  if (reading === undefined) {
    // Transcripts were read when the batch was reserved, so their growth since then is its own.
    const isAlone = holdsOf(state, "dispatch").length === holds.length;
    const since = Math.min(...holds.map(({ metered }) => metered.tokens));
    return holds[0]!.unmeasurable ??
      (isAlone ? { actual: state.metered.tokens - since } : "reading_between");
  }
  if (dispatchedAt === undefined) return "no_dispatch_reading";
  if (dispatchedAt > reading) {
    throw usageError(`--dispatched-at ${dispatchedAt} is above --reading ${reading}.`);
  }
  const isClear = before.marks.get(COUNTER)!.tokens <= dispatchedAt;
  return isClear ? { actual: reading - dispatchedAt } : "reading_between";
}

function settle(draft: Draft, hold: OpenHold, measurement: Measurement): void {
  const { state } = draft;
  const { id, kind, amount, roles = [] } = hold.reservation;
  if (state.meter === "estimate") {
    return draft.emit({ type: "settled", id, used: asCost(amount) });
  }
  const unseen = roles.filter((role) => roleOf(state, role)?.invisible).length;
  const unknown = unseen === 0 ? ZERO : inEachUnit((unit) => amount[unit] * unseen / roles.length);
  const about = { id, kind, next: labelOf(hold.reservation) };
  if (unseen > 0 || typeof measurement === "string") {
    const reason = unseen > 0 ? "invisible" : measurement as string;
    draft.emit({ type: "unmeasured", id, reason });
    draft.say("UNMEASURED", about, { reason });
  } else {
    const { actual } = measurement;
    const ratio = amount.tokens === 0 ? "unknown" : (actual / amount.tokens).toFixed(2);
    draft.emit({ type: "measured", id, ...measurement });
    draft.say("DRIFT", about, { projected: amount.tokens, actual, ratio });
  }
  draft.emit({ type: "settled", id, ...isZero(unknown) ? {} : { unknown } });
}

export function labelOf({ roles, step }: Reservation): string {
  return roles ? `dispatch:${roles.join(",")}` : step;
}

/** Whether the meter has moved since a hold was made. */
export function hasSpent(state: BudgetState, hold: OpenHold): boolean {
  return !isZero(beyond(state.metered, hold.metered));
}
