/** What one budget decides about the executions of runs. Nothing here has an effect. */

import { admit, fits, roomOf } from "./admission.ts";
import { beyond, type Cost, inEachUnit, isZero, known, larger, type Sum, ZERO } from "./amounts.ts";
import { balanceOf, claimOf, stillHeld } from "./balance.ts";
import type { BudgetEvent, Reservation } from "./events.ts";
import { enclosing } from "./fold.ts";
import { keptOf } from "./projection.ts";
import type { BudgetState, OpenHold } from "./state.ts";

/** `held` is a request that was admitted before. */
export type WorkVerdict = "fits" | "held" | "wait" | "refused";

export function judgeWork(state: BudgetState, reservation: Reservation): WorkVerdict {
  const { id } = reservation;
  if (state.holds.has(id) || state.ended.get(id) === "settled") return "held";
  if (state.stop || state.closed) return "refused";
  const holds = [...state.holds.values()];
  if (fits(balanceOf(state, holds), claimOf(state, holds, reservation))) return "fits";
  return isZero(shortfallOf(state, reservation)) ? "wait" : "refused";
}

/** What would still be missing once the holds that can settle first have done so. */
export function shortfallOf(state: BudgetState, reservation: Reservation): Sum {
  // Holds around this work cannot settle before it does. Nor can work inside a hold wait for a
  // hold whose own inner run is waiting: each would wait for the other.
  const around = enclosing(state, reservation.within);
  const hoped = Array.from(
    state.holds.values(),
    (hold) => around.includes(hold) || (hold.blocked && around.length > 0) ? hold : spentOnly(hold),
  );
  const admission = admit(balanceOf(state, hoped), claimOf(state, hoped, reservation));
  return admission.kind === "admitted" ? ZERO : admission.short;
}

/** The most that this budget could ever admit at once. */
export function ceilingOf(state: BudgetState): Sum {
  const kept = keptOf(state);
  return inEachUnit((unit) => Math.max(0, (state.cap[unit] ?? Infinity) - kept[unit]));
}

/** What is free for work inside the hold `within`. Every other hold keeps what it was promised. */
export function roomWithin(
  state: BudgetState,
  within: string | undefined,
  holds: readonly OpenHold[] = [...state.holds.values()],
): Sum {
  const around = new Set(enclosing(state, within));
  return roomOf(balanceOf(state, holds.map((hold) => around.has(hold) ? lent(hold) : hold)));
}

/** What running work may spend in all. */
export function allowanceOf(state: BudgetState, id: string): Sum {
  const holds = [...state.holds.values()];
  const own = state.holds.get(id);
  const others = holds.map((hold) => hold === own ? spentOnly(hold) : hold);
  const room = roomWithin(state, id, others);
  // Work within its own hold is not ended for a neighbour's hold, only for what is really spent.
  const unspent = roomOf(balanceOf(state, holds.map(spentOnly)));
  const [held, spent] = [own ? stillHeld(state, own) : ZERO, own?.spent ?? ZERO];
  return inEachUnit((unit) =>
    Math.max(room[unit] + spent[unit], Math.min(held[unit], unspent[unit] + spent[unit]))
  );
}

/** Records what running work has spent, if that is news. */
export function spendSoFar(state: BudgetState, id: string, spent: Sum): BudgetEvent[] {
  const hold = state.holds.get(id);
  return !hold || isZero(beyond(spent, hold.spent ?? ZERO)) ? [] : [{ type: "overran", id, spent }];
}

/** Tells the others when work has passed its hold, so that two cannot take the same room. */
export function overrun(state: BudgetState, id: string, spent: Sum): BudgetEvent[] {
  const hold = state.holds.get(id);
  return !hold || isZero(beyond(spent, stillHeld(state, hold))) ? [] : spendSoFar(state, id, spent);
}

/** Charges what is known. Where that may not be all, the rest of the hold becomes unknown. */
export function settlement(
  state: BudgetState,
  id: string,
  used: Cost,
  lowerBound: boolean,
): BudgetEvent[] {
  const hold = state.holds.get(id);
  const writtenOff = state.writtenOff.get(id);
  if (!writtenOff && state.ended.get(id) === "settled") return [];
  const rest = beyond(hold ? atStake(state, hold) : writtenOff ?? ZERO, known(used));
  const unknown = inEachUnit((unit) => lowerBound || used[unit] === null ? rest[unit] : 0);
  return [{ type: "settled", id, used, ...(isZero(unknown) ? {} : { unknown }) }];
}

/** Charges a dead driver's hold as unknown, until its run is resumed. */
export function writeOff(state: BudgetState, id: string): BudgetEvent[] {
  const hold = state.holds.get(id);
  return hold ? [{ type: "settled", id, unknown: atStake(state, hold), writtenOff: true }] : [];
}

function atStake(state: BudgetState, hold: OpenHold): Sum {
  return larger(stillHeld(state, hold), hold.spent ?? ZERO);
}

/** The hold as a run inside it sees it: free, but for what its own work has or may have spent. */
function lent(hold: OpenHold): OpenHold {
  return { ...hold, reservation: { ...hold.reservation, amount: ZERO } };
}

/** The hold as it would be if its work spent nothing more. */
function spentOnly(hold: OpenHold): OpenHold {
  return { ...hold, reservation: { ...hold.reservation, amount: ZERO, limitUsd: 0 } };
}
