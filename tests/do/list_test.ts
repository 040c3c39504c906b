import * as fc from "fast-check";
import { parseList } from "../../lib/do/list.ts";
import { assert, assertHas } from "../support/assert.ts";
import { Project } from "../support/project.ts";

const AB = ["fix a", "fix b"];

const LISTS = {
  "bullets of each kind": ["- fix a\n* fix b\n", AB],
  "numbers": ["1. fix a\n2) fix b", AB],
  "boxes": ["- [ ] fix a\n- [x] old\n- [X] older\n- [ ] fix b\n", AB, 2],
  "boxes as they get typed": ["-[ ] fix a\n- [] fix b\n-[x] old\n", AB, 1],
  "boxes with no bullet": ["[ ] fix a\n[x] old\n☐ fix b\n✅ older\n", AB, 2],
  "boxes far apart": ["- [ ] fix a\n\n- [x] old\n\n- [ ] fix b\n", AB, 1],
  "a word processor's bullets": ["•\tfix a\n• fix b\n", AB],
  "no-break spaces and colour codes": ["-\u00a0[\u00a0]\u00a0fix a\n\x1b[32m- fix b\x1b[0m\n", AB],
  "a title, an introduction and a comment": [
    "# To do\n\nFor tonight:\n\n- fix a\n<!-- - not yet -->\n- fix b\n\nThanks.\n",
    AB,
  ],
  "an indented list": ["    - fix a\n    - fix b\n", AB],
  "an indented list after a colon": ["To do:\n  - fix a\n  - fix b\n", AB],
  "a list set in with tabs": ["To do:\n\n\t- fix a\n\t- fix b\n", AB],
  "struck-out and finished items": ["- fix a\n- ~~old~~\n- fix b\n\n## Done\n- older\n", AB, 2],
  "an empty bullet": ["- fix a\n-\n- [ ]\n- fix b\n", AB],
  "a link that looks like a box": ["- [x](http://a) is slow\n", ["[x](http://a) is slow"]],
  "nested detail and code": [
    "- [ ] fix a\n  - [ ] one\n  - [x] two\n\n  ```\n  - code\n  ```\n- fix b\n  wrapped\n",
    ["fix a\n- [ ] one\n- [x] two\n\n```\n- code\n```", "fix b\nwrapped"],
  ],
  "an empty box under a ticked one": [
    "- [x] api\n  - [x] old\n  - note\n  - [ ] fix a\n- [ ] fix b\n",
    ["fix a\n\nListed under: api", "fix b"],
    1,
  ],
  "headings that tell items apart": [
    "# To do\n## Remove\n- a.js\n## Rename\n- b.js\n",
    ["a.js\n\nListed under: Remove", "b.js\n\nListed under: Rename"],
  ],
  "headings as the items": [
    "# Plan\n## fix a\nIt fails\non Mondays.\n\n## fix b\n",
    ["fix a\nIt fails\non Mondays.", "fix b"],
  ],
  "plain lines": ["# To do\n\nfix a  \n\n\nfix b\n", AB],
  "plain lines with detail": [
    "fix a\n  see a.js\nfix b\n  - one\n  - two\nfix c\n",
    ["fix a\n  see a.js", "fix b\n  - one\n  - two", "fix c"],
  ],
  "plain lines above a rule": ["fix a\nfix b\n---\nfix c\n", [...AB, "fix c"]],
  "plain lines that look like a link, a quote or a tag": [
    "[bug]: a\n[bug]: b\n> c\n\n<div> is wide\nfix d\n\n<!-- not yet -->\n",
    ["[bug]: a", "[bug]: b", "> c", "<div> is wide", "fix d"],
  ],
  "any script, and markup": ["- 修复 <b> & `a_b`\n- أصلح *x*\n", ["修复 <b> & `a_b`", "أصلح *x*"]],
};

for (const [name, [text, items, done = 0]] of Object.entries(LISTS)) {
  Deno.test(`a list is read with ${name}`, () => {
    assertHas(parseList(text), { items, done });
    assertHas(parseList(text.replaceAll("\n", "\r\n")), { items, done });
  });
}

Deno.test("text outside a list is counted, so that it is not lost in silence", () => {
  assert.equal(parseList("fix a\nfix b\n\n- fix c\n").strayLines, 2);
  assert.equal(parseList("fix a\nfix b\n").strayLines, 0);
  assert.equal(parseList("> fix a\n\n| b |\n| - |\n| c |\n\n- fix d\n").strayLines, 4);
});

Deno.test("every open entry of a list becomes one item, in order", async () => {
  const entry = fc.record({
    marker: fc.constantFrom("- ", "* ", "+ ", "1. ", "• "),
    box: fc.constantFrom("", "[ ] ", "[x] "),
    gap: fc.constantFrom("\n", "\n\n", " \r\n"),
  });
  const property = fc.property(fc.array(entry, { minLength: 1 }), (entries) => {
    const text = entries.map(({ marker, box, gap }, n) => `${marker}${box}task ${n}${gap}`).join(
      "",
    );
    const open = entries.flatMap(({ box }, n) => box === "[x] " ? [] : `task ${n}`);
    assert.deepEqual(parseList(text).items, open);
  });
  await fc.assert(property, { seed: 7 });
});

Deno.test("a list's BOM is dropped, and an empty or huge list is refused", async () => {
  await using project = new Project({
    "bom.md": "\ufeff- fix a\r\n- fix b\r\n",
    "empty.md": "# To do\n",
    "deep.md": ">".repeat(100_000),
    "huge.md": "- a\n".repeat(60_000),
  });
  const read = (file, code) => project.json(["do", "--each", file, "--dry-run"], code);
  assert.deepEqual((await read("bom.md")).input.properties.items.default, AB);
  assert.match((await read("empty.md", 2)).error, /empty.md holds no item/);
  assert.match((await read("deep.md", 2)).error, /nested too deeply/);
  assert.match((await read("huge.md", 2)).error, /over the limit/);
});
