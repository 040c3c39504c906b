import type { Entry } from "../lib/ledger/entries.ts";
import { type JournalVisitor, readJournal, readMeta } from "../lib/ledger/journal.ts";
import { findRun } from "../lib/ledger/run_id.ts";
import type { Store } from "../lib/ledger/store.ts";
import { type RunSummary, Tally } from "../lib/ledger/summary.ts";
import { eventOf, Timeline } from "../lib/ledger/timeline.ts";
import { totalTokens } from "../lib/ledger/usage.ts";
import { usageError } from "../lib/platform/errors.ts";
import { table } from "../lib/platform/table.ts";
import { stderr, stdout } from "../lib/platform/terminal.ts";
import { oneLine } from "../lib/platform/text.ts";
import { formatDuration } from "../lib/platform/time.ts";
import { Ending } from "./_ending.ts";
import { listingOf } from "./_listing.ts";
import { costOf, tokensOf } from "./_spend.ts";
import { Story } from "./_story.ts";
import { inert, inertJson } from "./_workflow.ts";
import { defineCommand } from "./command.ts";

export default defineCommand({
  args: ["RUN"],
  details: "RUN is a run id, a unique prefix of one, or latest.",
  example: "vernier show latest",
  flags: {
    follow: { help: "Keep showing it while it is driven. With --json, print entries as lines" },
    junit: { help: "Print its checks as JUnit XML" },
  },
  needs: [],
  async run({ args, flags: { follow, junit }, json, store: open }) {
    if (junit && (json || follow)) {
      throw usageError("--junit goes with neither --json nor --follow.");
    }
    const store = await open();
    const runId = await findRun(store, args[0]!);
    const meta = await readMeta(store, runId);
    if (follow) {
      const { followEntries, Follower } = await import("./views/follow.ts");
      if (json) return await followEntries(store, runId).then(() => ({}));
      using follower = new Follower();
      await printStory(store, runId, meta, (text) => follower.write(inert(text)), follower.read);
      return { exitCode: follower.exitCode };
    }
    // A journal can be far larger than memory, so it is printed as it is read.
    using printer = stdout.buffered();
    const [print, guard] = json
      ? [printJson, inertJson]
      : junit
      ? [printJunit, inert]
      : [printStory, inert];
    await print(store, runId, meta, (text) => printer.write(guard(text)));
    return {};
  },
});

type Printer = (
  store: Store,
  runId: string,
  meta: Entry<"meta">,
  print: (text: string) => void,
  reader?: typeof readJournal,
) => Promise<void>;

const printStory: Printer = async (store, runId, meta, print, reader) => {
  const [story, ending] = [new Story(stdout, meta.at), new Ending()];
  const repo = meta.settings?.repo;
  const place = repo
    ? `a clone of ${repo.url} at ${repo.ref}`
    : meta.workdir ?? "an unknown folder";
  const head = `Run ${runId} of ${meta.loopId} ${meta.loopVersion}, started ${meta.at} in ${place}`;
  print(`${oneLine(head, 1000)}\n\n`);
  const { tally, summary } = await read(store, runId, (entry) => {
    if (!entry) return;
    ending.add(entry);
    print(story.tell(entry));
  }, reader);
  if (totalTokens(summary.totals) || summary.totals.unknownTokens) {
    print(`\n${stepTable(summary)}\n`);
  }
  const standing = { ...summary, ...await listingOf(store, summary), decision: tally.pause };
  print(`\n${ending.text(standing, (await store.locate(runId)).dir, stdout)}\n`);
};

const printJson: Printer = async (store, runId, meta, print) => {
  const [events, ending] = [[] as string[], new Ending()];
  let [separator, skipped] = ["", 0];
  print('{\n  "entries": [');
  const { tally, summary, damage } = await read(store, runId, (entry, text) => {
    print(`${separator}\n    ${text.trim()}`);
    separator = ",";
    if (!entry) return void skipped++;
    events.push(JSON.stringify(eventOf(entry, meta.at)));
    ending.add(entry);
  });
  const { loopId, loopVersion, status, startedAt, wallMs, iterations, stepsRun, steps, totals } =
    summary;
  const listing = await listingOf(store, summary);
  const rest = {
    ...listing,
    workdir: meta.settings?.repo ? null : meta.workdir ?? null,
    repo: meta.settings?.repo,
    journal: (await store.locate(runId)).journal,
    decision: tally.pause ?? null,
    output: ending.output ?? null,
    totals,
    damage,
    next: ending.next({ ...summary, ...listing, decision: tally.pause }),
    timeline: {
      runId,
      loopId,
      loopVersion,
      status,
      startedAt,
      wallMs,
      iterations,
      stepsRun,
      steps,
      totals,
      skipped,
    },
  };
  print(`\n  ],${JSON.stringify(rest, null, 2).slice(1, -"\n  }\n}".length)},\n    "events": [`);
  events.forEach((event, index) => print(`${index > 0 ? "," : ""}\n      ${event}`));
  print("\n    ]\n  }\n}\n");
};

const printJunit: Printer = async (store, runId, _meta, print) => {
  const timeline = new Timeline();
  const { summary } = await read(store, runId, (entry) => entry && timeline.add(entry));
  print((await import("./views/junit.ts")).junit(timeline, summary));
};

async function read(
  store: Store,
  runId: string,
  visit: JournalVisitor,
  reader = readJournal,
): Promise<{ tally: Tally; summary: RunSummary; damage: readonly string[] }> {
  const tally = new Tally();
  const { damage, tornBytes } = await reader(store, runId, (entry, text, line) => {
    if (entry) tally.add(entry);
    visit(entry, text, line);
  });
  for (const line of damage.slice(0, 10)) stderr.line(oneLine(`warning: ${line}`, 1000));
  if (tornBytes > 0) stderr.line("note: the journal's last line is unfinished, and is left out.");
  return { tally, summary: tally.summary(runId)!, damage };
}

function stepTable({ steps }: RunSummary): string {
  const rows = steps.map((step) => [
    oneLine(step.stepId),
    String(step.executions),
    formatDuration(step.durationMs),
    tokensOf(step),
    costOf(step),
  ]);
  return table([["STEP", "RUNS", "TIME", "TOKENS", "COST"], ...rows], [1, 2, 3, 4]);
}
