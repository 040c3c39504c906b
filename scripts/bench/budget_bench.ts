/** `budget check` on a new ledger, on a long one, and on a huge transcript that has grown a little. */

import { writeAll } from "../../lib/platform/fs.ts";
import { join } from "../../lib/platform/path.ts";
import { repeatLastCheck } from "./commands/budgets.ts";
import { type Bench, type Figure, type Invocation, within } from "./harness.ts";

const ROUNDS = 15;
const EVENTS = 10_000;
const MEGABYTE = 2 ** 20;

export default async function* (bench: Bench): AsyncIterable<Figure> {
  const cases = [
    ["budget check", checkOf(bench, await start(bench, "--meter", "estimate"))],
    ["budget check, ledger of 10,000 events", await onLongLedger(bench)],
    ["budget check, 500 MB transcript grown by 1 MB", await onHugeTranscript(bench)],
  ] as const;
  for (const [operation, check] of cases) {
    const [ms, floor] = await bench.time(ROUNDS, check, bench.script(""));
    yield within(operation, ms, floor, 4, "an empty Deno script");
  }
}

async function start(bench: Bench, ...meter: string[]): Promise<string> {
  const args = ["budget", "start", "--token-cap", "999999M", ...meter, "--json"];
  return JSON.parse(await bench.output(bench.vernier(args))).runId;
}

function checkOf(bench: Bench, run: string, ...flags: string[]): Invocation {
  const step = ["--step", "work", "--next", "work", "--projected", "1k"];
  return bench.vernier(["budget", "check", "--run", run, ...step, ...flags]);
}

async function onLongLedger(bench: Bench): Promise<Invocation> {
  const run = await start(bench, "--meter", "estimate");
  const check = checkOf(bench, run);
  await bench.output(check);
  await bench.output(check);
  const path = join(bench.scratch, ".vernier/budgets", `${run}.jsonl`);
  const last = Deno.readTextFileSync(path).trimEnd().split("\n").at(-1)!;
  repeatLastCheck(path, Math.ceil(EVENTS / JSON.parse(last).events.length));
  return check;
}

async function onHugeTranscript(bench: Bench): Promise<Invocation> {
  const path = join(bench.folder("home/.claude/projects/work"), "session.jsonl");
  let turns = 0;
  const grow = (megabytes: number): void => {
    using file = Deno.openSync(path, { create: true, append: true });
    for (let size = 0; size < megabytes * MEGABYTE;) size += writeAll(file, turn(turns++));
    // Otherwise the check's own sync would have to wait for these pages.
    file.syncDataSync();
  };
  grow(500);
  const run = await start(bench, "--session", "session");
  return { ...checkOf(bench, run), prepare: () => grow(1) };
}

/** A response that calls a tool, and the tool's result. */
function turn(index: number): string {
  const timestamp = new Date(1.8e12 + index * 1000).toISOString();
  const usage = { input_tokens: 9, output_tokens: 120, cache_read_input_tokens: 40_000 };
  const content = [{ type: "text", text: "Reading the next file. ".repeat(30) }];
  const message = { id: `msg_${index}`, model: "model", stop_reason: "tool_use", content, usage };
  const result = { role: "user", content: "const line = read(file);\n".repeat(150) };
  return [{ type: "assistant", timestamp, message }, { type: "user", timestamp, message: result }]
    .map((entry) => `${JSON.stringify(entry)}\n`).join("");
}
