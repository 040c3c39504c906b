import { assert, assertHas } from "../support/assert.ts";
import { check, openGate, tally } from "../support/loops.ts";
import { testWithCluster } from "../support/postgres.ts";
import { until } from "../support/project.ts";
import { GATE, step, teamWith } from "./team.ts";

const ANYTHING = { effects: { allow: ["**"] } };
const appending = (id, line = "true", more = {}) =>
  step(id, `echo ${id} >> log.txt; ${line}`, { ...ANYTHING, ...more });

async function submitted(cluster, steps, loop, files) {
  const team = await teamWith(cluster, steps, loop, files);
  team.sh("git clone -q --bare . ../remote.git");
  const runId = await team.submit("--repo", "../remote.git", "--ref", "main");
  const remote = (line) =>
    team.sh(`git -C ../remote.git ${line.replaceAll("@", `vernier/${runId}`)}`);
  /** Kills a worker between its push of a step's result and the entry that would follow. */
  async function killAfterPush(stepId, pushes) {
    team.write({
      "../remote.git/hooks/post-receive": `#!/bin/sh
        grep -qx ${stepId} $BASE/tally && echo >> $BASE/pushes || exit 0
        test $(wc -l < $BASE/pushes) != ${pushes} || { ${GATE}; }`,
    });
    await killAtGate();
  }
  async function killAtGate() {
    const doomed = team.worker();
    await team.atGate();
    doomed.kill();
    openGate(team);
    await doomed.done;
  }
  return Object.assign(team, { runId, remote, killAfterPush, killAtGate });
}

testWithCluster("Files that travel by git", async (cluster, context) => {
  await context.step("reach the run's branch step by step, over a pause", async () => {
    await using team = await submitted(cluster, [
      appending("one", "echo secret > .env; echo x > run.sh; chmod +x run.sh; rm README.md"),
      step("commits", "git add log.txt && git commit -qm 'By the step'", ANYTHING),
      appending("two", "test -x run.sh && git log -1 --format=%s | grep By", { approval: true }),
    ]);
    await team.drain();
    assert.equal(team.remote("show @:log.txt"), "one\n");
    await team.json(["approve", team.runId]);
    assertHas(await team.drain(), { done: 1 });
    assert.equal(team.remote("show @:log.txt"), "one\ntwo\n");
    assert.equal(team.remote("ls-tree --name-only @"), "log.txt\nloop.json\nrun.sh\n");
    assert.match(team.remote("log --format=%s @"), /^two was accepted[^]*By the step/);
    assert.doesNotMatch(team.remote("log --all -p"), /^\+secret/m);
    assert.equal(team.remote("log --format=%s main"), "first\n");
    assert.equal(team.sh("git status --porcelain; ls ../machine-*/ | grep clone; true"), "");
    assertHas(await team.vernier(["show", team.runId]), {
      stdout: /^Run .* in a clone of \S+remote\.git at main\n/,
    });
    for (const command of ["diff", "restore"]) {
      assertHas(await team.json([command, team.runId], 2), { error: /branch in \S+remote\.git/ });
    }
    assertHas(await team.json(["verify"]), { notes: [{ message: /snapshots in \S+remote\.git/ }] });
  });

  await context.step("are as the journal knows them after a worker dies in a step", async () => {
    const steps = [appending("one", "echo secret > .env"), step("two", GATE), appending("three")];
    await using team = await submitted(cluster, steps);
    await team.killAtGate();
    assertHas(await team.drain(), { done: 1 });
    assert.deepEqual(tally(team), ["one", "two", "two", "three"]);
    assert.equal(team.remote("show @:log.txt"), "one\nthree\n");
  });

  await context.step(
    "do not hold a step's work twice if it was pushed but not recorded",
    async () => {
      await using team = await submitted(cluster, [appending("one"), appending("two")]);
      await team.killAfterPush("two", 1);
      assertHas(await team.drain(), { done: 1 });
      assert.deepEqual(tally(team), ["one", "two", "two"]);
      assert.equal(team.remote("show @:log.txt"), "one\ntwo\n");
    },
  );

  for (const observer of ["git", "hash"]) {
    await context.step(
      `let checks go on after a death, under the ${observer} observer`,
      async () => {
        const contract = [check("slow", `${GATE}; grep one log.txt`)];
        await using team = await submitted(cluster, [appending("one", "true", { contract })], {
          observer,
        });
        await team.killAtGate();
        assertHas(await team.drain(), { done: 1 });
        assert.deepEqual(tally(team), ["one"]);
      },
    );
  }

  for (const path of ["stray.txt", ".git/hooks/pre-push", ".env"]) {
    await context.step(`do not hide that a dead worker's finished step wrote ${path}`, async () => {
      // The other branch keeps the group open, so the worker dies before anything is judged.
      const parallel = [step("one", `echo x > ${path}`), step("two", GATE)];
      await using team = await submitted(cluster, [{ id: "both", parallel }]);
      const doomed = team.worker();
      await until(async () => (await team.run(team.runId)).stepsRun === 1);
      doomed.kill();
      openGate(team);
      await team.drain();
      const { reason, entries } = await team.run(team.runId);
      assert.equal(reason, "scope");
      assert.deepEqual(entries.findLast(({ type }) => type === "effects").observation.unexpected, [
        path,
      ]);
      assert.equal(tally(team).filter((id) => id === "one").length, 1);
      assert.equal(team.remote("branch --list @"), "");
    });
  }

  await context.step("are pushed again if the remote refuses for a while", async () => {
    await using team = await submitted(cluster, [appending("one")]);
    team.write({
      "../remote.git/hooks/pre-receive": `#!/bin/sh
        test ! -e $BASE/tally || { echo >> $BASE/tries; test $(wc -l < $BASE/tries) -gt 2; }`,
    });
    assertHas(await team.drain(), { done: 1 });
    assert.deepEqual(tally(team), ["one"]);
  });

  await context.step("need a person if the ref does not exist", async () => {
    await using team = await teamWith(cluster, [step("one")]);
    const runId = await team.submit("--repo", ".", "--ref", "nope");
    await team.drain();
    assertHas((await team.run(runId)).entries.at(-1), { decision: { summary: /remote ref nope/ } });
    team.sh("git branch nope");
    await team.json(["retry", runId]);
    assertHas(await team.drain(), { done: 1 });
  });
});
