import * as fc from "fast-check";
import { readSkill } from "../../lib/skills/skill.ts";
import { callsOf, standIns } from "../do/support.ts";
import { testWithAgent, useAgent } from "../support/agents.ts";
import { assert, assertHas } from "../support/assert.ts";
import { FakeModel } from "../support/fake_model.ts";
import { Project } from "../support/project.ts";

const skill = (name, body = `Body of ${name}.`, fields = `description: About ${name}.`) =>
  `---\nname: ${name}\n${fields}\n---\n\n${body}\n`;
const fromWindows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
const loopWith = (...steps) => ({
  id: "skilled",
  steps: steps.map((step) => ({ id: "ask", executor: "agent", prompt: "Go.", ...step })),
});
const delivered = ({ prompt }) => [...prompt.matchAll(/Body of ([\w-]+)/g)].map(([, name]) => name);

Deno.test("front matter is real YAML, however the file was saved", async () => {
  await using project = new Project();
  const plain = skill("2048", "One\n\n---\n\nTwo", "description: Use it.");
  for (
    const text of [
      plain,
      `\ufeff${plain}`,
      plain.replaceAll("\n", "\r\n"),
      fromWindows(plain),
      plain.replaceAll(" ", "\u00a0"),
      `\n${plain.replaceAll("---\n", "--- \n").replace("--- \n\nTwo", "---\n\nTwo")}`,
      plain.replace("Use it.", ">\n  Use\n  it.\nmetadata:\n  tags: [a, b] # note"),
      plain.replace("Use it.", '"Use it."'),
    ]
  ) {
    project.write({ "2048/SKILL.md": text });
    const expected = { name: "2048", description: "Use it.", body: "One\n\n---\n\nTwo" };
    assertHas(await readSkill(project.path("2048")), expected);
  }
});

Deno.test("a body is kept whole, whatever in it looks like front matter", async () => {
  await using project = new Project();
  const bodies = fc.array(fc.constantFrom("---", "\n", "name: b", " ", "é", "{{ x }}", "#"));
  const property = fc.asyncProperty(bodies, fc.boolean(), async (parts, isWindows) => {
    const text = skill("a", parts.join(""));
    project.write({ "a/SKILL.md": isWindows ? fromWindows(text) : text });
    assertHas(await readSkill(project.path("a")), { name: "a", body: parts.join("").trim() });
  });
  await fc.assert(property, { seed: 1 });
});

Deno.test("a bad skill is reported with its file and line, and the others still load", async () => {
  await using project = new Project({
    "vernier.config.json": fromWindows('{\n"skills": ["kit", "gone"]\n}'),
    "kit/colon/SKILL.md": skill("colon", "", "description: Use when: always"),
    "kit/good/SKILL.md": fromWindows(skill("good")),
    "kit/linked/SKILL.md": skill("linked"),
    "kit/mute/SKILL.md": skill("mute", "", "license: MIT"),
    "kit/open/SKILL.md": `---\nname: open${"\n".repeat(8e6)}`,
    "kit/other/SKILL.md": skill("renamed"),
  });
  project.sh("ln -s ../good/SKILL.md kit/linked/more.md");
  assertHas(await project.json(["skills"]), [
    { name: "good", description: "About good.", ok: true },
    { name: null, ok: false, reason: /colon\/SKILL.md:3: .*Quote a value/ },
    { reason: /more.md: a skill may hold no symlink/ },
    { reason: /mute\/SKILL.md:2: description: is missing/ },
    { reason: /open\/SKILL.md:1: it must begin with front matter/ },
    { reason: /other\/SKILL.md:2: name: must be the name of its folder/ },
    { reason: /gone\/SKILL.md: no such file/ },
  ]);
});

Deno.test("of skills with one name the config's wins, then the project's, then the user's", async () => {
  await using project = new Project({
    "vernier.config.json": { skills: ["own/a/SKILL.md"] },
    "own/a/SKILL.md": skill("a"),
    ".agents/skills/a/SKILL.md": skill("a"),
    ".claude/skills/b/SKILL.md": skill("b"),
    "../home/.agents/skills/b/SKILL.md": skill("b"),
    "../elsewhere/SKILL.md": skill("c"),
  });
  project.sh("ln -s ../../../elsewhere ../home/.agents/skills/c");
  const found = (await project.json(["skills"])).map(({ name, origin }) => `${name} ${origin}`);
  assert.deepEqual(found, ["a config", "b project", "c user"]);
});

