/** The text that budgets read: amounts, and records with their blocks and sections. */

import * as fc from "fast-check";
import { parseTokens, parseUsd } from "../../lib/budget/amounts.ts";
import { blocksIn, withBlock, withoutBlocks } from "../../lib/budget/record.ts";
import { emptyState, fromSnapshot } from "../../lib/budget/state.ts";
import { sectionOf } from "../../lib/handoff/sections.ts";
import { assert } from "../support/assert.ts";

const SEEDED = { seed: 11, numRuns: 300 };
const anyText = fc.string({ unit: "binary" });
const notes = fc.array(
  fc.oneof(anyText, fc.constantFrom("```", "```sh", "run=x", "# A", "$&", "", "---")),
).map((lines) => `Notes.\n${lines.join("\n")}\n`);

Deno.test("an amount reads as its value however it is written, or is refused by name", async () => {
  const property = fc.property(fc.nat(1e9), anyText, (amount, junk) => {
    for (const text of [`${amount}`, `${amount / 1e3}k`, `${(amount / 1e6).toFixed(6)}M`]) {
      assert.equal(parseTokens("cap", text), amount);
    }
    assert.equal(parseUsd("cap", `$${(amount / 100).toFixed(2)}`), amount / 100);
    for (const parse of [parseTokens, parseUsd]) {
      assert.throws(() => parse("cap", `${amount},${junk}`), /--cap takes/);
      assert.throws(() => parse("cap", `-${amount}`), /--cap takes/);
    }
  });
  await fc.assert(property, SEEDED);
});

Deno.test("a block gives its state back from among any notes, which stay as they were", async () => {
  const property = fc.property(notes, notes, anyText, fc.boolean(), (above, below, note, crlf) => {
    const saved = (text) => crlf ? text.replace(/(?<!\r)\n/g, "\r\n") : text;
    const state = { ...emptyState("b"), revision: 2, notes: new Map([[0, note]]) };
    const old = saved(withBlock(above, emptyState("b"), note) + below);
    const text = withBlock(old, state, note);
    const [block, ...more] = blocksIn(saved(text));
    assert.deepEqual([fromSnapshot(block.snapshot()), more], [state, []]);
    assert.equal(withoutBlocks(text), saved(`${above}\n${below}`));
  });
  await fc.assert(property, SEEDED);
});

Deno.test("a block that has lost its last fence takes no notes with it", () => {
  const state = emptyState("b");
  const [block, below] = [withBlock("", state, "x"), "\nKeep this.\n\n```\ncode\n```\n"];
  assert.equal(withBlock(block.replace(/```\n$/, "") + below, state, "x"), block + below);
});

Deno.test("a stray line in a block leaves no half of it among the notes", () => {
  const state = emptyState("b");
  const [block, below] = [withBlock("", state, "x"), "\n## Decisions\n\n```\ncode\n```\n"];
  const lines = block.split("\n");
  for (let place = 1; place < lines.length - 1; place++) {
    const edited = lines.toSpliced(place, 0, "# my remark").join("\n");
    assert.equal(withBlock(edited + below, state, "x"), block + below, edited);
  }
});

Deno.test("a section is found under each way of writing its heading", async () => {
  const body = fc.subarray(["Keep x.", "### Why\n理由", "```sh\n# comment\n```", "- a\n- b"]);
  const style = fc.constantFrom(
    (title) => `## ${title}`,
    (title) => `  ##  ${title.toUpperCase()} ##`,
    (title) => `## **${title}:**`,
    (title) => `${title}\n-----`,
  );
  const property = fc.property(body, style, fc.constantFrom("\n", "\r\n"), (parts, head, end) => {
    const text = [`\uFEFF${head("Decisions")}`, ...parts, head("Checks"), "Other."].join("\n\n");
    assert.equal(sectionOf(text.replaceAll("\n", end), "Decisions"), parts.join("\n\n"));
    assert.equal(sectionOf(text, "Reviews"), undefined);
  });
  await fc.assert(property, SEEDED);
  assert.equal(sectionOf("## Decisions\nA\n---\nB\n## Next", "Decisions"), "A\n---\nB");
});
