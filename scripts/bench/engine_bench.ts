/** Start-up, steps, long journals, large ledgers and memory. */

import { defineLoop, openStore, runLoop } from "../../lib/mod.ts";
import { join } from "../../lib/platform/path.ts";
import {
  type Bench,
  beside,
  type Figure,
  type Invocation,
  underMegabytes,
  within,
} from "./harness.ts";

const EMPTY = "an empty Deno script";

export default async function* (bench: Bench): AsyncIterable<Figure> {
  yield* startUp(bench);
  yield* furtherSteps(bench);
  yield* longJournals(bench);
  yield* manyRuns(bench);
  yield* memory(bench);
}

/** Runs a loop in a folder of its own. */
function running(bench: Bench, name: string, loop: object, exitCode = 0): Invocation {
  const cwd = bench.folder(name);
  Deno.writeTextFileSync(join(cwd, "loop.json"), JSON.stringify({ id: name, ...loop }));
  return bench.vernier(["run", "loop.json", "--json"], { cwd, exitCode });
}

function setSteps(count: number): { id: string; set: Record<string, string> }[] {
  return Array.from(
    { length: count },
    (_, n) => ({ id: `s${n}`, set: { [`v${n}`]: "{{ iteration }}" } }),
  );
}

async function* startUp(bench: Bench): AsyncIterable<Figure> {
  const run = running(bench, "one", { steps: setSteps(1) });
  const list = bench.vernier(["runs", "--json"], { cwd: bench.folder("none") });
  const [floor, listed, ran] = await bench.time(20, bench.script(""), list, run);
  yield within("`runs --json`, empty root", listed, floor, 2.5, EMPTY);
  yield within("`run` of one `set` step", ran, floor, 6, EMPTY);
}

async function* furtherSteps(bench: Bench): AsyncIterable<Figure> {
  const count = 2000;
  const appends = (times: number): Invocation =>
    bench.script(
      `const file = Deno.openSync("appends", { create: true, write: true, truncate: true });
      const line = new TextEncoder().encode("x".repeat(300) + "\\n");
      for (let n = 0; n < ${times}; n++) { file.writeSync(line); file.syncDataSync(); }`,
    );
  const [one, many, first, all] = await bench.time(
    5,
    running(bench, "one", { steps: setSteps(1) }),
    running(bench, "many", { steps: setSteps(count + 1) }),
    appends(1),
    appends(count + 1),
  );
  const append = (all - first) / count;
  yield within(
    "each further `set` step, durably recorded",
    (many - one) / count,
    append,
    3,
    "one synced append",
  );

  const workdir = bench.folder("library");
  await using store = await openStore(join(workdir, ".vernier"));
  const loop = await defineLoop({ id: "library", steps: setSteps(count) });
  let least = Infinity;
  for (let round = 0; round < 3; round++) {
    const began = performance.now();
    await runLoop(store, loop, { workdir });
    least = Math.min(least, performance.now() - began);
  }
  yield within("the same through the library", least / count, append, 3, "one synced append");
}

async function* longJournals(bench: Bench): AsyncIterable<Figure> {
  const times: (readonly [number, number])[] = [];
  let last: Invocation | undefined;
  for (const entries of [10_000, 100_000]) {
    const until = { when: "false", maxIterations: entries / 4 };
    const run = running(bench, `long-${entries}`, { steps: setSteps(1), until }, 1);
    await bench.output(run, "null");
    const { cwd } = run;
    last = bench.vernier(["show", "latest", "--json"], { cwd });
    times.push(
      await bench.time(3, bench.vernier(["resume", "latest"], { cwd, exitCode: 1 }), last),
    );
  }
  for (const [index, command] of ["resume", "show --json"].entries()) {
    yield within(
      `\`${command}\`, 100,000 entries`,
      times[1]![index]!,
      times[0]![index]!,
      10,
      "10,000 entries",
    );
  }
  yield underMegabytes("`show --json`, 100,000 entries", await bench.peakMegabytes(last!), 200);
}

async function* manyRuns(bench: Bench): AsyncIterable<Figure> {
  const contract = [{ id: "ok", when: "iteration > 0" }];
  const steps = ["plan", "write", "check", "report"].map((id) => ({
    id,
    run: ["echo", id],
    contract,
  }));
  const run = running(bench, "many-runs", { steps });
  const { journal, runId } = JSON.parse(await bench.output(run));
  const text = Deno.readTextFileSync(journal);
  const root = bench.folder("large-root");
  for (let n = 0; n < 10_000; n++) {
    const id = `many-runs-${n}`;
    Deno.writeTextFileSync(
      join(bench.folder(`large-root/runs/${id}`), "journal.jsonl"),
      text.replaceAll(runId, id),
    );
  }
  const parseAll = bench.script(
    `for (const { name } of Deno.readDirSync(Deno.args[0])) {
      for (const line of Deno.readTextFileSync(Deno.args[0] + "/" + name + "/journal.jsonl").split("\\n")) if (line) JSON.parse(line);
    }`,
    join(root, "runs"),
  );
  const env = { VERNIER_HOME: root };
  const [floor, scoped, stats, runs] = await bench.time(
    5,
    parseAll,
    // Without every permission, Deno resolves each path that it opens.
    { argv: parseAll.argv.map((word) => word === "-A" ? "--allow-read=/" : word) },
    bench.vernier(["stats", "--json"], { env }),
    bench.vernier(["runs", "--json"], { env }),
  );
  const size = `10,000 runs (${Math.round(text.length / 100)} MB)`;
  const aside = `the script, with the executable's permissions, ${(scoped / floor).toFixed(2)}x`;
  for (const [command, ms] of [["stats", stats], ["runs", runs]] as const) {
    const operation = `\`${command} --json\`, ${size}`;
    yield beside(aside, within(operation, ms, floor, 1, "a script that parses every line"));
  }
}

async function* memory(bench: Bench): AsyncIterable<Figure> {
  const flood = running(bench, "flood", {
    steps: [{ id: "a", run: ["sh", "-c", "yes a line of output | head -c 1000000000"] }],
  });
  const megabytes = await bench.peakMegabytes({
    ...flood,
    env: { SOME_API_KEY: "a-secret-to-look-for" },
  });
  yield underMegabytes("a step that prints 1 GB", megabytes, 150);
}
