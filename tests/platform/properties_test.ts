import * as fc from "fast-check";
import { parseFlags } from "../../lib/platform/args.ts";
import { VernierError } from "../../lib/platform/errors.ts";
import { joinRecords, splitRecords } from "../../lib/platform/git.ts";
import { matcher } from "../../lib/platform/glob.ts";
import { parseDocument } from "../../lib/platform/jsonc.ts";
import { concatBytes, LineSplitter } from "../../lib/platform/lines.ts";
import { resolve } from "../../lib/platform/path.ts";
import { Secrets } from "../../lib/platform/secrets.ts";
import { printable, shellLine } from "../../lib/platform/text.ts";
import { formatDuration, parseDuration } from "../../lib/platform/time.ts";
import { assert } from "../support/assert.ts";

const SEEDED = { seed: 1, numRuns: 500 };
const textOf = (...units) =>
  fc.string({ unit: fc.constantFrom(...units), maxLength: 60, size: "max" });
const cuts = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });

function feed(text, sizes, push) {
  const bytes = new TextEncoder().encode(text);
  for (let [at, n] = [0, 0]; at < bytes.length; at += sizes[n++ % sizes.length]) {
    push(bytes.subarray(at, at + sizes[n % sizes.length]));
  }
}

Deno.test("lines do not depend on where a stream is cut", async () => {
  await fc.assert(
    fc.property(textOf("a", "\n", "é", "🚀", "\r"), cuts, (text, sizes) => {
      const lines = [];
      const splitter = new LineSplitter((line) => lines.push(line));
      feed(`${text}.`, sizes, (chunk) => splitter.push(chunk));
      splitter.end();
      assert.deepEqual(lines, `${text}.`.split("\n"));
    }),
    SEEDED,
  );
});

Deno.test("masking does not depend on where a stream is cut, and leaves no secret", async () => {
  const env = {
    A_TOKEN: "abababéc",
    B_SECRET: "abababéc-longer",
    DATABASE_URL: "postgres://me:cacacaca@host/db",
  };
  const secrets = new Secrets(env);
  const masked = (text, sizes) => {
    const parts = [];
    const stream = secrets.stream((chunk) => parts.push(chunk.slice()));
    feed(text, sizes, stream.push);
    stream.end();
    return new TextDecoder().decode(concatBytes(parts));
  };
  await fc.assert(
    fc.property(
      textOf("ab", "abab", "é", "c", "ca", "caca", "-longer", env.A_TOKEN),
      cuts,
      (text, sizes) => {
        assert.equal(masked(text, sizes), masked(text, [1e6]));
        for (const result of [masked(text, sizes), secrets.mask(text)]) {
          assert.doesNotMatch(
            result,
            /abababéc|cacacaca/,
          );
        }
      },
    ),
    SEEDED,
  );
});

Deno.test("only variables that look secret are masked", () => {
  const mask = (name) => new Secrets({ [name]: "0123456789" }).mask("0123456789") !== "0123456789";
  for (
    const name of [
      "ANTHROPIC_API_KEY",
      "GITHUB_TOKEN",
      "PGPASSWORD",
      "AWS_SECRET_ACCESS_KEY",
      "npm_config__authToken",
      "DB_PASS",
    ]
  ) assert.ok(mask(name), name);
  for (
    const name of [
      "PATH",
      "PWD",
      "MAX_THINKING_TOKENS",
      "SSH_AUTH_SOCK",
      "GIT_AUTHOR_NAME",
      "KEYBOARD",
      "TOKEN_FILE",
    ]
  ) assert.ok(!mask(name), name);
});

Deno.test("a working directory is no password", () => {
  const secrets = new Secrets({ ORIGINAL_PWD: "/home/dev/app", MYSQL_PWD: "open-sesame" });
  assert.equal(secrets.mask("/home/dev/app open-sesame"), "/home/dev/app [masked:MYSQL_PWD]");
});

Deno.test("JSONC reads JSON as JSON does, and refuses anything else with a place", async () => {
  await fc.assert(
    fc.property(fc.json({ maxDepth: 4 }), (json) => {
      fc.pre(!json.includes('"__proto__":'));
      assert.deepEqual(parseDocument(json, "f").value, JSON.parse(json));
    }),
    SEEDED,
  );
  await fc.assert(
    fc.property(textOf("{", "}", "[", "]", '"a"', ":", ",", "1", "\n", "/", "*", '"'), (text) => {
      try {
        parseDocument(text, "f");
      } catch (error) {
        assert.ok(error instanceof VernierError && /^f:\d+:\d+: /.test(error.message), error.stack);
      }
    }),
    SEEDED,
  );
});

