import pg from "pg";
import { assert, assertHas } from "../support/assert.ts";
import { executors, tally } from "../support/loops.ts";
import { sql, testWithCluster } from "../support/postgres.ts";
import { until } from "../support/project.ts";
import { step, teamWith } from "./team.ts";

const anyRow = async (team, from) => (await sql(team.url, `SELECT FROM ${from}`)).length > 0;

/** Starts a worker, and signals it at its first use of a table. */
async function signalAt(team, table, signal) {
  const locker = new pg.Client(team.url);
  await locker.connect();
  try {
    await locker.query(`BEGIN; LOCK vernier.${table}`);
    const worker = team.worker();
    await until(() => anyRow(team, "pg_locks WHERE NOT granted"));
    worker.kill(signal);
    return worker;
  } finally {
    await locker.end();
  }
}

testWithCluster("A run", async (cluster, context) => {
  for (const signal of ["SIGSTOP", "SIGKILL", "SIGTERM"]) {
    await context.step(`keeps its place after a ${signal} before its first step`, async () => {
      const agent = "echo $VERNIER_RUN_ID >> $TALLY; result";
      const steps = [{ id: "ask", executor: "agent" }];
      await using team = await teamWith(cluster, steps, {}, executors({ agent }));
      const submit = () => team.submit("--token-cap", "1M");
      const runIds = [await submit(), await submit(), await submit()];
      // It has the lease, and is opening the run's budget.
      await signalAt(team, "logs", signal);
      await until(async () => !await anyRow(team, "vernier.runs WHERE vernier.is_held(runs)"));
      assertHas(await team.drain(), { done: 3 });
      assert.deepEqual(tally(team), runIds);
    });
  }

  // The larger loop fills the frozen worker's socket, so its session is never idle.
  for (const size of [10, 10_000_000]) {
    await context.step(`of ${size} bytes is freed from a worker that froze taking it`, async () => {
      await using team = await teamWith(cluster, [step("one")], { description: "x".repeat(size) });
      const runId = await team.submit();
      await signalAt(team, "evidence", "SIGSTOP");
      team.worker([], { VERNIER_LEASE_TTL_MS: "30000" });
      await until(async () => (await team.run(runId)).status === "done", 120_000);
      assert.deepEqual(tally(team), ["one"]);
    });
  }
});
