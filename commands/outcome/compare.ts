import { compareOutcomes, type OutcomeComparison } from "../../lib/outcomes/compare.ts";
import { AMOUNTS, RESULTS } from "../../lib/outcomes/outcome.ts";
import { byVariant } from "../../lib/pilot/format.ts";
import { table } from "../../lib/platform/table.ts";
import { oneLine } from "../../lib/platform/text.ts";
import { defineCommand } from "../command.ts";
import {
  comparisonTable,
  formatTotal,
  MEASURES,
  TABLE_LEGEND,
  verdictText,
} from "../pilot/comparison_text.ts";
import { FILE_FLAG, NO_OUTCOMES, outcomesOf } from "./shared.ts";

export default defineCommand({
  args: ["[BASELINE]", "[CANDIDATE]"],
  details:
    "Sums each variant's outcomes. Two variants are also compared on the tasks that they share.",
  example: "vernier outcome compare plain recipe",
  flags: FILE_FLAG,
  needs: [],
  async run(invocation) {
    const comparison = compareOutcomes(await outcomesOf(invocation), invocation.args);
    return { json: comparison, text: () => render(comparison) };
  },
});

function render({ variants, names, paired }: OutcomeComparison): string {
  if (variants.length === 0) return NO_OUTCOMES;
  const totals = table([
    ["variant", ...RESULTS, ...AMOUNTS.map((amount) => MEASURES[amount][0])],
    ...variants.map((own) => [
      oneLine(own.variant ?? "unknown", 60),
      ...RESULTS.map((result) => String(own[result])),
      ...AMOUNTS.map((amount) => formatTotal(amount, own[amount])),
    ]),
  ]);
  if (!names || !paired) {
    return `${totals}\n\nTo pair two variants by task, record both and name them.`;
  }
  const shown = byVariant((variant) => oneLine(names[variant], 60));
  return [
    totals,
    ...Object.values(paired).some(({ pValue }) => pValue !== null)
      ? [`Tasks that both were used for\n${comparisonTable(paired, shown)}`, TABLE_LEGEND]
      : [],
    `Verdict: ${verdictText(paired.acceptance, "task", shown)}`,
    "Nothing assigned these tasks to variants, so a difference may have another cause.\n" +
    "Zero or missing cost does not mean free.",
  ].join("\n\n");
}
