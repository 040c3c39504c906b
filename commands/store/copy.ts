import { type CopyReport, copyStore } from "../../lib/ledger/copy.ts";
import { openStore } from "../../lib/stores/open_store.ts";
import { usageError } from "../../lib/platform/errors.ts";
import { oneLine, plural } from "../../lib/platform/text.ts";
import { defineCommand } from "../command.ts";
import { requirePresent } from "./shared.ts";

export default defineCommand({
  args: ["FROM", "TO"],
  details: "Each is a ledger root or a postgres:// URL. FROM is only read, and TO only added to.",
  example: "vernier store copy .vernier postgres://vernier@db.example.com/vernier",
  flags: {},
  needs: ["write", "net"],
  async run({ args }) {
    await using from = await openStore(args[0]!);
    requirePresent(from);
    await using to = await openStore(args[1]!);
    if (from.location === to.location) throw usageError(`FROM and TO are both ${to.location}.`);
    const report = await copyStore(from, to);
    return {
      json: { from: from.location, to: to.location, ...report },
      text: () => render(report, to.location),
      exitCode: report.skipped.length > 0 ? 1 : 0,
    };
  },
});

function render({ runs, logs, skipped }: CopyReport, to: string): string {
  const both = (kind: "copied" | "unchanged"): string =>
    `${plural(runs[kind], "run")} and ${plural(logs[kind], "log")}`;
  return [
    `Copied ${both("copied")} to ${to}, which had ${both("unchanged")} already.`,
    ...skipped.map(({ name, why }) => oneLine(`Not copied: ${name}: ${why}`, 1000)),
  ].join("\n");
}
