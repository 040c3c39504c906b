import { PILOT_TEMPLATE } from "../../lib/pilot/template.ts";
import { DUMMY_KEY, MODELS, REAL_AGENTS, testWithAgent, useAgent } from "../support/agents.ts";
import { assert, assertHas } from "../support/assert.ts";
import { FakeModel } from "../support/fake_model.ts";
import { findOnPath, Project, until } from "../support/project.ts";
import { artifactsHolding, leftInTemp, LIVE, loop, pilotProject } from "./support.ts";

/** What the agent's tools have printed so far. */
function toolOutputs({ body }) {
  const blocks = (body.messages ?? body.input).flatMap((item) =>
    Array.isArray(item.content) ? item.content : [item]
  );
  return blocks.filter(({ type }) => type === "tool_result" || type === "function_call_output")
    .map(({ content, output }) =>
      output ?? (typeof content === "string" ? content : content[0].text)
    );
}

/** With the recipe it runs the command. Without, it trusts the project's own test. */
function verifier(request) {
  const [, command, expected] = /`(node [^`]+)` prints `([^`]+)`/.exec(request.prompt);
  const careful = request.prompt.includes("recipe");
  const [output] = toolOutputs(request);
  if (output === undefined) return { shell: careful ? command : "node test.mjs" };
  return {
    text: `VERDICT: ${
      output.split("\n").includes(careful ? expected : "ok") ? "verified" : "failed"
    }`,
  };
}

function agentPilot(agent, model, options = {}) {
  const files = {
    "old.json": loop("OLD", { executor: agent }),
    "new.json": loop("NEW", { executor: agent }),
    ...options.files,
  };
  const project = pilotProject({ a: "" }, { ...options, files });
  useAgent(project, agent, model);
  return project;
}

for (const agent of ["pi", "claude", "codex"]) {
  testWithAgent(agent, `the template runs through ${agent}`, async () => {
    await using project = new Project(PILOT_TEMPLATE.files);
    await using model = new FakeModel(verifier);
    useAgent(project, agent, model);
    const home = project.sh("ls -AR ../home");
    const args = [
      "pilot",
      "run",
      "pilot.jsonc",
      "--live",
      "--output",
      "../out",
      "--concurrency",
      "2",
      ...["--allow-read=pilot,../out", "--allow-write=../out", `--allow-run=${agent},node`],
    ];
    const { protocol, results, summary } = await project.json(args);

    assertHas(protocol.variants.baseline.models, [{ agent, model: MODELS[agent].priced }]);
    assert.deepEqual(protocol.cases.map(({ answer }) => answer.verdict), [
      "verified",
      "failed",
      "verified",
      "failed",
    ]);
    for (const row of results) {
      assertHas(
        row,
        { accepted: row.variant === "candidate", turns: 2 },
        `${row.case} ${row.reason}`,
      );
      const missed = row.variant === "baseline" && row.case.endsWith("defective");
      assertHas(row.checks[1], { check: "verdict", passed: !missed }, row.checks[1].detail);
    }
    assertHas(summary, { verdict: "inconclusive", pValue: 0.125 });
    const sum = (values) => values.reduce((a, b) => a + b);
    assert.equal(sum(results.map(({ tokens }) => tokens)), sum(Object.values(model.served)));
    assert.ok(
      model.requests.every(({ body, key }) =>
        (agent === "codex" || body.max_tokens === 2048) && key === DUMMY_KEY
      ),
    );
    assert.deepEqual([project.sh("ls -AR ../home"), leftInTemp(project)], [home, []]);
  });
}

for (const [agent, flags] of [["pi", []], ["claude", []], ["claude", ["--sandbox"]]]) {
  if (flags.length > 0 && !findOnPath("bwrap")) continue;
  testWithAgent(
    agent,
    `${[agent, ...flags].join(" ")} reads a skill's file, away from the answers`,
    async () => {
      await using model = new FakeModel((request) => {
        const dir = /<skill name="recipe" dir="([^"]+)"/.exec(request.prompt)?.[1];
        const isDone = !dir || toolOutputs(request).length > 0;
        return isDone ? { text: "Done." } : { shell: `cp ${dir}/more.txt solved` };
      });
      await using project = agentPilot(agent, model, {
        variants: { baseline: { loop: "old.json" }, candidate: { skills: ["recipe"] } },
        files: {
          ".agents/skills/recipe/SKILL.md":
            "---\nname: recipe\ndescription: How.\ndisable-model-invocation: true\n---\nCopy it.\n",
          ".agents/skills/recipe/more.txt": "More.",
        },
      });
      assertHas((await project.json([...LIVE, ...flags])).results, [
        { reason: /^test -f solved/ },
        { reason: null, skillsLoaded: { recipe: true } },
      ]);
      const sent = JSON.stringify(model.requests.map(({ body }) => body));
      assert.ok(!sent.includes(`${project.base}/out`));
    },
  );
}

