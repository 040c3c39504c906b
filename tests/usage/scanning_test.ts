/** The quick ways through a transcript, against parsing every line. */

import * as fc from "fast-check";
import { mergeCall } from "../../lib/transcripts/call.ts";
import { expectBytes } from "../../lib/transcripts/chunk.ts";
import { follow } from "../../lib/transcripts/follow.ts";
import { READERS } from "../../lib/transcripts/readers.ts";
import { scanFile } from "../../lib/transcripts/scan.ts";
import { holding } from "../../lib/transcripts/sieve.ts";
import { assert } from "../support/assert.ts";
import { at, costState, jsonl, piMessage } from "./lines.ts";

const SEEDED = { seed: 20260124, numRuns: 200 };

/** Text that looks like the very things that a sieve looks for. */
const said = fc.array(
  fc.constantFrom(
    '"message":{"role":"user"',
    '],"stop_reason":"end_turn","usage":{"input_tokens":1,',
    '"id":"msg',
    "_tokens Tokens",
    "[{",
    "日本語\n",
  ),
  { maxLength: 3 },
).map((parts) => parts.join(""));
const LOOKALIKE = { list: [], stop_reason: null, usage: { input_tokens: 7 } };
const count = fc.integer({ min: 0, max: 2 });
const time = fc.nat(50).map(at);

function inAnyOrder(objects) {
  return fc.tuple(objects, fc.nat(9), fc.boolean()).map(([object, turn, isUsual]) => {
    const fields = Object.entries(object);
    const cut = isUsual ? 0 : turn % fields.length;
    return Object.fromEntries([...fields.slice(cut), ...fields.slice(0, cut)]);
  });
}

const claudeMessage = fc.tuple(count, said, count, count, fc.constantFrom(null, "end_turn"))
  .map(([id, text, input, output, stop]) => ({
    id: `msg_${id}`,
    role: "assistant",
    model: "sonnet",
    content: [{ type: "tool_use", input: { text, ...text.length % 4 === 1 && LOOKALIKE } }],
    stop_reason: stop,
    usage: {
      input_tokens: input,
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: 0,
      output_tokens: output,
    },
  }));

const ENTRIES = {
  // The blocks of one response differ in their times, which tell nothing new.
  claude: fc.oneof(
    inAnyOrder(inAnyOrder(claudeMessage).map((message) => ({ message, type: "assistant" }))),
    inAnyOrder(said.map((content) => ({ message: { role: "user", content }, type: "user" }))),
    count.map((tokens) => costState(tokens, 0.5)),
  ),
  pi: fc.tuple(said, time, count, fc.constantFrom("assistant", "user", "toolResult"))
    .map(([content, time, input, role]) =>
      piMessage(time, time, { role, content, ...role !== "user" && { usage: { input } } })
    ),
  codex: fc.tuple(said, time, count, fc.nat(3)).map(([text, timestamp, input_tokens, kind]) => ({
    timestamp,
    ...[
      { type: "turn_context", payload: { model: `model ${input_tokens}`, text } },
      { type: "token_usage_record", payload: { usage: { input_tokens } } },
      { payload: { type: "token_count", info: { total_token_usage: { input_tokens } } } },
      { type: "response_item", payload: { text } },
    ][kind],
  })),
};

async function forAllFiles(texts, check, options = SEEDED) {
  const path = Deno.makeTempFileSync({ prefix: "vernier-test-", suffix: ".jsonl" });
  try {
    await fc.assert(
      fc.property(texts, (text) => {
        Deno.writeTextFileSync(path, text);
        check(path, text);
      }),
      options,
    );
  } finally {
    Deno.removeSync(path);
  }
}

for (const [agent, entry] of Object.entries(ENTRIES)) {
  Deno.test(`${agent}'s sieve passes over no line that adds a count`, async () => {
    const callsIn = (path, sieve) => {
      const calls = new Map();
      follow({ ...READERS[agent], sieve }, path, { emit: (call) => mergeCall(calls, call) });
      return calls;
    };
    await forAllFiles(
      fc.array(entry, { maxLength: 30, size: "max" }).map((entries) => jsonl(entries)),
      (path) => {
        assert.deepEqual(callsIn(path, READERS[agent].sieve), callsIn(path, () => () => true));
      },
    );
  });
}

Deno.test("a scan finds the same entries wherever its reads end, in either way of decoding", async () => {
  const line = fc.tuple(
    fc.constantFrom("wanted", "other"),
    fc.constantFrom("a", "é", "🚀"),
    fc.oneof(fc.nat(20), fc.nat(60_000), fc.constant(300_000)),
    fc.constantFrom("\n", "\r\n", "\n\n"),
  ).map(([kind, character, size, end]) =>
    JSON.stringify({ kind, text: character.repeat(size) }) + end
  );
  const texts = fc.tuple(fc.array(line, { maxLength: 8 }), fc.boolean())
    .map(([lines, isEnded]) => isEnded ? lines.join("") : lines.join("").trimEnd());
  for (const bytes of [0, 1e9]) {
    expectBytes(bytes);
    await forAllFiles(texts, (path, text) => {
      const found = [];
      const end = scanFile(path, {
        sieve: holding("wanted"),
        visit: (one) => void found.push(one),
      });
      const all = text.split("\n").filter((line) => line.trim()).map((line) => JSON.parse(line));
      assert.deepEqual(found, all.filter(({ kind }) => kind === "wanted"));
      assert.deepEqual(end, { offset: Deno.statSync(path).size, damaged: 0, torn: false });
    }, { ...SEEDED, numRuns: 15 });
  }
});
