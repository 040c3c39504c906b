import { assert, assertHas } from "../support/assert.ts";
import { testWith, until } from "../support/project.ts";
import { artifactsHolding, leftInTemp, LIVE, loop, pilotProject, started } from "./support.ts";

const SKILLED = {
  variants: { baseline: { loop: "old.json" }, candidate: { skills: ["recipe"] } },
  files: {
    ".agents/skills/recipe/SKILL.md": "---\nname: recipe\ndescription: How.\n---\nThe NEW way.\n",
    ".agents/skills/recipe/notes/more.txt": "More.",
  },
};
const READ_SKILL = `dir=$(printf %s "$SPEC" | sed -n 's/.* dir=."\\([^"]*\\).".*/\\1/p')
[ $SIDE = old ] || cat "$dir/notes/more.txt" > solved`;

Deno.test("a skill's path does not lead to the pilot's folder, which still gets the evidence", async () => {
  const act = `${READ_SKILL}; { printf %s "$SPEC"; env; cd "$dir"; pwd -P; } > told`;
  await using project = pilotProject({ a: act }, SKILLED);
  const { dir, runId, events } = (await project.json(LIVE)).results[1];
  assert.equal(project.read(`../out/${dir}/fixture/solved`), "More.");
  assert.ok(!project.read(`../out/${dir}/fixture/told`).includes(`${project.base}/out`));
  assert.match(project.read(`../out/${events[0]}`), /"result"/);
  assert.ok(
    project.has(`../out/${dir}/ledger/runs/${runId}/skills-snapshot/recipe/notes/more.txt`),
  );
});

Deno.test("what a killed cell with a skill had spent and said is kept on resume", async () => {
  const act = `usage 7 0.25; [ $SIDE = old ] || [ -e "$TALLY.go" ] || sleep 600; touch solved`;
  await using project = pilotProject({ a: act }, SKILLED);
  const driver = project.start(LIVE);
  await until(() => project.sh("cat $TMPDIR/vernier-pilot-*/run/running-*; true").includes("0.25"));
  driver.kill("SIGKILL");
  await driver.done;
  project.write({ "../tally.go": "" });
  assertHas(await project.json(["pilot", "resume", "../out"]), { reportedCost: 0.75 });
  assert.match(project.sh("cat ../out/cells/*/ledger-interrupted-1/runs/*/*events*"), /0\.25/);
  assert.deepEqual(leftInTemp(project), []);
});

const KEY = "a-made-up-key-0123456789";
const COMMITTED = {
  "the agent": [{}, 'echo "$MY_KEY" > k; git add k; git commit -qm k; rm k; touch solved'],
  "setup": [{ setup: [{ run: ["sh", "-c", 'echo "$MY_KEY" > k'] }] }, "rm k; touch solved"],
};
for (const [who, [each, act]] of Object.entries(COMMITTED)) {
  Deno.test(`a credential that ${who} put in the history reaches no artifact`, async () => {
    await using project = pilotProject({ a: act }, { each, env: ["MY_KEY"] });
    project.env.MY_KEY = KEY;
    assertHas((await project.json(LIVE)).results, [{ accepted: true }, { accepted: true }]);
    assert.deepEqual(artifactsHolding(project, KEY), []);
  });
}

const configWith = (more) => ({
  "vernier.config.json": { executors: { mine: { run: ["./agent.sh"] } }, ...more },
});

Deno.test("the config's permissions bind every cell, and a lack is found before the first", async () => {
  const permissions = { run: ["./agent.sh", "test"], env: ["TALLY"], write: ["."] };
  await using project = pilotProject({ a: '[ -n "$OTHER" ] || touch solved' }, {
    files: configWith({ permissions: { run: ["node"] } }),
  });
  project.env.OTHER = "set";
  assertHas(await project.json(LIVE, 2), { error: /needs --allow-run=.*agent.sh/ });
  assert.deepEqual(started(project), []);
  project.write(configWith({ permissions }));
  assertHas((await project.json(LIVE)).results, [{ accepted: true }, { accepted: true }]);
});