Deno.test("a flag's value arrives as it was typed", async () => {
  await fc.assert(
    fc.property(fc.string(), fc.string(), (value, argument) => {
      const { args, flags } = parseFlags([`--hint=${value}`, "--", argument], {
        hint: { value: "TEXT" },
      });
      assert.deepEqual([flags.hint, ...args], [value, argument]);
    }),
    SEEDED,
  );
});

Deno.test("a value in the next word may look like anything but a flag", async () => {
  const declared = { hint: { value: "TEXT" }, json: {} };
  await fc.assert(
    fc.property(textOf("-", "a", " ", "=", "1"), (value) => {
      fc.pre(!/^--(a[a-]*(=|$)|$)/.test(value));
      assert.deepEqual(parseFlags(["x", "--hint", value, "y", "--json"], declared), {
        args: ["x", "y"],
        flags: { hint: value, json: true },
      });
    }),
    SEEDED,
  );
});

Deno.test("a printed duration reads back to within its rounding", async () => {
  await fc.assert(
    fc.property(
      fc.nat(10 ** 9),
      (ms) => Math.abs(parseDuration(formatDuration(ms)) - ms) <= Math.max(50, ms / 60),
    ),
    SEEDED,
  );
});

Deno.test("printable text holds no control character but tab and line feed", async () => {
  await fc.assert(
    fc.property(
      textOf("\x1b", "[", "]", "2J", "\x07", "\x9b", "\r", "\b", "a"),
      (text) => !/\p{Cc}/u.test(printable(text).replace(/[\t\n]/g, "")),
    ),
    SEEDED,
  );
});

Deno.test("a printed command gives a shell the same words", async () => {
  const words = await fc.sample(fc.string(), SEEDED);
  const { stdout } = new Deno.Command("sh", { args: ["-c", `printf '%s\\0' ${shellLine(words)}`] })
    .outputSync();
  assert.deepEqual(new TextDecoder().decode(stdout).split("\0").slice(0, -1), words);
});

Deno.test("a backslash in a path is part of a name", () => {
  assert.equal(resolve("/a", "b\\c/../d\\e"), "/a/d\\e");
});

Deno.test("globs match paths as people mean them", () => {
  const cases = [
    ["src/**", ["src/a.ts", "src/.env", "src/a/b/é.ts", "src/a\nb"], ["srcs/a", "a/src/b"]],
    ["./docs/", ["docs/a.md"], ["docs.md"]],
    ["*.{ts,js}", ["a.ts", ".b.js"], ["a/b.ts"]],
    ["**/*.swp", [".a.swp", "a/b/.c.swp"], ["a.swpx"]],
    ["app/(shop)/[id]/**", ["app/(shop)/[id]/page.tsx"], ["app/shop/i/page.tsx"]],
    ["a+b (1).txt", ["a+b (1).txt"], ["aab 1.txt"]],
    ["[!a].txt", ["b.txt"], ["a.txt"]],
    ["!keep", ["!keep"], ["other"]],
    [".", ["a", "a/b"], ["../a"]],
    ["**", ["a", ".a/b"], ["../a"]],
    ["../lib/**", ["../lib/a"], ["lib/a"]],
  ];
  for (const [pattern, hits, misses] of cases) {
    assert.deepEqual([...hits, ...misses].filter(matcher([pattern])), hits, pattern);
  }
});

Deno.test("git's records keep every byte of a name, UTF-8 or not", async () => {
  const byte = fc.constantFrom(10, 97, 0x80, 0xa9, 0xbb, 0xbd, 0xbf, 0xc3, 0xef, 0xf0, 0x9f, 0xff);
  const names = fc.array(fc.array(byte, { maxLength: 8 }));
  const property = fc.property(names, (all) => {
    const bytes = Uint8Array.from(all.flatMap((name) => [...name, 0]));
    assert.equal(splitRecords(bytes).length, all.length);
    assert.deepEqual(joinRecords(splitRecords(bytes)), bytes);
  });
  await fc.assert(property, SEEDED);
});
