/** `vernier usage` */

import { loadPrices } from "../../lib/budget/prices.ts";
import type { Store } from "../../lib/ledger/store.ts";
import { findConfig } from "../../lib/loop/config.ts";
import { usageError } from "../../lib/platform/errors.ts";
import { stderr, stdout } from "../../lib/platform/terminal.ts";
import { momentOf, zoneNamed } from "../../lib/usage/calendar.ts";
import { buildReport, GROUPINGS } from "../../lib/usage/report.ts";
import type { Source } from "../../lib/usage/transcript.ts";
import { defineCommand } from "../command.ts";
import { chosenAgents, readSources, SOURCE_FLAGS } from "./sources.ts";

export default defineCommand({
  details: "Reads Claude Code, Codex, pi and opencode, and what `vernier usage save` has kept.",
  example: "vernier usage --by model --since 30d",
  flags: {
    by: { help: "What a row is (default: day)", value: "KEY", choices: GROUPINGS },
    since: { help: "From this date or time, or this long ago, such as 7d", value: "WHEN" },
    until: { help: "Up to and including this date or time", value: "WHEN" },
    timezone: { help: "The zone of days and dates (default: UTC)", value: "ZONE" },
    prices: { help: "Price tokens that have no cost (default: the config's)", value: "FILE" },
    from: { help: "Add the usage that was saved to this file", value: "FILE", repeat: true },
    ...SOURCE_FLAGS,
    csv: { help: "Print the rows as CSV" },
    html: { help: "Write a page with plots, instead of the table", value: "FILE" },
  },
  // Only its cache, and the page.
  needs: ["write"],
  async run({ flags, json, store }) {
    if (json && flags.csv) throw usageError("give --json or --csv, not both.");
    if (flags.html !== undefined && flags.csv) throw usageError("give --html or --csv, not both.");
    const timezone = zoneNamed(flags.timezone);
    const [since, until] = (["since", "until"] as const)
      .map((flag) => flags[flag] === undefined ? undefined : momentOf(flag, flags[flag], timezone));
    if (since !== undefined && until !== undefined && since > until) {
      throw usageError("--since is later than --until.");
    }
    const priceFile = flags.prices ?? (await findConfig()).prices;
    const prices = priceFile === undefined ? undefined : await loadPrices(priceFile);

    const agents = chosenAgents(flags);
    const histories = (await readHistories(await store(), flags.from)).map((history) => ({
      ...history,
      transcripts: history.transcripts.filter(({ agent }) => agents.includes(agent)),
    }));
    const sources = [...await readSources(flags), ...histories];
    const options = { timezone, since, until, prices };
    const report = buildReport(sources, { ...options, by: flags.by ?? "day" });
    if (flags.html !== undefined) {
      const page = (await import("../_page.ts")).pageFile(flags.html);
      const days = report.by === "day" ? report : buildReport(sources, { ...options, by: "day" });
      const { usagePage } = await import("../views/usage_page.ts");
      return page.write(usagePage(report, days), report);
    }
    return {
      json: report,
      async text() {
        const { lowerBoundNote, usageTable } = await import("./usage_table.ts");
        if (!flags.csv) return usageTable(report, stdout.columns);
        const note = lowerBoundNote(report);
        if (note) stderr.line(note);
        return (await import("./usage_csv.ts")).usageCsv(report);
      },
    };
  },
});

/** The store's own history, and those of `files`. Most reports have none, and load no code for it. */
async function readHistories(store: Store, files: readonly string[]): Promise<Source[]> {
  if (files.length + (await store.logNames("usage")).length === 0) return [];
  const { readHistory, readHistoryFile, storesHistory } = await import(
    "../../lib/usage/history.ts"
  );
  const own = await readHistory(storesHistory(store));
  return [
    ...own.transcripts.length > 0 ? [own] : [],
    ...await Promise.all(files.map(readHistoryFile)),
  ];
}
