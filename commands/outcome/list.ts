import { AMOUNTS, type Outcome } from "../../lib/outcomes/outcome.ts";
import { table } from "../../lib/platform/table.ts";
import { oneLine } from "../../lib/platform/text.ts";
import { defineCommand } from "../command.ts";
import { formatAmount, MEASURES } from "../pilot/comparison_text.ts";
import { FILE_FLAG, NO_OUTCOMES, outcomesOf } from "./shared.ts";

const TEXTS = ["at", "task", "revision", "variant", "acceptance", "outcome"] as const;
const HEADINGS = [...TEXTS, ...AMOUNTS.map((amount) => MEASURES[amount][0])];

export default defineCommand({
  example: "vernier outcome list --format csv > outcomes.csv",
  flags: {
    format: {
      value: "FORMAT",
      choices: ["table", "markdown", "csv", "json"],
      help: "Default: table",
    },
    variant: { value: "NAME", help: "Only this variant's outcomes" },
    ...FILE_FLAG,
  },
  needs: [],
  async run(invocation) {
    const { format = "table", variant } = invocation.flags;
    const outcomes = (await outcomesOf(invocation)).filter((one) =>
      variant === undefined || one.variant === variant
    );
    return { json: outcomes, text: () => RENDERERS[format](outcomes) };
  },
});

const RENDERERS = {
  json: (outcomes: Outcome[]) => JSON.stringify(outcomes, null, 2),

  table: (outcomes: Outcome[]) =>
    outcomes.length === 0 ? NO_OUTCOMES : table([
      HEADINGS.map((heading) => heading.toUpperCase()),
      ...outcomes.map((outcome) => readable(outcome).map((cell) => oneLine(cell, 60))),
    ]),

  markdown: (outcomes: Outcome[]) =>
    [
      HEADINGS,
      HEADINGS.map(() => "---"),
      ...outcomes.map((outcome) =>
        readable(outcome).map((cell) =>
          oneLine(cell, cell.length).replace(/[\\|`*_~<>[\]&$]/g, "\\$&")
        )
      ),
    ].map((row) => `| ${row.join(" | ")} |`).join("\n"),

  async csv(outcomes: Outcome[]) {
    const { formatCsv } = await import("../../lib/platform/csv.ts");
    const columns = [...TEXTS, ...AMOUNTS, "runId", "note"] as const;
    const rows = outcomes.map((outcome) => columns.map((column) => textOf(outcome, column)));
    return formatCsv([columns, ...rows]);
  },
};

function readable(outcome: Outcome): string[] {
  const at = outcome.at?.slice(0, 10) ?? null;
  return [
    ...TEXTS.map((column) => textOf({ ...outcome, at }, column) ?? "unknown"),
    ...AMOUNTS.map((column) => formatAmount(column, outcome[column])),
  ];
}

function textOf(outcome: Outcome, column: keyof Outcome): string | undefined {
  return column === "acceptance"
    ? outcome.acceptance?.map(({ command, passed }) =>
      `${command}: ${passed ? "passed" : "failed"}`
    ).join("; ")
    : outcome[column]?.toString();
}
