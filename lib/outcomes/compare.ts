/** Sums outcomes by variant, and compares two variants on the tasks that both were used for. */

import {
  type CaseValues,
  compare,
  type Comparison,
  type Total,
  totalOf,
  type Verdict,
} from "../pilot/comparison.ts";
import type { ByVariant } from "../pilot/format.ts";
import { mean } from "../pilot/statistics.ts";
import { unknownName, usageError } from "../platform/errors.ts";
import { AMOUNTS, type Outcome, RESULTS } from "./outcome.ts";

type Amount = typeof AMOUNTS[number];

export type VariantTotals =
  & { readonly variant: string | null; readonly outcomes: number }
  & Readonly<Record<typeof RESULTS[number], number> & Record<Amount, Total>>;

export interface OutcomeComparison {
  readonly variants: readonly VariantTotals[];
  /** The two variants that were paired; `null` if there are not just two, and none were named. */
  readonly names: ByVariant<string> | null;
  readonly verdict: Verdict;
  readonly pValue: number | null;
  readonly paired: Readonly<Record<"acceptance" | Amount, Comparison>> | null;
}

/** Of two variants that are not named, the baseline is the one so called, else the first recorded. */
export function compareOutcomes(
  outcomes: readonly Outcome[],
  named: readonly string[],
): OutcomeComparison {
  const groups = Map.groupBy(outcomes, ({ variant }) => variant);
  const known = [...groups.keys()].filter((name) => name !== null)
    .sort((a, b) => Number(b === "baseline") - Number(a === "baseline"));
  const stranger = named.find((name) => !known.includes(name));
  if (stranger !== undefined) throw usageError(unknownName("variant", stranger, known));
  if (named.length > 0 && new Set(named).size !== 2) {
    throw usageError("name two different variants, or none.");
  }

  const [baseline, candidate] = named.length > 0 ? named : known.length === 2 ? known : [];
  const names = baseline === undefined ? null : { baseline, candidate: candidate! };
  const paired = names && pairedOn(groups.get(names.baseline)!, groups.get(names.candidate)!);
  return {
    variants: Array.from(groups, ([variant, own]) => totalsOf(variant, own)),
    names,
    verdict: paired?.acceptance.verdict ?? "inconclusive",
    pValue: paired?.acceptance.pValue ?? null,
    paired,
  };
}

function totalsOf(variant: string | null, own: readonly Outcome[]): VariantTotals {
  return Object.fromEntries([
    ["variant", variant],
    ["outcomes", own.length],
    ...RESULTS.map((result) => [result, own.filter(({ outcome }) => outcome === result).length]),
    ...AMOUNTS.map((amount) => [amount, totalOf(own.map((outcome) => outcome[amount]))]),
  ]);
}

function pairedOn(
  baseline: readonly Outcome[],
  candidate: readonly Outcome[],
): OutcomeComparison["paired"] {
  const valuesOf = (measure: (outcome: Outcome) => number | null): CaseValues[] => {
    const byTask = (own: readonly Outcome[]): Map<string, Outcome[]> =>
      Map.groupBy(own.filter((outcome) => measure(outcome) !== null), ({ task }) => task);
    const average = (some: Outcome[]): number => mean(some.map((outcome) => measure(outcome)!));
    const others = byTask(candidate);
    return [...byTask(baseline)].filter(([task]) => others.has(task))
      .map(([task, own]) => ({
        case: task,
        baseline: average(own),
        candidate: average(others.get(task)!),
      }));
  };
  const accepted = valuesOf(({ outcome }) =>
    outcome === "unknown" ? null : Number(outcome === "accepted")
  );
  return Object.fromEntries([
    ["acceptance", compare("share", accepted)],
    ...AMOUNTS.map((amount) => [amount, compare("amount", valuesOf((outcome) => outcome[amount]))]),
  ]);
}