for (const agent of REAL_AGENTS) {
  testWithAgent(
    agent,
    `${agent} may finish on its last turn, and is cut off if it goes on`,
    async () => {
      await using model = new FakeModel((request) =>
        request.prompt.includes("NEW") && toolOutputs(request).length > 0
          ? { text: "VERDICT: failed" }
          : { shell: "sh check.sh", delayMs: toolOutputs(request).length > 1 ? 5000 : 0 }
      );
      await using project = agentPilot(agent, model, {
        limits: { turns: 2, timeout: "60s" },
        each: { accept: [], verify: { run: ["sh", "check.sh"], stdout: "right" } },
        files: { "cases/a/check.sh": "echo wrong; exit 3" },
      });
      assertHas((await project.json(LIVE, 1)).results, [
        { status: "cut_off", reason: "turn limit", accepted: null },
        { reason: null, status: "accepted", turns: 2 },
      ]);
      // An agent that is ended from outside may have sent one more request.
      assert.ok(model.requests.length <= (agent === "pi" || agent === "claude" ? 4 : 5));
    },
  );
}

testWithAgent(
  "pi",
  "pi gets its provider's credential alone, and no artifact keeps it",
  async () => {
    const look =
      "cp ~/.pi/agent/auth.json copy.json; cat copy.json; env; git add -A; git commit -qm copy";
    await using model = new FakeModel((request) =>
      toolOutputs(request).length > 0 ? { text: "Done." } : { shell: look }
    );
    await using project = agentPilot("pi", model);
    const entry = (key) => ({ type: "api_key", key });
    project.write({
      "../home/.pi/agent/auth.json": {
        fake: entry("stored-own-key"),
        other: entry("stored-other-key"),
      },
    });
    project.env.OPENAI_API_KEY = "variable-other-key";
    const { results } = await project.json(LIVE);

    const seen = toolOutputs(model.requests[1])[0];
    assert.equal(model.requests[0].key, "stored-own-key");
    assert.match(seen, /stored-own-key/);
    assert.doesNotMatch(seen, /other-key/);
    assert.match(project.read(`../out/${results[0].dir}/fixture/copy.json`), /masked/);
    assert.deepEqual(artifactsHolding(project, "own-key"), []);
  },
);

testWithAgent(
  "pi",
  "a credential that a SIGKILL left is swept when the next pilot starts",
  async () => {
    await using model = new FakeModel([{ hang: true }]);
    await using project = agentPilot("pi", model);
    const copies = () => project.sh(`grep -rl ${DUMMY_KEY} ../tmp/vernier-pilot-*; true`);
    const plan = ["pilot", "run", "pilot.json"];
    const driver = project.start(LIVE);
    await until(() => model.requests.length > 0);
    await project.json(plan);
    driver.kill();
    await driver.done;
    assert.notEqual(copies(), "");
    await project.json(plan);
    assert.equal(copies(), "");
  },
);

testWithAgent("claude", "a skill counts as loaded only if Claude Code asks for it", async () => {
  const skill = "---\nname: recipe\ndescription: A zebra's way.\n---\nDo it so.\n";
  let offers = 0;
  await using model = new FakeModel((request) =>
    request.text.includes("zebra") && toolOutputs(request).length === 0 && offers++ === 0
      ? { tool: { name: "Skill", input: { skill: "vernier-skills:recipe" } } }
      : { text: "Done." }
  );
  await using project = agentPilot("claude", model, {
    repeats: 2,
    variants: {
      baseline: { loop: "old.json" },
      candidate: { loop: "old.json", skills: ["recipe"] },
    },
    files: {
      "../home/.claude/skills/recipe/SKILL.md": skill,
      "cases/a/.claude/skills/recipe/SKILL.md": skill,
    },
  });
  const { results } = await project.json(LIVE);
  assert.deepEqual(
    results.map(({ variant, skillsLoaded }) => `${variant} ${skillsLoaded.recipe}`),
    ["baseline false", "candidate true", "candidate false", "baseline false"],
  );
  assert.equal(offers, 2);
});
