/** The reader of git's config, held against git itself. */

import * as fc from "fast-check";
import { harmlessText, readConfig } from "../../lib/effects/git_config.ts";
import { assert } from "../support/assert.ts";
import { Project } from "../support/project.ts";

const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
const quoted = textOf("a", "B", " ", "#", ";", "]", "é", "\\\\", '\\"', "\\t").map((text) =>
  `"${text}"`
);
const header = fc.oneof(
  fc.constantFrom("[core]", "[User]", "[Alias.Old]"),
  quoted.map((name) => `[Remote ${name}]`),
);
const piece = fc.oneof(quoted, textOf("a", "=", " ", "[x]", "日", "\u00a0", "\\n", "\\\n", "\\\\"));
const setting = fc.tuple(
  fc.constantFrom("name", "\tPager", " a-1"),
  fc.option(fc.array(piece, { maxLength: 3 }), { nil: undefined }),
  fc.constantFrom("", " # a = b", ';"'),
).map(([name, pieces, comment]) => pieces ? `${name} =${pieces.join("")}${comment}` : name);
const line = fc.oneof(setting, header, fc.tuple(header, setting).map((two) => two.join(" ")));
const config = fc.tuple(
  fc.constantFrom("", "\ufeff", "# [a]\n\n"),
  fc.array(line, { maxLength: 8 }),
  fc.constantFrom("\n", "\r\n"),
).map(([start, lines, end]) => `${start}[core]\n${lines.join("\n")}\n`.replaceAll("\n", end));

function asGitReads(project, text) {
  project.write({ config: text });
  return project.sh("git config --file config --list -z").split("\0").slice(0, -1)
    .map((record) => record.includes("\n") ? record : `${record}\ntrue`);
}

Deno.test("a config is read as git reads it, and its harmless copy keeps each value", async () => {
  await using project = new Project();
  const property = fc.property(config, (text) => {
    const expected = asGitReads(project, text);
    const settings = readConfig(project.path("config"));
    assert.deepEqual(settings.map(({ key, value }) => `${key}\n${value}`), expected);
    assert.deepEqual(
      asGitReads(project, harmlessText(settings)),
      expected.filter((record) => /^(core|user)\./.test(record)),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

Deno.test("a setting after a huge value is still read", async () => {
  await using project = new Project({
    config: `[a]\nb = "${"x".repeat(2e7)}" ${"y".repeat(2e7)}\n[alias]\nc = d\n`,
  });
  assert.equal(readConfig(project.path("config")).at(-1).key, "alias.c");
});
