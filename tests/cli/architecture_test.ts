import { assert } from "../support/assert.ts";
import { CHECKOUT } from "../support/project.ts";
import { filesUnder } from "../../scripts/build/bundle.ts";

/** A folder imports only from itself and from the rows below its own. */
const LAYERS = [
  "main.ts",
  "commands mod.ts",
  "templates outcomes upkeep",
  "do pilot queue handoff usage subagents",
  "engine",
  "untrusted",
  "loop budget sandbox skills memory worktree",
  "agents effects stores",
  "transcripts postgres",
  "ledger",
  "lease",
  "platform",
].map((row) => row.split(" "));

const SOURCES = [
  `${CHECKOUT}/main.ts`,
  ...filesUnder(`${CHECKOUT}/lib`),
  ...filesUnder(`${CHECKOUT}/commands`),
]
  .filter((path) => path.endsWith(".ts"));

const shortName = (path) => path.slice(CHECKOUT.length + 1);
const areaOf = (path) => shortName(path).replace(/^lib\//, "").split("/")[0];

function importsOf(path) {
  const found = Deno.readTextFileSync(path).matchAll(
    /^(?:import|export)( type)?[^;"(]*"(\.[^"]+\.ts)"|import\("(\.[^"]+\.ts)"\)/gm,
  );
  return Array.from(found, ([, isType, fixed, lazy]) => ({
    target: decodeURIComponent(new URL(fixed ?? lazy, `file://${path}`).pathname),
    loadsAtOnce: !isType && !lazy,
  }));
}

Deno.test("imports run one way", () => {
  const layerOf = (path) => LAYERS.findIndex((row) => row.includes(areaOf(path)));
  assert.deepEqual(SOURCES.filter((path) => layerOf(path) < 0).map(shortName), []);
  const upward = SOURCES.flatMap((path) =>
    importsOf(path).filter(({ target }) =>
      areaOf(target) !== areaOf(path) && layerOf(target) <= layerOf(path)
    )
      .map(({ target }) => `${shortName(path)} -> ${shortName(target)}`)
  );
  assert.deepEqual(upward, []);
});

Deno.test("no file is loaded in a circle", () => {
  const clear = new Set();
  const visit = (path, trail) => {
    assert.ok(!trail.includes(path), [...trail, path].map(shortName).join(" -> "));
    if (clear.has(path)) return;
    for (const { target, loadsAtOnce } of importsOf(path)) {
      if (loadsAtOnce) visit(target, [...trail, path]);
    }
    clear.add(path);
  };
  for (const path of SOURCES) visit(path, []);
});

Deno.test("one file starts processes, one reads the environment, and one writes to the terminal", () => {
  const users = (pattern) =>
    SOURCES.filter((path) => pattern.test(Deno.readTextFileSync(path).replace(/^ \*.*/gm, ""))).map(
      shortName,
    );
  assert.deepEqual(users(/Deno\.Command\b|node:child_process/), ["lib/platform/process.ts"]);
  assert.deepEqual(users(/Deno\.env\b|process\.env\b/), ["lib/platform/env.ts"]);
  assert.deepEqual(users(/Deno\.std(out|err)\b|\bconsole\./), ["lib/platform/terminal.ts"]);
});
