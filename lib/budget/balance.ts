/** A budget's balance: what its open holds amount to, and how it reads. */

import { formatCount, formatUsd } from "../platform/text.ts";
import type { Balance } from "./admission.ts";
import { beyond, larger, plus, type Sum, type Unit, UNITS, ZERO } from "./amounts.ts";
import type { Reservation } from "./events.ts";
import { keptOf } from "./projection.ts";
import type { BudgetState, OpenHold } from "./state.ts";

/** With `holds`, the balance as it would be if those were the open ones. */
export function balanceOf(
  state: BudgetState,
  holds: readonly OpenHold[] = [...state.holds.values()],
): Balance {
  const open = new Set(holds.map(({ reservation }) => reservation.id));
  const inside = Map.groupBy(
    holds,
    ({ reservation: { within } }) => within !== undefined && open.has(within) ? within : undefined,
  );
  // A hold covers the runs inside it, so that they are not counted twice.
  const total = (within: string | undefined): Sum =>
    (inside.get(within) ?? []).reduce((sum, hold) => {
      const claimed = plus(ownPart(hold), total(hold.reservation.id));
      return plus(sum, larger(stillHeld(state, hold), claimed));
    }, ZERO);
  const { cap, used, unknown } = state;
  return { cap, used, reserved: total(undefined), unknown, kept: keptOf(state) };
}

/** A hold, less the part of its work that is in `used` already. */
export function stillHeld(state: BudgetState, hold: OpenHold): Sum {
  const { kind, amount } = hold.reservation;
  const counted = kind === "child" ? beyond(state.metered, hold.metered) : hold.drawn ?? ZERO;
  return beyond(amount, counted);
}

/** What no run inside a hold can have: what its work has spent, or may have spent unseen. */
function ownPart({ reservation: { limitUsd = 0 }, spent = ZERO }: OpenHold): Sum {
  return larger(spent, { tokens: 0, usd: limitUsd });
}

/** By how much `reserved` would grow if this reservation joined `holds`. */
export function claimOf(
  state: BudgetState,
  holds: readonly OpenHold[],
  reservation: Reservation,
): Sum {
  const joined = [...holds, { reservation, metered: state.metered, dispatched: 0 }];
  return beyond(balanceOf(state, joined).reserved, balanceOf(state, holds).reserved);
}

export interface Figures {
  /** `null` if there was spend and none of it could be put in this unit. */
  readonly used: number | null;
  readonly reserved: number;
  readonly unknown: number;
  /** `null` is no cap. */
  readonly cap: number | null;
}

export interface Statement {
  readonly tokens: Figures;
  /** `unpriced` counts the charges whose dollars are not known, and so are not in `used`. */
  readonly usd: Figures & { readonly unpriced: number };
}

export function statementOf(state: BudgetState): Statement {
  const { cap, used, reserved, unknown } = balanceOf(state);
  const figures = (unit: Unit): Figures => ({
    used: used[unit],
    reserved: reserved[unit],
    unknown: unknown[unit],
    cap: cap[unit],
  });
  const { priced, unpriced } = state;
  const usd = priced === 0 && unpriced > 0 ? null : used.usd;
  return { tokens: figures("tokens"), usd: { ...figures("usd"), used: usd, unpriced } };
}

/** Itemises each capped unit, such as `cap 100 tokens: used 80, reserved 0, unknown 0`. */
export function itemise(balance: Balance, projected?: Sum): string {
  return UNITS.filter((unit) => balance.cap[unit] !== null).map((unit) => {
    const format = unit === "usd" ? formatUsd : formatCount;
    const parts = (["used", "reserved", "unknown"] as const)
      .map((part) => `${part} ${format(balance[part][unit])}`);
    if (balance.kept[unit] > 0) parts.push(`tail and stop reserve ${format(balance.kept[unit])}`);
    if (projected) parts.push(`projected ${format(projected[unit])}`);
    const cap = `${format(balance.cap[unit]!)}${unit === "tokens" ? " tokens" : ""}`;
    return `cap ${cap}: ${parts.join(", ")}`;
  }).join("; ");
}
