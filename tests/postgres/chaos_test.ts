import { openStore } from "../../lib/stores/open_store.ts";
import { readRun } from "../../lib/ledger/read_run.ts";
import { findConfig } from "../../lib/loop/config.ts";
import { loadLoop } from "../../lib/loop/load.ts";
import { sleep } from "../../lib/platform/time.ts";
import { submitRun } from "../../lib/queue/submit.ts";
import { assert, assertHas } from "../support/assert.ts";
import { executors, tally } from "../support/loops.ts";
import { testWithCluster } from "../support/postgres.ts";
import { until } from "../support/project.ts";
import { teamWith } from "./team.ts";

const [RUNS, COST] = [200, 100];
/** Enough for three quarters of the steps. */
const CAP = RUNS * 2 * COST * 0.75;

/** The most that a budget had promised at any admission, worked out from its bare events. */
async function mostAdmitted(store, budget) {
  const charges = new Map();
  let most = 0;
  await store.log(`budgets/${budget}`, ({ events }) => {
    for (const { type, id, amount, used, unknown } of events) {
      if (type === "released") charges.delete(id);
      if (type === "settled") charges.set(id, (used?.tokens ?? 0) + (unknown?.tokens ?? 0));
      if (type !== "reserved") continue;
      charges.set(id, amount.tokens);
      most = Math.max(most, charges.values().reduce((sum, tokens) => sum + tokens));
    }
  }).refresh();
  return most;
}

testWithCluster(
  "200 runs under one cap outlast killed and frozen workers and a restart",
  async (cluster) => {
    const agent = `echo $VERNIER_STEP_KEY >> $TALLY
    until test $(wc -l < $TALLY) -le "$(cat ../allowed)"; do sleep 0.1; done
    echo '{"type":"usage","inputTokens":${COST},"outputTokens":0}'; result`;
    const steps = ["one", "two"].map((id) => ({
      id,
      executor: "agent",
      projected: { tokens: COST },
    }));
    await using team = await teamWith(cluster, steps, { observer: "hash" }, executors({ agent }));
    const { runId: budget } = await team.json(
      ["budget", "start", "--token-cap", `${CAP}`, "--meter", "estimate", "--reserve", "0"],
    );
    await using store = await openStore(team.url);
    const [loop, config] = [await loadLoop(team.path("loop.json")), await findConfig(team.dir)];
    const runIds = [];
    while (runIds.length < RUNS) {
      runIds.push(await submitRun(store, loop, { config, budget, workdir: team.dir }));
    }

    const hire = () => team.worker(["--concurrency", "3", "--until-idle"]);
    const workers = [hire(), hire(), hire()];
    // The steps may get only a little ahead, so that every fault falls on work that is going on.
    const afterSteps = (count) => {
      team.write({ "../allowed": `${count + 25}` });
      return until(() => tally(team).length >= count, 300_000);
    };
    const journals = () =>
      Promise.all(runIds.map(async (id) => (await readRun(store, id)).entries));
    const replace = async (index) => {
      const { kill, done } = workers[index];
      const early = await Promise.race([done, undefined]);
      assert.ok(!early, `a worker ended by itself: ${early?.stderr.slice(-2000)}`);
      kill();
      await done;
      workers[index] = hire();
    };

    await afterSteps(30);
    await replace(0);
    await afterSteps(70);
    workers[1].kill("SIGSTOP");
    const frozenHolds = async (condition) => {
      const query = `SELECT FROM vernier.runs WHERE pid = $1 AND ${condition}`;
      return (await store.database.query(query, [workers[1].child.pid])).length > 0;
    };
    await until(async () => !await frozenHolds("vernier.is_held(runs)"), 300_000);
    // Its runs are taken over only as places come free, so the others' steps must go on ending.
    for (let count = 90; await frozenHolds("holder IS NOT NULL"); count += 2) {
      assert.ok(count < 150, "runs that had not begun went ahead of the frozen worker's");
      await afterSteps(count);
      await sleep(300);
    }
    workers[1].kill("SIGCONT");
    await afterSteps(150);
    const seen = await journals();
    await cluster.restart("immediate");
    await afterSteps(220);
    await replace(2);
    team.write({ "../allowed": "1000000" });
    for (const { done } of workers) assertHas(await done, { code: 0 });

    const executions = Map.groupBy(tally(team), (key) => key);
    const endings = { done: 0, budget: 0 };
    for (const [index, entries] of (await journals()).entries()) {
      const { runId, status, reason } = await readRun(store, runIds[index]);
      assert.ok(status === "done" || reason === "budget", `${runId} is ${status} (${reason})`);
      endings[reason ?? status]++;
      assert.deepEqual(entries.slice(0, seen[index].length), seen[index]);
      for (const { id } of steps) {
        const own = entries.filter(({ stepId }) => stepId === id);
        const starts = own.filter(({ type }) => type === "step_started");
        const completion = own.findIndex(({ status }) => status === "completed");
        assert.ok(
          completion < 0 || own.indexOf(starts.at(-1)) < completion,
          `${runId} repeated ${id}`,
        );
        // A step starts only once its entry is acknowledged, so a lost entry would show here.
        const ran = [...executions].filter(([key]) => key.startsWith(`${runId}:${id}:`));
        assert.ok(
          ran.flatMap(([, times]) => times).length <= starts.length,
          `${runId} lost an entry`,
        );
      }
    }
    assert.ok(endings.done > RUNS / 2 && endings.budget > 0, JSON.stringify(endings));
    assert.equal(await mostAdmitted(store, budget), CAP);
    assert.ok(tally(team).length * COST <= CAP, `${tally(team).length} steps spent`);
    assertHas(await team.json(["budget", "status", "--run", budget]), { reserved: 0 });
  },
);
