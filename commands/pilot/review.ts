import { whoAmI } from "../../lib/engine/answer.ts";
import { activitiesOf, keptOutput } from "../../lib/pilot/keep.ts";
import { reviewCell } from "../../lib/pilot/operations.ts";
import type { ShellCall } from "../../lib/pilot/recognise.ts";
import { PilotRecord } from "../../lib/pilot/record.ts";
import { type Row, rowOf } from "../../lib/pilot/rows.ts";
import { readEnv, readEnvironment } from "../../lib/platform/env.ts";
import { usageError } from "../../lib/platform/errors.ts";
import { join } from "../../lib/platform/path.ts";
import { Secrets } from "../../lib/platform/secrets.ts";
import { oneLine, printable, shellLine } from "../../lib/platform/text.ts";
import { defineCommand, type Result } from "../command.ts";
import { clipped } from "../views/attempts.ts";
import { describeCell } from "./report_text.ts";

const MOST_QUOTED = 4000;

export default defineCommand({
  args: ["DIR", "CELL"],
  details: "Prints a cell's checks, shell calls and answer. With --ran it settles a cell that " +
    "needs review, and keeps the first score.",
  example: "vernier pilot review ../pilot-1 001-baseline",
  flags: {
    ran: { value: "ANSWER", choices: ["yes", "no"], help: "Whether it ran the case's command" },
    note: { value: "TEXT", help: "With --ran: what shows that" },
  },
  needs: ({ ran }) => ran ? ["write"] : [],
  async run({ args: [dir, name], flags: { ran, note = null } }) {
    if (!ran && note !== null) throw usageError("--note needs --ran yes or --ran no.");
    if (!ran) return await evidenceOf(dir!, name!);
    if (readEnv("VERNIER_STEP_KEY")) {
      throw usageError("a review is a person's decision, and is refused from inside a step.");
    }
    const review = { ran: ran === "yes", by: whoAmI(), note };
    const row = await reviewCell(dir!, name!, new Secrets(readEnvironment()).maskAll(review));
    return { json: row, text: () => describeCell(row) };
  },
});

async function evidenceOf(dir: string, name: string): Promise<Result> {
  const record = await PilotRecord.open(dir);
  const cell = record.cellNamed(name);
  const state = record.stateOf(cell);
  const [row, seen] = [rowOf(cell, state), state.observation];
  const calls = seen ? activitiesOf(record.layout, seen).flatMap(({ calls }) => calls) : [];
  const output = seen ? keptOutput(record.layout, cell) : {};
  const again = shellLine(["vernier", "pilot", "review", dir, cell.id]);
  const text = (): string =>
    [
      [describeCell(row), ...row.checks.map(describeCheck)].join("\n"),
      ...calls.length > 0 ? calls.map(describeCall) : ["No shell call is on record."],
      ...Object.entries(output).map(([field, value]) =>
        `Output ${field}:\n${quoted(typeof value === "string" ? value : JSON.stringify(value))}`
      ),
      row.events.map((path) => `All events: ${join(dir, path)}`).join("\n"),
      row.status === "needs_review" && `Settle it with: ${again} --ran yes (or no)`,
    ].filter(Boolean).join("\n\n");
  return { json: { ...row, calls, output }, text: () => printable(text()) };
}

function describeCheck({ check, passed, detail }: Row["checks"][number]): string {
  return `  ${passed === null ? "?" : passed ? "✓" : "✗"} ${oneLine(`${check}: ${detail}`, 400)}`;
}

/** A command is never cut, as it is what is reviewed. */
function describeCall({ script, exitCode, output, cwd }: ShellCall): string {
  const facts = `${cwd ? `in ${oneLine(cwd)}, ` : ""}exit ${exitCode ?? "unknown"}`;
  const command = printable(script).trim().replace(/^/gm, "  $ ");
  return `Shell call (${facts}):\n${command}\n${quoted(output)}`.trimEnd();
}

/** The bar keeps an agent's words from passing for vernier's. */
function quoted(text: string): string {
  return printable(clipped(text, MOST_QUOTED)).trim().replace(/^(?=[^])/gm, "  | ");
}
