import { countFlag } from "../lib/platform/args.ts";
import { oneLine } from "../lib/platform/text.ts";
import { describeStatus, type Listing, listingOf, noRuns, warnOfDamage } from "./_listing.ts";
import { defineCommand } from "./command.ts";

export default defineCommand({
  example: "vernier runs --last 10",
  flags: {
    loop: { value: "ID", help: "Only this loop's runs" },
    last: { value: "N", help: "Only the newest N" },
  },
  needs: [],
  async run({ flags, store: open }) {
    const store = await open();
    const standings = await store.standings({
      loop: flags.loop,
      last: countFlag("last", flags.last),
    });
    await warnOfDamage(store, standings);
    const runs: Listing[] = [];
    for (const standing of standings) runs.push(await listingOf(store, standing));
    return {
      json: runs,
      text: () => runs.length === 0 ? noRuns(store, flags.loop) : render(runs),
    };
  },
});

async function render(runs: readonly Listing[]): Promise<string> {
  const { table } = await import("../lib/platform/table.ts");
  const rows = runs.map((run) =>
    [run.runId, describeStatus(run), run.lastStep ?? "", run.startedAt.replace(/\.\d+/, "")].map((
      cell,
    ) => oneLine(cell))
  );
  return table([["RUN", "STATUS", "LAST STEP", "STARTED"], ...rows]);
}