Deno.test("a broken skill stops its step, and no other of its name takes its place", async () => {
  await using project = new Project({
    "loop.json": loopWith({ skills: ["a"] }),
    ".agents/skills/a/SKILL.md": "No front matter.",
    "../home/.agents/skills/a/SKILL.md": skill("a"),
  });
  project.write({ "vernier.config.json": { executors: standIns(project, { agent: "" }) } });
  assert.match((await project.json(["run", "loop.json"], 2)).error, /a\/SKILL.md:1: it must begin/);
});

Deno.test("--skill replaces skillBindings, which replace the step's own", async () => {
  await using project = new Project({
    "loop.json": loopWith({ skills: ["a"] }),
    ...Object.fromEntries(["a", "b", "c"].map((n) => [`.agents/skills/${n}/SKILL.md`, skill(n)])),
  });
  const executors = standIns(project, { agent: "" });
  for (
    const [skillBindings, flags, names] of [
      [{}, [], ["a"]],
      [{ agent: "b, c" }, [], ["b", "c"]],
      [{ agent: "b", ask: [] }, [], []],
      [{ ask: "b" }, ["--skill", "agent=c", "--skill", "agent=a"], ["c", "a"]],
      [{ ask: "b" }, ["--skill", "ask="], []],
    ]
  ) {
    project.write({ "vernier.config.json": { executors, skillBindings } });
    await project.json(["run", "loop.json", ...flags]);
    assert.deepEqual(delivered(callsOf(project, "agent").at(-1)), names);
  }
});

Deno.test("a run delivers its own copy of a skill, whatever is edited later", async () => {
  await using project = new Project({
    "loop.json": loopWith({ skills: ["a"], approval: true }),
    ".agents/skills/a/SKILL.md": fromWindows(skill("a", "Body of a, with {{ braces }}.")),
    ".agents/skills/a/scripts/tool": "#!/bin/sh\necho ran\n",
  });
  project.write({ "vernier.config.json": { executors: standIns(project, { agent: "" }) } });
  const { runId } = await project.json(["run", "loop.json"], 1);
  project.sh("rm -r .agents");
  await project.vernier(["approve", runId]);
  await project.json(["resume", runId]);
  const copy = project.path(`.vernier/runs/${runId}/skills-snapshot/a`);
  const [{ prompt }] = callsOf(project, "agent");
  assert.ok(prompt.endsWith(`dir="${copy}">\nBody of a, with {{ braces }}.\n</skill>`), prompt);
  assert.doesNotMatch(prompt, /description|\r/);
  assert.equal(project.sh(`${copy}/scripts/tool`), "ran\n");
});

const KIT = {
  "vernier.config.json": { skills: ["kit"] },
  "kit/tidy/SKILL.md": fromWindows(skill("tidy")),
  "kit/manual/SKILL.md": skill(
    "manual",
    undefined,
    "description: M.\ndisable-model-invocation: true",
  ),
  "loop.json": loopWith({ skills: ["tidy", "manual"] }),
};

async function deliveryOf(project) {
  const { runId } = await project.json(["run", "loop.json"]);
  const { entries } = await project.json(["show", runId]);
  return entries.find(({ type }) => type === "step_started").skills.delivery;
}

testWithAgent(
  "claude",
  "Claude Code loads a skill by itself, in a read-only step too",
  async () => {
    await using project = Project.repository(KIT);
    const load = { tool: { name: "Skill", input: { skill: "vernier-skills:tidy" } } };
    await using model = new FakeModel([load, { text: "Done." }]);
    useAgent(project, "claude", model);
    assert.equal(await deliveryOf(project), "native");
    const [first, second] = model.requests;
    assert.deepEqual(delivered(first), ["manual"]);
    assert.match(first.prompt, /\/vernier-skills:tidy: About tidy\./);
    assert.match(second.text, /Body of tidy\./);
    assert.doesNotMatch(second.text, /name: tidy/);
  },
);

testWithAgent("codex", "another agent gets a skill's body in its prompt", async () => {
  await using project = Project.repository(KIT);
  await using model = new FakeModel();
  useAgent(project, "codex", model);
  assert.equal(await deliveryOf(project), "prompt");
  assert.deepEqual(delivered(model.requests[0]), ["tidy", "manual"]);
  assert.doesNotMatch(model.requests[0].text, /name: tidy/);
});
