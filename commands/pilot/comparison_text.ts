/** Paired comparisons as a table, and their verdict in words. */

import type { Comparison, Total } from "../../lib/pilot/comparison.ts";
import type { ByVariant } from "../../lib/pilot/format.ts";
import { type Interval, winsNeeded } from "../../lib/pilot/statistics.ts";
import { table } from "../../lib/platform/table.ts";
import { formatCount, formatUsd, plural } from "../../lib/platform/text.ts";
import { formatDuration } from "../../lib/platform/time.ts";

type Format = (amount: number) => string;

const percent: Format = (share) => `${Math.round(share * 100)}%`;

export const MEASURES = {
  acceptance: ["accepted", percent],
  tokens: ["tokens", formatCount],
  cost: ["cost", formatUsd],
  durationMs: ["time", formatDuration],
  humanCorrections: ["corrections", (count) => `${+count.toFixed(1)}`],
  rework: ["rework", (count) => `${+count.toFixed(1)}`],
} as const satisfies Record<string, readonly [label: string, Format]>;

type Measured = keyof typeof MEASURES;

const DEFAULT_NAMES = { baseline: "baseline", candidate: "candidate" };

export function formatP(pValue: number): string {
  return String(Number(pValue.toPrecision(3)));
}

export function formatAmount(measure: Measured, amount: number | null): string {
  return amount === null ? "unknown" : MEASURES[measure][1](amount);
}

export function formatTotal(measure: Measured, { known, unknown }: Total): string {
  return formatAmount(measure, known) +
    (known !== null && unknown > 0 ? ` + ${unknown} unknown` : "");
}

export const TABLE_LEGEND =
  "Acceptance is a mean, and the rest are medians. Differences and wins are the second column's\n" +
  "against the first's, pair by pair. In brackets is the confidence of an interval.";

/** A head, and a row for each measure. */
export function comparisonRows(
  comparisons: Partial<Record<Measured, Comparison>>,
  names: ByVariant<string> = DEFAULT_NAMES,
): string[][] {
  const rows = (Object.keys(MEASURES) as Measured[]).flatMap((measure) => {
    if (!comparisons[measure]) return [];
    const { baseline, candidate, difference, wins, ties, pValue } = comparisons[measure];
    return [[
      MEASURES[measure][0],
      ...[baseline, candidate].map((estimate) => formatAmount(measure, estimate?.value ?? null)),
      ...difference
        ? [
          formatSigned(measure, difference.value),
          formatInterval(measure, difference.interval),
          `${wins.candidate}-${ties}-${wins.baseline}`,
          formatP(pValue!),
        ]
        : [],
    ]];
  });
  const head = [
    "",
    names.baseline,
    names.candidate,
    "difference",
    "interval",
    "won-tied-lost",
    "p",
  ];
  return [head, ...rows];
}

export function comparisonTable(...args: Parameters<typeof comparisonRows>): string {
  return table(comparisonRows(...args), [1, 2, 3]);
}

/** What rounds to nothing has no sign. */
export function formatSigned(measure: Measured, amount: number): string {
  const size = formatAmount(measure, Math.abs(amount));
  return /[1-9]/.test(size) ? (amount < 0 ? "-" : "+") + size : "0";
}

function formatInterval(measure: Measured, { low, high, confidence }: Interval): string {
  if (confidence === 0) return "none";
  const level = Math.floor(confidence * 100 + 1e-6);
  return `${formatSigned(measure, low)} to ${formatSigned(measure, high)} (${level}%)`;
}

/** `unit` is what was paired, such as `case`. */
export function verdictText(
  comparison: Comparison,
  unit: string,
  names: ByVariant<string> = DEFAULT_NAMES,
): string {
  const { verdict, pValue, wins, cases } = comparison;
  if (pValue === null) return `inconclusive. No ${unit} could be compared.`;
  const score = `${names.candidate} won ${wins.candidate} and lost ${wins.baseline}`;
  const p = `exact two-sided p = ${formatP(pValue)}`;
  if (verdict !== "inconclusive") {
    const winner = verdict === "candidate_better" ? names.candidate : names.baseline;
    return `${winner} is better (${p}). Of ${plural(cases.length, unit)}, ${score}.`;
  }
  const losses = Math.min(wins.baseline, wins.candidate);
  const needed = cases.length < winsNeeded(0)
    ? `That is too few ${unit}s: a verdict takes at least ${winsNeeded(0)}.`
    : `Against ${losses} lost, a verdict takes ${comparison.winsNeeded} wins.`;
  return `inconclusive (${p}). ${plural(cases.length, unit)} could have shown a difference, and ` +
    `${score}. ${needed}`;
}
