import { assert, assertHas } from "../support/assert.ts";
import { executors, projectWith, tally } from "../support/loops.ts";
import { Project } from "../support/project.ts";

/** Each is the second step of a loop, on line 3, and the start of what is said about it. */
const MISTAKES = [
  [
    '{"id": "b", "run": ["true"], "maxAtempts": 2}',
    /:3:30: steps\[1\]: unknown key "maxAtempts"\. Did you mean "maxAttempts"\?/,
  ],
  ['{"id": "b", "run": ["true"], "maxAttempts": "3"}', /:3:45: .*whole number/],
  ['{"id": "b", "run": ["true"], "maxAttempts": 0}', /:3:45: .*whole number/],
  ['{"id": "b", "run": ["true"], "timeout": 20}', /:3:41: .*duration/],
  ['{"id": "b", "run": "npm test"}', /:3:20: .*must be a list/],
  ['{"id": "b"}', /:3:1: .*needs one of/],
  ['{"id": "b", "run": ["true"], "set": {}}', /:3:30: .*both "run" and "set"/],
  ['{"id": "b", "run": ["true"], "prompt": "x"}', /:3:30: .*means nothing on a run step/],
  ['{"id": "a", "set": {}}', /:3:8: .*used twice/],
  ['{"id": "../b", "set": {}}', /:3:8: /],
  ['{"id": "constructor", "run": ["true"]}', /:3:8: .*Choose another/],
  ['{"id": "b", "set": {"__proto__": {}}}', /:3:21: "__proto__" cannot be a key/],
  ['{"id": "b", "set": {"n": 1234567890123456789}}', /:3:26: .*too large to be kept exactly/],
  ['{"id": "b", "set": {"n": 1e999}}', /:3:26: .*too large to be kept exactly/],
  ['{"id": "b", "set": {}, "set": {}}', /:3:24: "set" is given twice/],
  ['{"id": "b" "set": {}}', /:3:12: not valid JSON: comma expected/],
  [
    '{"id": "b", "set": {"x": "{{ tsak }}"}}',
    /:3:26: .*unknown name "tsak"\. Did you mean "task"\?/,
  ],
  ['{"id": "b", "set": {"x": "{% if %}"}}', /:3:26: /],
  ['{"id": "b", "set": {"x": "{{ task | upcas }}"}}', /:3:26: .*upcas/],
  ['{"id": "b", "set": {}, "contract": [{"id": "c", "when": "task = 1"}]}', /:3:57: .*cannot read/],
  [
    '{"id": "b", "set": {}, "contract": [{"id": "c", "when": "task && task"}]}',
    /:3:57: .*cannot read/,
  ],
  ['{"id": "b", "set": {}, "contract": [{"id": "c"}]}', /:3:37: .*"run" or "when"/],
  ['{"id": "b", "set": {}, "output": {"x": "strng"}}', /:3:40: .*Did you mean "string"\?/],
  ['{"id": "b", "executor": "claude", "promptFile": "gone.md"}', /:3:49: .*gone.md: no such file/],
  ['{"id": "b", "executor": "claude", "promptFile": "blank.md"}', /:3:49: .*blank.md is empty/],
  [
    '{"id": "b", "executor": "cluade", "prompt": "x"}',
    /step "b": unknown executor "cluade"\. Did you mean "claude"\?/,
  ],
  ['{"id": "b", "executor": "claude", "prompt": "x"}', /"claude" is not on PATH\. Install it: npm/],
  [
    '{"id": "b", "set": {}}], "until": {"when": "task", "maxIteration": 3}, "x": [0',
    /:3:52: .*Did you mean "maxIterations"\?/,
  ],
  [
    '{"id": "b", "set": {}}], "until": {"when": "task", "restartAt": "aa"}} //',
    /:3:65: .*unknown step "aa"/,
  ],
  [
    '{"id": "b", "set": {}}], "output": {"answer": "string"}} //',
    /:3:47: .*no step gives this field/,
  ],
];

Deno.test("a mistake in a loop is exit 2, with its place and cause, before anything runs", async () => {
  await using project = new Project({ "blank.md": "\r\n" });
  for (const [step, error] of MISTAKES) {
    const first = '{"id": "a", "run": ["sh", "-c", "echo a >> ../tally"]}';
    project.write({
      "loop.jsonc": `{"id": "x", "input": {"task": "string"}, "steps": [\r\n${first},\r\n${step}]}`,
    });
    assertHas(await project.json(["run", "loop.jsonc", "--input", '{"task": ""}'], 2), { error });
  }
  assert.deepEqual(tally(project), []);
  assert.ok(!project.has(".vernier"));
});

