import { parseTokens, parseUsd } from "../../lib/budget/amounts.ts";
import { addOutcome, RESULTS } from "../../lib/outcomes/outcome.ts";
import { amountFlag } from "../../lib/platform/args.ts";
import { usageError } from "../../lib/platform/errors.ts";
import { oneLine } from "../../lib/platform/text.ts";
import { parseDuration } from "../../lib/platform/time.ts";
import { defineCommand } from "../command.ts";
import { FILE_FLAG, logOf } from "./shared.ts";

export default defineCommand({
  details:
    "What you leave out is recorded as null, never as 0. Flags override what --from-run finds.",
  example:
    'vernier outcome add --task "fix login" --variant recipe --outcome accepted --passed "npm test"',
  flags: {
    task: { value: "TEXT", help: "What was asked. Variants are paired by it" },
    revision: { value: "REV", help: "The revision that was worked on" },
    variant: { value: "NAME", help: "The workflow that was used" },
    outcome: { value: "RESULT", choices: RESULTS, help: "Default: unknown" },
    passed: { value: "COMMAND", repeat: true, help: "An acceptance command that passed" },
    failed: { value: "COMMAND", repeat: true, help: "An acceptance command that failed" },
    corrections: { value: "N", help: "How often a person had to correct the work" },
    rework: { value: "N", help: "How often the work had to be taken up again" },
    time: { value: "DURATION", help: "How long it took, such as 12m" },
    tokens: { value: "N", help: "The tokens that it took" },
    cost: { value: "USD", help: "What it cost" },
    note: { value: "TEXT", help: "Anything else" },
    "from-run": { value: "RUN", help: "Fill in what the ledger knows of this run" },
    ...FILE_FLAG,
  },
  needs: ["write"],
  async run(invocation) {
    const { flags, store } = invocation;
    const acceptance = [
      ...flags.passed.map((command) => ({ command, passed: true })),
      ...flags.failed.map((command) => ({ command, passed: false })),
    ];
    const given = Object.entries({
      revision: flags.revision,
      variant: flags.variant,
      outcome: flags.outcome,
      acceptance: acceptance.length > 0 ? acceptance : undefined,
      humanCorrections: amountFlag("corrections", flags.corrections),
      rework: amountFlag("rework", flags.rework),
      durationMs: durationOf(flags.time),
      tokens: parseTokens("tokens", flags.tokens),
      cost: parseUsd("cost", flags.cost),
      note: flags.note,
    }).filter(([, value]) => value !== undefined && value !== "");
    const run = flags["from-run"];
    const known = run === undefined
      ? undefined
      : await (await import("../../lib/outcomes/from_run.ts")).outcomeOfRun(await store(), run);
    const task = flags.task?.trim() || known?.task;
    if (!task) throw usageError("an outcome needs --task TEXT, or --from-run RUN.");
    const outcome = await addOutcome(await logOf(invocation), {
      ...known,
      ...Object.fromEntries(given),
      task,
    });
    return { json: outcome, text: () => `Recorded: ${oneLine(outcome.task)}, ${outcome.outcome}.` };
  },
});

function durationOf(text: string | undefined): number | undefined {
  const ms = parseDuration(text ?? "");
  if (text === undefined || ms !== undefined) return ms;
  throw usageError(`--time takes a duration such as 90s or 1h30m, not "${text}".`);
}
