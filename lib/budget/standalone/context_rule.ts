/** When each call has become so dear that the next steps are cheaper in a fresh session. */

import type { MeterKind, Range } from "../events.ts";
import { stepsIn } from "../projection.ts";
import type { BudgetState } from "../state.ts";
import type { Draft, Fields } from "./draft.ts";

export const DEEPEST_CHILD = 3;

/** What a call costs in a session that has only just begun. */
const FLOORS: Partial<Record<MeterKind, number>> = { reading: 150_000, estimate: 0 };
const TRANSCRIPT_FLOOR = 40_000;
const THRESHOLDS = { start: 100_000, segment: 150_000 };

export type ContextRuling =
  | { readonly kind: "low" | "stop" }
  | { readonly kind: "delegate"; readonly range: Range }
  /** A child that cannot delegate goes on. */
  | { readonly kind: "high"; readonly threshold: number; readonly reason: string };

function floorOf({ settings, meter = "estimate" }: BudgetState): number {
  return settings.callFloor ?? settings.plan?.context?.floor ?? FLOORS[meter] ?? TRANSCRIPT_FLOOR;
}

/** The per-call charge, as it is printed. */
export function contextOf({ state, call }: Draft): Fields {
  return {
    call: call ?? "unknown",
    call_floor: floorOf(state),
    above_floor: call === undefined ? "unknown" : aboveFloor(state, call),
  };
}

function aboveFloor(state: BudgetState, call: number): number {
  return Math.max(0, call - floorOf(state));
}

export function ruleOnContext(
  state: BudgetState,
  next: string,
  call: number | undefined,
): ContextRuling {
  const { plan, child, neverDelegate } = state.settings;
  if (!plan?.steps.length || state.contextWaived === next) return { kind: "low" };
  const moment = !child && state.reached.size === 0 ? "start" : "segment";
  const range = moment === "start"
    ? { from: next, to: plan.steps.at(-1)!.id }
    : plan.segments.find(({ from }) => from === next);
  const threshold = plan.context?.[moment] ?? THRESHOLDS[moment];
  const isHigh = call === undefined
    ? moment === "segment" && !child?.parentMetered
    : aboveFloor(state, call) >= threshold;
  if (!range || !isHigh) return { kind: "low" };
  if (!child) return neverDelegate ? { kind: "stop" } : { kind: "delegate", range };

  const reason = next === child.from
    ? "no_step_finished"
    : child.depth >= DEEPEST_CHILD
    ? "depth_limit"
    : neverDelegate
    ? "delegate_never"
    : !stepsIn(state, child).some(({ id }) => id === next) && "past_range";
  return reason
    ? { kind: "high", threshold, reason }
    : { kind: "delegate", range: { from: next, to: child.to } };
}
