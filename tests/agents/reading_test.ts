/** The pure parts: errors, reset times, JSON in an answer, schemas, and events gone wrong. */

import * as fc from "fast-check";
import { strictSchema } from "../../lib/agents/cli/codex.ts";
import { classify } from "../../lib/agents/failure.ts";
import { lastObjectIn } from "../../lib/agents/json_answer.ts";
import { resetTimeIn } from "../../lib/agents/reset_time.ts";
import { totalTokens } from "../../lib/ledger/usage.ts";
import { DamagedEntry } from "../../lib/transcripts/reader.ts";
import { assert } from "../support/assert.ts";
import { recorded } from "./support.ts";

/** A Saturday. */
const NOW = Date.parse("2027-01-02T10:30:20Z");
const SEEDED = { seed: 7, numRuns: 300 };

Deno.test("a reset time is read from each way of saying it", () => {
  for (
    const [message, time, zone = "UTC"] of [
      ["You've hit your 5-hour limit · resets 10:30pm (Asia/Tokyo)", "2027-01-02T13:30Z"],
      ["5-hour limit reached ∙ resets 2am", "2027-01-03T02:00Z"],
      ["Your limit will reset at 12am (America/New_York).", "2027-01-03T05:00Z"],
      ["Weekly limit reached · resets Jul 5, 12pm (Europe/Berlin)", "2027-07-05T10:00Z"],
      ["Weekly limit reached · resets Jan 1 at 9am (UTC)", "2028-01-01T09:00Z"],
      ["You've hit your weekly limit · resets Mon 12:00am", "2027-01-04T00:00Z"],
      ["You've hit your weekly limit · resets Sat 9am", "2027-01-09T09:00Z"],
      ["Claude AI usage limit reached|1798896600", "2027-01-02T13:30Z"],
      ["or try again at 10:31 PM.", "2027-01-02T13:31Z", "Asia/Tokyo"],
      ["or try again at Jan 4th, 2027 9:04 PM.", "2027-01-04T21:04Z"],
      ["or try again at 14:05.", "2027-01-02T14:05Z"],
      ["or try again in 2 days 3 hours 4 minutes.", "2027-01-04T13:34:20Z"],
      ["Try again in ~180 min.", "2027-01-02T13:30:20Z"],
      ["Please try again in 1m30.5s.", "2027-01-02T10:31:50.500Z"],
      ["You will regain access on 2027-02-01 at 00:00 UTC.", "2027-02-01T00:00Z"],
      ['429 {"error":{"resets_at":1798896600}}', "2027-01-02T13:30Z"],
      // The seconds were left out, so this is within the minute, and not tomorrow.
      ["or try again at 10:30 AM.", "2027-01-02T10:31:20Z"],
    ]
  ) assert.equal(resetTimeIn(message, NOW, zone), Date.parse(time), message);
});

Deno.test("no reset time is made up", () => {
  for (
    const message of [
      "try again later",
      "try again 3 times",
      "try again in 1 month",
      "resets 3pm (Nowhere/Land)",
      "resets at 77:00",
    ]
  ) assert.equal(resetTimeIn(message, NOW, "UTC"), undefined, message);
});

Deno.test("an error is sorted by what can be done about it, and keeps its code", () => {
  for (
    const [message, kind, code] of [
      [
        '401 {"type":"error","error":{"type":"authentication_error"}}',
        "auth",
        "authentication_error",
      ],
      ["unexpected status 403 Forbidden", "auth", "403"],
      ["Not logged in · Please run /login", "auth", "auth"],
      ["Missing environment variable: `OPENAI_API_KEY`.", "auth", "auth"],
      ["400 API key not valid. Please pass a valid API key.", "auth", "400"],
      ["You’ve hit your usage limit. Try again later.", "quota", "quota"],
      ["Quota exceeded. Check your plan and billing details.", "quota", "quota"],
      ["400 Your credit balance is too low", "quota", "400"],
      ["429 Rate limit reached. Please try again in 20s.", "overload", "429"],
      ["429 Rate limit reached. Please try again in 2h.", "quota", "429"],
      ["API Error: 529 Overloaded", "overload", "529"],
      ["We're currently experiencing high demand", "overload", "overload"],
      ["Connection error.", "overload", "overload"],
      ["400 prompt is too long: 401529 tokens", "other", "400"],
      ["404 the model is unavailable", "other", "404"],
      ["write failed: Disk quota exceeded", "other", "error"],
    ]
  ) {
    const failure = classify({ message }, NOW, "UTC");
    assert.deepEqual([failure.kind, failure.code], [kind, code], message);
  }
});

