/** The page of `vernier pilot report`: the verdict, paired differences with intervals, and cells. */

import { VARIANTS } from "../../lib/pilot/format.ts";
import type { Results } from "../../lib/pilot/record.ts";
import { AMOUNTS, type Comparisons } from "../../lib/pilot/summary.ts";
import { oneLine } from "../../lib/platform/text.ts";
import {
  comparisonRows,
  formatAmount,
  formatSigned,
  MEASURES,
  verdictText,
} from "../pilot/comparison_text.ts";
import { describeTotals, describeVariant } from "../pilot/report_text.ts";
import { type Content, markup } from "./markup.ts";
import { dataTable, note, page, section, tiles } from "./page.ts";
import { figure, Plot } from "./plots.ts";

type Measure = keyof Comparisons;
type CaseSet = readonly [name: string, comparisons: Comparisons];

const MEASURED: readonly Measure[] = ["acceptance", ...AMOUNTS];
const HEADLINES = {
  candidate_better: { headline: "The candidate is better", tone: "green" },
  baseline_better: { headline: "The baseline is better", tone: "red" },
  inconclusive: { headline: "Inconclusive", tone: "yellow" },
} as const;

export function pilotPage({ protocol, results, summary }: Results): string {
  const { development, heldOut } = summary;
  const sets: CaseSet[] = development && heldOut
    ? [["All cases", summary], ["Development", development], ["Held out", heldOut]]
    : [[heldOut ? "Held out" : "All cases", summary]];
  const cells = results.map((row) => [
    oneLine(row.case) + (row.heldOut ? " (held out)" : ""),
    row.variant + (row.repeat > 1 ? ` #${row.repeat}` : ""),
    markup`<span class="toned ${
      row.accepted === null ? "yellow" : row.accepted ? "green" : "red"
    }">${row.status.replace("_", " ")}</span> <small>${oneLine(row.reason ?? "")}</small>`,
    ...AMOUNTS.map((amount) => formatAmount(amount, row[amount])),
  ]);
  return page(
    "vernier pilot",
    {
      subject: VARIANTS.map((name) => markup`${describeVariant(name, protocol)}<br>`),
      ...HEADLINES[summary.verdict],
      body: [
        markup`<p><small>Accepted more</small> ${verdictText(summary.acceptance, "case")}</p>`,
        markup`<p><small>Fewer tokens</small> ${verdictText(summary.tokens, "case")}</p>`,
        tiles(...VARIANTS.map((name) =>
          [
            `Accepted with the ${name}`,
            formatAmount("acceptance", summary.acceptance[name]?.value ?? null),
            markup`<small>in all: ${describeTotals(name, summary, results)}</small>`,
          ] as const
        )),
      ],
    },
    summary.notes.map((text) => note(text)),
    section(
      "Paired differences",
      note(
        "Candidate less baseline. A ring is a case; the dot is the estimate, on its interval, whose level is in the tables.",
      ),
      MEASURED.map((measure) => differences(measure, sets)),
    ),
    sets.map(([name, comparisons]) => section(name, comparisonsView(comparisons))),
    section("Cells", dataTable(["Case", "Variant", "Result", "Tokens", "Cost", "Time"], cells, 3)),
  );
}

function differences(measure: Measure, sets: readonly CaseSet[]): Content {
  const cases = sets.flatMap(([set, all]) => all[measure].cases.map((one) => ({ set, ...one })));
  if (cases.length === 0) return;
  const estimates = sets.flatMap(([set, all]) => {
    const { difference } = all[measure];
    return difference ? [{ set, value: difference.value, ...difference.interval }] : [];
  });
  const intervals = estimates.filter(({ confidence }) => confidence > 0);
  const reach = [
    ...cases.map(({ difference }) => difference),
    ...intervals.flatMap(({ low, high }) => [low, high]),
  ]
    .reduce((most, amount) => Math.max(most, Math.abs(amount)), 0) || 1;
  const better = measure === "acceptance" ? "right" : "left";
  const color = "var(--cyan)";
  return figure(`${capitalised(MEASURES[measure][0])}: to the ${better}, the candidate is better`, {
    height: 56 + 36 * sets.length,
    marginTop: 6,
    marginLeft: 96,
    marginRight: 32,
    x: {
      domain: [-reach, reach],
      nice: true,
      tickFormat: (amount: number) => typeset(formatSigned(measure, amount)),
    },
    y: { domain: sets.map(([name]) => name), grid: false },
    marks: [
      Plot.ruleX([0], { strokeDasharray: "4 4" }),
      Plot.dot(cases, {
        x: "difference",
        y: "set",
        dy: 10,
        strokeOpacity: 0.6,
        title: (one) => `${oneLine(one.case)}: ${typeset(formatSigned(measure, one.difference))}`,
      }),
      Plot.ruleY(intervals, {
        x1: "low",
        x2: "high",
        y: "set",
        stroke: color,
        strokeWidth: 3,
        ariaLabel: () => "interval",
      }),
      Plot.dot(estimates, { x: "value", y: "set", fill: color, r: 5 }),
    ],
  });
}

function comparisonsView(comparisons: Comparisons): Content {
  const [head, ...rows] = comparisonRows(comparisons);
  return dataTable(
    head!.map(capitalised),
    rows.map(([label, ...rest]) => [capitalised(label!), ...rest.map(typeset)]),
  );
}

function typeset(figures: string): string {
  return figures.replace(/(?<=\d)-/g, "–").replaceAll("-", "−");
}

function capitalised(text: string): string {
  return text.replace(/^.(?=.)/, (first) => first.toUpperCase());
}