Deno.test("input past a limit, or not UTF-8, is refused with the cause", async () => {
  await using project = new Project({
    "deep.json": "[".repeat(200_000),
    "huge.json": " ".repeat(17 * 2 ** 20),
    "wide.json": new Uint8Array([0xff, 0xfe, 0x7b, 0, 0x7d, 0]),
    "empty.json": "",
  });
  for (
    const [file, error] of Object.entries({
      deep: /64 levels/,
      huge: /16 MiB/,
      wide: /save it as UTF-8/,
      empty: /empty.json:1:1/,
    })
  ) {
    assertHas(await project.json(["run", `${file}.json`], 2), { error });
  }
});

Deno.test("an output or a list past a limit pauses the run, with the cause", async () => {
  const again = { when: "false", maxIterations: 100 };
  const cases = [
    [{ run: ["cat", "deep.json"], output: { a: "any" } }, /nested more than 64 levels/],
    [{ set: { x: ["{{ x | default: 1 }}"] } }, /nested more than 64 levels/],
    [{ set: { x: "{{ x | default: big }}{{ x | default: big }}" } }, /limit of 16 MiB/],
    [{ forEach: "(1..100001)", set: {} }, /100,001 items are over the limit of 100,000/],
  ];
  for (const [step, summary] of cases) {
    await using project = new Project({
      "deep.json": `{"a": ${"[".repeat(100_000)}${"]".repeat(100_000)}}`,
      "input.json": { big: "x".repeat(5e6) },
      "loop.json": { id: "x", steps: [{ id: "a", ...step }], until: again },
    });
    const input = /big/.test(JSON.stringify(step)) ? ["--input-file", "input.json"] : [];
    assertHas(await project.json(["run", "loop.json", ...input], 1), {
      reason: "failed",
      decision: { summary },
    });
  }
});

Deno.test("an input with a mistake in each of very many items is exit 2", async () => {
  await using project = new Project({
    "input.json": { list: Array(300_000).fill("") },
    "loop.json": { id: "x", input: { list: "number[]" }, steps: [{ id: "a", set: {} }] },
  });
  assertHas(await project.json(["run", "loop.json", "--input-file", "input.json"], 2), {
    error: /^input.json:1:/,
  });
});

Deno.test("the longest ids, in any script, still name evidence files", async () => {
  const branch = { id: "文".repeat(64), run: ["echo", "said"] };
  await using project = projectWith([{ id: "字".repeat(64), parallel: [branch] }]);
  assertHas(await project.json(["run", "loop.json"]), { status: "done" });
});

Deno.test("a config is found upward, with a BOM, CRLF, comments and trailing commas", async () => {
  const saved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  await using project = Project.repository({
    "vernier.config.jsonc": saved(
      '{\n// ours\n"loops": ["loops/*.jsonc",],\n"executors": {"mine": {"run": ["./mine.sh"]}},\n"bindings": {"writer": "mine"},\n}\n',
    ),
    "mine.sh": executors({
      mine: `echo "$SPEC" | grep -c 'one.ntwo' > /dev/null && result`,
    })["mine.sh"].replace('echo "$SPEC"', 'printf %s "$SPEC"'),
    "loops/計画.jsonc": saved(
      '{\n"id": "計画", "description": "Plans",\n"steps": [{"id": "書く", "executor": "writer", "promptFile": "p.md",},],\n}\n',
    ),
    "loops/p.md": saved("one\ntwo\n"),
    "deep/er/file": "",
  });
  const options = { cwd: project.path("deep/er") };
  assertHas(await project.json(["loops"], 0, options), [{
    id: "計画",
    version: "1",
    trust: "active",
    steps: ["書く"],
    summary: "Plans",
  }]);
  assertHas(await project.json(["run", "計画"], 0, options), { status: "done" });
  assertHas(await project.json(["run", "plan"], 2, options), {
    error: /unknown loop "plan".*計画/,
  });
  assertHas(await project.json(["loops"], 2, { env: { VERNIER_CONFIG: "none.json" } }), {
    type: "config_error",
  });
});

Deno.test("a template cannot read files", async () => {
  await using project = projectWith([{ id: "a", set: { x: "{% include 'README.md' %}" } }]);
  assertHas(await project.json(["run", "loop.json"], 1), { reason: "failed", output: null });
});
