/** `usage` against ccusage, and `subagents` against a script that parses every line once. */

import { TOKEN_COUNTERS } from "../../lib/ledger/usage.ts";
import { exists, namesIn, removeIfPresent } from "../../lib/platform/fs.ts";
import { join } from "../../lib/platform/path.ts";
import { sleep } from "../../lib/platform/time.ts";
import { PROJECT } from "../build/bundle.ts";
import {
  type Bench,
  beside,
  faster,
  type Figure,
  type Invocation,
  underMegabytes,
} from "./harness.ts";
import { writeClaudeHome, writePiSessions } from "./usage_corpus.ts";

const CCUSAGE_VERSION = "20.0.24";
const MOST_MEGABYTES = 200;

const SHAPES = [
  { name: "10 MB in 20 files", bytes: 1e7, files: 20, rounds: 9 },
  { name: "10 MB in one file", bytes: 1e7, files: 1, rounds: 9 },
  { name: "1 GB in 2,000 files", bytes: 1e9, files: 2000, rounds: 5 },
  { name: "1 GB in one file", bytes: 1e9, files: 1, rounds: 5 },
];

type Shape = typeof SHAPES[number];

const PARSE_EVERY_LINE = `
  const buffer = new Uint8Array(2 ** 16);
  let lines = 0;
  for (const { name } of Deno.readDirSync(Deno.args[0])) {
    const [file, decoder] = [Deno.openSync(Deno.args[0] + "/" + name), new TextDecoder()];
    for (let rest = "", count; (count = file.readSync(buffer)) !== null;) {
      const parts = (rest + decoder.decode(buffer.subarray(0, count), { stream: true })).split("\\n");
      rest = parts.pop();
      for (const line of parts) if (JSON.parse(line)) lines++;
    }
    file.close();
  }
  console.log(lines);`;

export default async function* (bench: Bench): AsyncIterable<Figure> {
  const ccusage = await installCcusage();
  for (const shape of SHAPES) {
    yield* usageFigures(bench, shape, ccusage);
    removeIfPresent(bench.folder("corpus"));
    yield* subagentFigures(bench, shape);
    removeIfPresent(bench.folder("corpus"));
  }
  yield* longLines(bench);
}

/** A pasted image or a huge tool result is one line. */
async function* longLines(bench: Bench): AsyncIterable<Figure> {
  const env = { HOME: bench.folder("corpus") };
  const project = `${env.HOME}/.claude/projects/-home-dev-app0`;
  const content = "a line of output ✓\n".repeat(16e6 / 22);
  const line = `${JSON.stringify({ message: { role: "user", content }, type: "user" })}\n`;
  const usage = bench.vernier(["usage", "--no-cache"], { env });
  writeClaudeHome(env.HOME, 1e9, 1);
  Deno.writeTextFileSync(`${project}/${namesIn(project)[0]}`, line, { append: true });
  const one = await bench.peakMegabytes(usage);
  yield underMegabytes("usage, memory, 1 GB with a line of 16 MB", one, MOST_MEGABYTES);

  removeIfPresent(`${project}/${namesIn(project)[0]}`);
  for (let n = 0; n < 6; n++) Deno.writeTextFileSync(`${project}/${n}.jsonl`, line.repeat(10));
  const all = await bench.peakMegabytes(usage);
  yield underMegabytes("usage, memory, 1 GB in lines of 16 MB", all, MOST_MEGABYTES);
}

async function* usageFigures(bench: Bench, shape: Shape, ccusage: string): AsyncIterable<Figure> {
  const env = { HOME: bench.folder("corpus") };
  writeClaudeHome(env.HOME, shape.bytes, shape.files);
  const peer: Invocation = { argv: [ccusage, "claude", "daily", "--offline", "--json"], env };
  const fresh = bench.vernier(["usage", "--no-cache", "--json"], { env });
  const cached = bench.vernier(["usage", "--json"], { env });

  // A file that was changed in the last second is not yet trusted by its times alone.
  await sleep(1200);
  const theirs = JSON.parse(await bench.output(peer)).totals;
  theirs.cacheWriteTokens = theirs.cacheCreationTokens;
  for (const invocation of [fresh, cached, cached]) {
    const ours = JSON.parse(await bench.output(invocation)).totals;
    const differing = TOKEN_COUNTERS.find((counter) => ours[counter] !== theirs[counter]);
    if (differing) throw new Error(`${shape.name}: ${differing} differs from ccusage's`);
  }

  const [peerMs, freshMs, cachedMs, emptyMs] = await bench.time(
    shape.rounds,
    peer,
    fresh,
    cached,
    bench.script(""),
  );
  const ceiling = peerMs / emptyMs;
  yield belowCeiling(
    ceiling,
    faster(`usage, no cache, ${shape.name}`, freshMs, peerMs, 1.5, "ccusage"),
  );
  yield belowCeiling(
    ceiling,
    faster(`usage, cached, ${shape.name}`, cachedMs, peerMs, 8, "ccusage"),
  );
  if (shape.bytes < 1e9) return;
  const prepare = (): void => removeIfPresent(join(env.HOME, ".cache/vernier/usage"));
  const megabytes = await bench.peakMegabytes({ ...cached, prepare });
  yield underMegabytes(`usage, memory, ${shape.name}`, megabytes, MOST_MEGABYTES);
}

async function* subagentFigures(bench: Bench, shape: Shape): AsyncIterable<Figure> {
  writePiSessions(bench.folder("corpus"), shape.bytes, shape.files);
  const sessions = bench.folder("corpus/sessions/--home-dev-app--");
  const ours = bench.vernier(["subagents", "--sessions", sessions, "--json"]);
  const [peerMs, ms, emptyMs] = await bench.time(
    shape.rounds,
    bench.script(PARSE_EVERY_LINE, sessions),
    ours,
    bench.script(""),
  );
  const figure = faster(`subagents, ${shape.name}`, ms, peerMs, 2.5, "parsing every line");
  yield belowCeiling(peerMs / emptyMs, figure);
  if (shape.bytes < 1e9) return;
  const megabytes = await bench.peakMegabytes(ours);
  yield underMegabytes(`subagents, memory, ${shape.name}`, megabytes, MOST_MEGABYTES);
}

/** No program that Deno runs can do better than one that does nothing. */
function belowCeiling(ceiling: number, figure: Figure): Figure {
  return beside(`an empty script ${ceiling.toFixed(2)}x`, figure);
}

/** Answers the path of ccusage's native executable. */
async function installCcusage(): Promise<string> {
  const name = `@ccusage/ccusage-${Deno.build.os}-${
    Deno.build.arch === "x86_64" ? "x64" : "arm64"
  }`;
  const folder = join(PROJECT, `.cache/ccusage-${CCUSAGE_VERSION}`);
  const executable = join(folder, "node_modules", name, "bin/ccusage");
  if (!exists(executable)) {
    const args = ["install", "--no-save", "--prefix", folder, `${name}@${CCUSAGE_VERSION}`];
    const { success } = await new Deno.Command("npm", { args, stderr: "inherit" }).output();
    if (!success) throw new Error(`npm could not install ${name}`);
    Deno.chmodSync(executable, 0o755);
  }
  return executable;
}
