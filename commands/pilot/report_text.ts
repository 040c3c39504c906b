/** A pilot's results, in words. */

import { type VariantName, VARIANTS } from "../../lib/pilot/format.ts";
import type { Protocol } from "../../lib/pilot/protocol.ts";
import type { Results } from "../../lib/pilot/record.ts";
import type { Row } from "../../lib/pilot/rows.ts";
import { AMOUNTS, type Summary } from "../../lib/pilot/summary.ts";
import { basename } from "../../lib/platform/path.ts";
import { table } from "../../lib/platform/table.ts";
import { oneLine, shellLine } from "../../lib/platform/text.ts";
import {
  comparisonTable,
  formatAmount,
  formatTotal,
  MEASURES,
  TABLE_LEGEND,
  verdictText,
} from "./comparison_text.ts";

const MOST_REASONS_SHOWN = 20;

export function reportText({ protocol, results, summary }: Results, dir: string): string {
  const { development, heldOut } = summary;
  const sets = development && heldOut
    ? [["Development cases", development], ["Held-out cases", heldOut], [
      "All cases",
      summary,
    ]] as const
    : [[heldOut ? "Held-out cases" : "All cases", summary]] as const;
  const unaccepted = results.filter(({ accepted }) => !accepted);
  const rest = unaccepted.length - MOST_REASONS_SHOWN;
  return [
    VARIANTS.map((name) => describeVariant(name, protocol)).join("\n"),
    casesTable(results),
    [
      ...unaccepted.slice(0, MOST_REASONS_SHOWN).map((row) =>
        `${nameOf(row)}: ${statusOf(row)}: ${oneLine(row.reason ?? "")}${
          row.dir ? ` (${basename(row.dir)})` : ""
        }`
      ),
      ...rest > 0 ? [`and ${rest} more, in results.json`] : [],
      ...adviceOn(unaccepted, dir),
    ].join("\n"),
    ...sets.map(([title, comparisons]) => `${title}\n${comparisonTable(comparisons)}`),
    TABLE_LEGEND,
    VARIANTS.map((name) => `${name} in all: ${describeTotals(name, summary, results)}`).join("\n"),
    `Verdict: ${verdictText(summary.acceptance, "case")}\n` +
    `Fewer tokens: ${verdictText(summary.tokens, "case")}`,
    summary.notes.join("\n"),
  ].filter(Boolean).join("\n\n");
}

function adviceOn(unaccepted: readonly Row[], dir: string): string[] {
  const open = unaccepted.find(({ status }) => status === "needs_review");
  const folder = (open ?? unaccepted.find((row) => row.dir))?.dir;
  if (!folder) return [];
  const why = open ? "To review one" : "Read what one did before you change a prompt";
  return [
    oneLine(`${why}: ${shellLine(["vernier", "pilot", "review", dir, basename(folder)])}`, 1000),
  ];
}

export function describeVariant(name: VariantName, { variants }: Protocol): string {
  const { loop, revision, models, bindings, skills, input } = variants[name];
  const workers = new Set(
    Object.values(bindings).filter((id) => !models.some(({ agent }) => agent === id)),
  );
  const parts = [
    revision ? `${loop} at ${revision.slice(0, 12)}` : loop,
    ...models.map(({ agent, provider, model, thinking }) =>
      `${agent} with ${model} (${provider}${thinking ? `, thinking ${thinking}` : ""})`
    ),
    ...workers,
    ...skills.map((skill) => `skill ${skill}`),
    ...Object.keys(input).length > 0 ? [`input ${oneLine(JSON.stringify(input), 60)}`] : [],
  ];
  return oneLine(`${name}: ${parts.join(", ")}`, 500);
}

export function describeCell(row: Row): string {
  const figures = [
    `tokens ${formatAmount("tokens", row.tokens)}`,
    `cost ${formatAmount("cost", row.cost)}`,
    formatAmount("durationMs", row.durationMs),
  ];
  const why = row.reason ? `: ${oneLine(row.reason, 120)}` : "";
  return `${nameOf(row)}: ${statusOf(row)} (${figures.join(", ")})${why}`;
}

function nameOf({ case: id, variant, repeat }: Row): string {
  return `${id} ${variant}${repeat > 1 ? ` #${repeat}` : ""}`;
}

function statusOf({ status }: Row): string {
  return status.replace("_", " ");
}

function casesTable(results: readonly Row[]): string {
  const rows = Array.from(Map.groupBy(results, (row) => row.case), ([id, cells]) => [
    cells[0]!.heldOut ? `${id} (held out)` : id,
    ...VARIANTS.map((name) => {
      const own = cells.filter(({ variant }) => variant === name);
      return Array.from(
        Map.groupBy(own, statusOf),
        ([status, some]) => own.length > 1 ? `${some.length} ${status}` : status,
      ).join(", ");
    }),
  ]);
  return table([["case", ...VARIANTS], ...rows]);
}

export function describeTotals(
  name: VariantName,
  { totals }: Summary,
  results: readonly Row[],
): string {
  const ran = results.filter(({ variant, skillsLoaded }) => variant === name && skillsLoaded);
  const loads = Object.keys(ran[0]?.skillsLoaded ?? {}).map((skill) =>
    `${skill} loaded in ${
      ran.filter(({ skillsLoaded }) => skillsLoaded![skill]).length
    } of ${ran.length}`
  );
  const verdicts = ran.flatMap(({ checks }) => checks.filter(({ check }) => check === "verdict"));
  const right = verdicts.filter(({ passed }) => passed).length;
  return [
    ...verdicts.length > 0 ? [`right verdicts ${right} of ${verdicts.length}`] : [],
    ...AMOUNTS.map((amount) =>
      `${MEASURES[amount][0]} ${formatTotal(amount, totals[name][amount])}`
    ),
    ...loads,
  ].join(", ");
}
