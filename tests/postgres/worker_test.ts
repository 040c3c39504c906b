import { assert, assertHas } from "../support/assert.ts";
import { executors, openGate, projectWith, tally } from "../support/loops.ts";
import { sql, testWithCluster } from "../support/postgres.ts";
import { until } from "../support/project.ts";
import { GATE, step, teamWith, TTL_MS } from "./team.ts";

Deno.test("submit and worker say that they need a database", async () => {
  await using project = projectWith([step("one")]);
  for (const args of [["submit", "loop.json"], ["worker"]]) {
    assertHas(await project.json(args, 2), { error: /needs a Postgres store/ });
  }
});

testWithCluster("Workers", async (cluster, context) => {
  await context.step("drive what was submitted, in order, and --wait follows it", async () => {
    const say = { id: "say", set: { said: "{{ word }}" } };
    await using team = await teamWith(cluster, [
      step("one", "echo {{ word }} >> $BASE/tally"),
      say,
    ]);
    const submit = (word, ...flags) =>
      team.start(["submit", "loop.json", "--input", JSON.stringify({ word }), ...flags]).done;
    assert.match((await submit("a")).stdout, /^test-\d+-\w+\n$/);
    await submit("b");
    assert.deepEqual(tally(team), []);
    assert.match((await team.vernier(["show", "latest"])).stdout, /is queued\n$/);
    assert.match((await team.vernier(["runs"])).stdout, /running \(queued\)/);
    const waiting = submit("c", "--wait", "--json");
    await until(async () => (await team.json(["runs"])).length === 3);
    assertHas(await team.drain(), { done: 3 });
    assert.deepEqual(tally(team), ["one", "a", "one", "b", "one", "c"]);
    assertHas(await waiting, { code: 0, json: { output: { said: "c" } }, stderr: /say/ });
  });

  await context.step("take a run up again after approve, retry and a higher cap", async () => {
    await using team = await teamWith(
      cluster,
      [
        step("gated", "true", { approval: true }),
        step("flaky", "test -e $BASE/fixed"),
        { id: "dear", executor: "agent", projected: { tokens: 500 } },
      ],
      {},
      executors({ agent: "echo dear $PPID >> $TALLY; result" }),
    );
    const runId = await team.submit("--token-cap", "100");
    const reasonAfterWork = async () => (await team.drain(), (await team.run(runId)).reason);
    assert.equal(await reasonAfterWork(), "approval");
    await team.json(["approve", runId]);
    assert.equal(await reasonAfterWork(), "failed");
    team.write({ "../fixed": "" });
    await team.json(["retry", runId]);
    assert.equal(await reasonAfterWork(), "budget");
    const raise = ["--token-cap", "9k", "--approved-by", "me", "--words", "go on"];
    assertHas(await team.json(["resume", runId, ...raise]), { status: "running", queued: true });
    assert.deepEqual(tally(team), ["gated", "flaky", "flaky"]);
    assertHas(await team.drain(), { done: 1 });
  });

  await context.step("keep to their own grants, whatever was submitted", async () => {
    await using team = await teamWith(cluster, [step("one")]);
    const runId = await team.submit("--allow-run=sh");
    assertHas(await team.json(["worker", "--until-idle", "--allow-run=make"]), { needsHuman: 1 });
    assert.match((await team.vernier(["show", runId])).stdout, /step "one" needs --allow-run=sh/);
    assert.deepEqual(tally(team), []);
  });

  await context.step("leave a cancelled run alone", async () => {
    await using team = await teamWith(cluster, [step("one")]);
    await team.json(["cancel", await team.submit()]);
    await team.drain();
    assert.deepEqual(tally(team), []);
  });

  await context.step("drive other runs while one waits for its quota, and then that", async () => {
    const limit = `{"type":"error","kind":"quota","message":"limit","resetAt":"%s"}`;
    const agent = `echo $VERNIER_RUN_ID >> $TALLY; test -e ../limited && result && exit
      touch ../limited; printf '${limit}\\n' $(date -u -d '+5 seconds' +%FT%TZ)`;
    const steps = [{ id: "ask", executor: "agent" }];
    await using team = await teamWith(cluster, steps, {}, executors({ agent }));
    const [first, second] = [await team.submit(), await team.submit()];
    assertHas(await team.drain(), { done: 2, handedBack: 1 });
    assert.deepEqual(tally(team), [first, second, first]);
  });

  await context.step("hand a run back on SIGTERM, for another to take at once", async () => {
    await using team = await teamWith(cluster, [step("one"), step("two", GATE)]);
    const runId = await team.submit();
    const worker = team.worker(["--json"], { VERNIER_LEASE_TTL_MS: "600000" });
    await team.atGate();
    worker.kill("SIGTERM");
    assertHas(await worker.done, { code: 0, json: { handedBack: 1 } });
    openGate(team);
    assertHas(await team.drain(), { done: 1 });
    assert.deepEqual(tally(team), ["one", "two", "two"]);
    assert.ok((await team.run(runId)).entries.some(({ cause }) => cause === "signal"));
  });

  await context.step(
    "take over from a dead worker when its lease ends, and judge its step",
    async () => {
      const stray = `test -e $BASE/gate || touch stray; ${GATE}`;
      await using team = await teamWith(cluster, [step("one"), step("two", stray)]);
      const runId = await team.submit();
      const doomed = team.worker();
      await team.atGate();
      team.worker();
      doomed.kill();
      await doomed.done;
      const [{ heard }] = await sql(team.url, "SELECT heartbeat_at AS heard FROM vernier.runs");
      openGate(team);
      await until(async () => (await team.run(runId)).status !== "running");
      const { reason, entries } = await team.run(runId);
      assert.deepEqual([reason, tally(team)], ["scope", ["one", "two", "two"]]);
      const takenAfter = Date.parse(entries.find(({ cause }) => cause === "crash").at) - heard;
      assert.ok(takenAfter >= TTL_MS && takenAfter < TTL_MS + 5000, `${takenAfter} ms`);
    },
  );

  await context.step("bring a run's skills with them", async () => {
    await using team = await teamWith(
      cluster,
      [{ id: "ask", executor: "agent", prompt: "Go.", skills: ["tidy"] }],
      {},
      {
        ...executors({ agent: `echo "$SPEC" > $BASE/spec; result` }, { skills: ["skills"] }),
        "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies.\n---\nSweep twice.\n",
      },
    );
    await team.submit();
    team.sh("rm -r skills .vernier");
    assertHas(await team.drain(), { done: 1 });
    assert.match(team.read("../spec"), /Sweep twice/);
  });

  await context.step("ask a person about a run that they cannot drive", async () => {
    await using team = await teamWith(cluster, [{ id: "ask", executor: "codex", prompt: "Go." }]);
    const waiting = team.vernier(["submit", "loop.json", "--wait", "--json"]);
    team.worker();
    assertHas(await waiting, {
      code: 1,
      json: {
        status: "needs_human",
        decision: { summary: /cannot drive it.*"codex" is not on PATH/ },
      },
    });
  });

  await context.step("are sent nothing that no machine could run", async () => {
    await using team = await teamWith(cluster, [{ id: "ask", executor: "codex", prompt: "Go." }]);
    const refusals = [
      [["--executor", "ask=codx"], /unknown executor "codx"/],
      [["--skill", "ask=nope"], /unknown skill "nope"/],
      [["--budget", "nope"], /unknown budget "nope"/],
      [["--usd-cap", "5"], /reports no cost/],
      [["--ref", "main"], /--ref needs --repo/],
      [["--repo", "https://ghp_token@git.invalid/a.git"], /^(?!.*ghp_token).*must hold no user/],
      [["--repo", "ext::sh"], /--repo takes/],
      [["--repo", ".", "--ref", "a:b"], /--ref takes/],
    ];
    for (const [flags, error] of refusals) {
      assertHas(await team.json(["submit", "loop.json", ...flags], 2), { error });
    }
    assert.deepEqual(await team.json(["runs"]), []);
  });
});