Deno.test("a reset time that has passed is dropped, so that nothing retries without pause", () => {
  const failure = classify({ message: "usage limit reached|1700000000" }, NOW);
  assert.deepEqual([failure.kind, failure.resetAt], ["quota", undefined]);
});

Deno.test("any object is found at the end of prose, fenced or not, after a draft", async () => {
  const objects = fc.dictionary(fc.string(), fc.jsonValue(), { minKeys: 1 });
  const prose = fc.constantFrom(
    "",
    'Use {braces} and a " quote.\n',
    'Draft: {"a": 1}\n',
    'if (x) { "y\n',
  );
  await fc.assert(
    fc.property(objects, prose, fc.boolean(), (object, before, fenced) => {
      const json = JSON.stringify(object, null, fenced ? 2 : 0);
      const text = before + (fenced ? `\`\`\`json\n${json}\n\`\`\`\nDone {}.` : json);
      assert.deepEqual(lastObjectIn(text), JSON.parse(json));
    }),
    SEEDED,
  );
});

Deno.test("a malformed answer does not give way to a draft or to a part of itself", () => {
  assert.equal(lastObjectIn('Like {"ok": true}. Mine: {"ok": false,}'), undefined);
  assert.equal(lastObjectIn('{"ok": no, "inner": {"ok": true}}'), undefined);
  assert.equal(lastObjectIn('{"ok": false, "inner": {"ok": true}, "cut": "of'), undefined);
  assert.equal(lastObjectIn('{"a":'.repeat(200_000)), undefined);
});

Deno.test("a schema is made strict only where that keeps its meaning", () => {
  const object = (properties, required) => ({ type: "object", properties, required });
  const inner = object({ n: { type: "integer" } }, ["n"]);
  assert.deepEqual(strictSchema(object({ all: { type: "array", items: inner } }, ["all"])), {
    ...object({ all: { type: "array", items: { ...inner, additionalProperties: false } } }, [
      "all",
    ]),
    additionalProperties: false,
  });
  assert.equal(strictSchema(object({ n: { type: "integer" } }, [])), undefined);
  assert.equal(strictSchema(object({ any: { type: "object" } }, ["any"])), undefined);
  assert.equal(strictSchema(object({ any: { type: "array" } }, ["any"])), undefined);
});

for (
  const [file, streams] of Object.entries({
    claude: ["claude-code/subagent-background", "claude-code/rate-limit"],
    codex: ["codex/subagent", "codex/rate-limit"],
    pi: ["pi/success-tool", "pi/rate-limit"],
    opencode: ["opencode/subagent", "opencode/rate-limit"],
    cursor_agent: ["claude-code/success-tool"],
  })
) {
  Deno.test(`${file}'s reader survives a field of any other type`, async () => {
    const { adapter } = await import(`../../lib/agents/cli/${file}.ts`);
    const lines = streams.flatMap((name) => recorded(name).trim().split("\n"));
    const keys = fc.constantFrom(...new Set(lines.join().match(/(?<=")\w+(?=":)/g)));
    await fc.assert(
      fc.property(keys, fc.jsonValue({ maxDepth: 1 }), (key, other) => {
        const reader = adapter.reader({});
        for (const line of lines) {
          try {
            reader.read(JSON.parse(line, (name, value) => name === key ? other : value), NOW);
          } catch (error) {
            if (!(error instanceof DamagedEntry)) throw error;
          }
        }
        assert.ok(Number.isSafeInteger(totalTokens(reader.usage ?? {}) ?? 0));
        assert.equal(typeof (reader.answer ?? ""), "string");
      }),
      SEEDED,
    );
  });
}

Deno.test("a reset time within a day is read back from the clock of any zone", async () => {
  const zones = fc.constantFrom("UTC", "Asia/Kolkata", "Asia/Tokyo", "Pacific/Honolulu");
  const minutes = (most) => fc.integer({ min: 1, max: most }).map((count) => count * 60_000);
  await fc.assert(
    fc.property(minutes(600_000), minutes(23 * 60), zones, (since, wait, timeZone) => {
      const now = Date.UTC(2026, 0, 1) + since;
      const say = (options) =>
        new Date(now + wait).toLocaleString("en-US", {
          timeZone,
          hour: "numeric",
          minute: "2-digit",
          ...options,
        });
      const ways = [{}, { hourCycle: "h23" }, { weekday: "long" }, {
        month: "short",
        day: "numeric",
      }];
      for (const options of ways) {
        assert.equal(
          resetTimeIn(`Limit hit, resets ${say(options)} (${timeZone})`, now),
          now + wait,
        );
      }
    }),
    { seed: 20260124, numRuns: 100 },
  );
});
