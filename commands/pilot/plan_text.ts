/** A pilot's plan, in words. */

import { VARIANTS } from "../../lib/pilot/format.ts";
import type { PilotPlan } from "../../lib/pilot/plan.ts";
import { formatCount, formatUsd, plural, printable } from "../../lib/platform/text.ts";
import { formatDuration } from "../../lib/platform/time.ts";
import { formatP } from "./comparison_text.ts";
import { describeVariant } from "./report_text.ts";

export function planText(plan: PilotPlan, output: string | undefined): string {
  const { protocol, cells, most, casesNeeded, bestPValue, warnings, problems } = plan;
  const { cases, repeats, limits, order } = protocol;
  const names = cases.map(({ id, heldOut }) => heldOut ? `${id} (held out)` : id);
  const caps = [
    most.cappedUsd && formatUsd(most.cappedUsd),
    most.cappedTokens && `${formatCount(most.cappedTokens)} tokens`,
  ].filter(Boolean);
  return printable([
    ...VARIANTS.map((name) => describeVariant(name, protocol)),
    `Cases: ${names.join(", ")}`,
    `Runs: ${cells}${cells < order.length ? ` of ${order.length}` : ""} ` +
    `(${plural(cases.length, "case")}, 2 variants, ${plural(repeats, "repeat")})`,
    `Each run: at most ${formatDuration(limits.timeoutMs)}, ${plural(limits.turns, "turn")} a ` +
    `session and ${plural(limits.outputTokens, "output token")} a turn`,
    `At most: ${formatDuration(most.durationMs)} of runs, and ${formatUsd(most.usd)} of reported ` +
    `cost plus what the last ${
      most.pairsInFlight === 1 ? "pair overshoots" : `${most.pairsInFlight} pairs overshoot`
    }`,
    ...caps.length > 0 ? [`The loops' own budgets cap it at ${caps.join(" and ")}.`] : [],
    "",
    plan.canReachVerdict
      ? `It can reach a verdict, if one variant wins ${casesNeeded} cases and loses none.`
      : `It cannot reach a verdict: winning every case gives p = ${formatP(bestPValue)}. That ` +
        `takes at least ${casesNeeded} cases, and repeats do not count as cases.`,
    ...warnings.map((warning) => `Note: ${warning}`),
    ...problems.map((problem) => `It cannot run yet: ${problem}`),
    "",
    `Nothing was started. To run it, add --live${output ? "" : " --output DIR"} to this command.`,
  ].join("\n"));
}
