/** What the commands that run cells share: their flags, signals, progress and result. */

import { BudgetLedger } from "../../lib/budget/ledger.ts";
import { parentBudget } from "../../lib/engine/spending.ts";
import { type PilotOptions, resumeLine } from "../../lib/pilot/operations.ts";
import type { Results } from "../../lib/pilot/record.ts";
import { countFlag } from "../../lib/platform/args.ts";
import { readEnvironment } from "../../lib/platform/env.ts";
import { stderr } from "../../lib/platform/terminal.ts";
import { oneLine } from "../../lib/platform/text.ts";
import { bindPaths, GRANT_FLAGS, grantsFrom } from "../_grants.ts";
import { Interruption } from "../_interruption.ts";
import type { Invocation, Result } from "../command.ts";
import { describeCell, reportText } from "./report_text.ts";

export const PILOT_FLAGS = {
  concurrency: { value: "N", help: "Run this many pairs side by side. Default: 1" },
  budget: { value: "ID", help: "Draw on a standalone budget too" },
  ...GRANT_FLAGS,
} as const;

export async function optionsFrom(
  { flags, store }: Invocation<typeof PILOT_FLAGS>,
): Promise<Pick<PilotOptions, "concurrency" | "env" | "grants">> {
  const own = {
    concurrency: countFlag("concurrency", flags.concurrency),
    grants: grantsFrom(flags),
  };
  if (flags.budget === undefined) return own;
  // Inside a step, the cells have its budget already.
  if (parentBudget(readEnvironment(), flags.budget)?.home) return own;
  const { id, store: { location } } = await BudgetLedger.open(await store(), flags.budget);
  return { ...own, env: { VERNIER_BUDGET: id, VERNIER_BUDGET_HOME: location } };
}

/** Runs `operation` with progress on stderr, ends it cleanly on a signal, and reports. */
export async function piloted(
  dir: string,
  operation: (options: PilotOptions) => Promise<Results>,
): Promise<Result> {
  using interruption = new Interruption();
  const results = await operation({
    signal: interruption.signal,
    onGrants: bindPaths,
    onNote: (note) => stderr.line(`note: ${oneLine(note, 1000)}`),
    onCell: (row) => stderr.line(describeCell(row)),
  });
  const signalled = interruption.exitCode;
  if (signalled) {
    stderr.line(`Interrupted. Go on with: ${resumeLine(dir)}`);
  }
  const isWhole = results.results.every(({ accepted }) => accepted !== null);
  return {
    json: results,
    text: () => reportText(results, dir),
    exitCode: isWhole ? 0 : signalled ?? 1,
  };
}