const SANDBOXES = {
  "--sandbox": [["--sandbox"], {}],
  "--sandbox with grants": [["--sandbox", "--allow-read=cases,../out", "--allow-write=../out"], {}],
  "the config's sandbox": [[], configWith({ sandbox: true })],
  "the loops' sandbox": [[], {
    "old.json": loop("OLD", { sandbox: true }),
    "new.json": { ...loop("NEW"), sandbox: true },
  }],
};
for (const [how, [flags, files]] of Object.entries(SANDBOXES)) {
  testWith(
    ["bwrap"],
    `${how} hides the answers and the real home from agent and scorer`,
    async () => {
      const pry = `cd "$BASE"; test -f tally.shown &&
      ! grep -rs . out/protocol.json out/cells.jsonl out/cells out/frozen/cases home/.ssh &&
      ! touch escaped`;
      await using project = pilotProject({ a: `(${pry}) && touch solved; ${READ_SKILL}` }, {
        variants: {
          baseline: { loop: "old.json" },
          candidate: { loop: "new.json", skills: ["recipe"] },
        },
        each: { accept: [{ run: ["sh", "-c", `test -f solved && touch built && ${pry}`] }] },
        files: { ...SKILLED.files, ...files, "../home/.ssh/id": "made up", "../tally.shown": "" },
      });
      project.env.BASE = project.base;
      const accepted = [{ reason: null }, { reason: null }];
      assertHas((await project.json([...LIVE, ...flags])).results, accepted);
      assertHas((await project.json(["pilot", "rescore", "../out"])).results, accepted);
      assert.equal(project.read("../out/cells/001-candidate/fixture/solved"), "More.");
    },
  );
}

Deno.test("--allow-run and --allow-env bind the steps and the cases' own commands", async () => {
  const blind = ["sh", "-c", '[ -z "$OTHER" ]'];
  await using project = pilotProject({ a: '[ -n "$OTHER" ] || touch solved' }, {
    each: { setup: [{ run: blind }], accept: [{ run: blind }, { run: ["./check.sh"] }] },
    files: { "cases/a/check.sh": "#!/bin/sh\ntest -f solved" },
    env: ["TALLY"],
  });
  project.env.OTHER = "set";
  const [run, env] = ["--allow-run=./agent.sh,sh,./check.sh", "--allow-env=TALLY"];
  for (
    const [flag, error] of [
      ["--allow-run=sh,./check.sh", /^step "work" needs --allow-run=.*agent.sh/],
      ["--allow-run=./agent.sh,./check.sh", /^case "a" needs --allow-run=sh,/],
      ["--allow-run=./agent.sh,sh", /^case "a" needs --allow-run=.*check.sh,/],
      ["--allow-env=", /needs --allow-env=TALLY/],
    ]
  ) {
    assertHas(await project.json([...LIVE, flag], 2), { error });
    assertHas(await project.json(["pilot", "run", "pilot.json", flag]), { problems: [error] });
  }
  assert.deepEqual([started(project), project.has("../out")], [[], false]);

  const accepted = [{ reason: null }, { reason: null }];
  assertHas((await project.json([...LIVE, run, env])).results, accepted);
  const rescore = ["pilot", "rescore", "../out"];
  assertHas((await project.json([...rescore, "--allow-env=OTHER"])).results, accepted);
  assertHas(await project.json([...rescore, "--allow-run=sh"], 2), { error: /check.sh/ });
});

Deno.test("--allow-read and --allow-write must cover the fixtures and the output", async () => {
  await using project = pilotProject({ a: "touch solved" }, SKILLED);
  for (
    const [flag, error] of [
      ["--allow-write=.", /^the pilot's folder needs --allow-write=.*out,/],
      ["--allow-read=../out", /^a case's fixture needs --allow-read=.*cases.a,/],
    ]
  ) assertHas(await project.json([...LIVE, flag], 2), { error });
  assert.ok(!project.has("../out"));

  const { runId } = await project.json("budget start --token-cap 1M --meter estimate".split(" "));
  const flags = ["--allow-read=cases,../out", "--allow-write=../out", "--allow-net="];
  const accepted = [{ reason: null }, { reason: null }];
  assertHas((await project.json([...LIVE, ...flags, "--budget", runId])).results, accepted);
  project.sh("mv ../out ../moved");
  assertHas((await project.json(["pilot", "rescore", "../moved"])).results, accepted);
  assert.deepEqual(leftInTemp(project), []);
});

Deno.test("resume keeps the pilot's grants, and its own flags only narrow them", async () => {
  const act = '[ -e "$TALLY.go" ] || sleep 600; [ -n "$OTHER$THIRD" ] || touch solved';
  await using project = pilotProject({ a: act });
  Object.assign(project.env, { OTHER: "set", THIRD: "set" });
  const driver = project.start([...LIVE, "--allow-env=TALLY,THIRD"]);
  await until(() => started(project).length > 0);
  driver.kill("SIGINT");
  await driver.done;
  project.write({ "../tally.go": "" });
  const resume = ["pilot", "resume", "../out"];
  assertHas(await project.json([...resume, "--allow-run=test"], 2), { error: /agent.sh/ });
  const { results } = await project.json([...resume, "--allow-env=TALLY,OTHER"]);
  assertHas(results, [{ reason: null }, { reason: null }]);
});
