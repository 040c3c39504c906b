import { openStore } from "../../lib/stores/open_store.ts";
import { assert, assertHas } from "../support/assert.ts";
import { isAlive, openGate, tally } from "../support/loops.ts";
import { PASSWORD, sql, testWithCluster } from "../support/postgres.ts";
import { findOnPath, until } from "../support/project.ts";
import { GATE, step, teamWith } from "./team.ts";

testWithCluster("The database", async (cluster, context) => {
  await context.step("is set up once by racing starts, and refused if it is newer", async () => {
    await using team = await teamWith(cluster, []);
    await Promise.all([
      ...Array.from({ length: 3 }, () => team.drain()),
      ...Array.from({ length: 3 }, () => team.json(["runs"])),
    ]);
    const url = await cluster.database();
    const stores = await Promise.all(Array.from({ length: 8 }, () => openStore(url)));
    for (const store of stores) await store[Symbol.asyncDispose]();
    assert.deepEqual(await sql(url, "SELECT version FROM vernier.migrations ORDER BY version"), [{
      version: 1,
    }, { version: 2 }]);
    await sql(team.url, "INSERT INTO vernier.migrations VALUES (999)");
    assertHas(await team.json(["runs"], 2), { error: /set up by a newer vernier/ });
  });

  await context.step("is migrated from its first version, with its runs", async () => {
    await using team = await teamWith(cluster, [step("one")]);
    await team.submit();
    await sql(
      team.url,
      "ALTER TABLE vernier.runs DROP submission; DELETE FROM vernier.migrations WHERE version > 1",
    );
    await team.submit();
    assertHas(await team.drain(), { done: 2 });
  });

  await context.step(
    "stores one of the submissions that drew one id, and refuses the rest",
    async () => {
      await using team = await teamWith(cluster, []);
      await using store = await openStore(team.url);
      const meta = {
        type: "meta",
        runId: "a",
        loopId: "l",
        loopVersion: "1",
        at: new Date().toISOString(),
      };
      const submit = async (id, text) => {
        const claim = store.submission(id, null);
        await claim.pin("loop.json", text);
        await claim.append([meta]);
        return text;
      };
      // The first goes alone, and the others share a statement.
      const tries = await Promise.allSettled([..."aabb"].map((id, n) => submit(id, `${n}`)));
      const stored = ["a", "b"].map(async (id) =>
        new Response(await store.readEvidence(id, "loop.json")).text()
      );
      assert.deepEqual(tries.flatMap(({ value }) => value ?? []), await Promise.all(stored));
    },
  );

  await context.step("can be read by a role that may not write", async () => {
    await using team = await teamWith(cluster, [step("one")]);
    await team.json(["run", "loop.json"]);
    await sql(team.url, "CREATE ROLE reader LOGIN PASSWORD 'p@ss/w+rd' IN ROLE pg_read_all_data");
    const url = team.url.replace(`vernier:${PASSWORD}`, "reader:p%40ss%2Fw+rd");
    assertHas(await team.json(["show", "latest", "--store", url]), { status: "done" });
  });

  await context.step("has a password that reaches no step, record or error", async () => {
    await using team = await teamWith(cluster, [step("one", "env; env > $BASE/env")]);
    const env = { DATABASE_URL: team.url, PGPASSWORD: PASSWORD };
    const outputs = [await team.vernier(["run", "loop.json", "--token-cap", "9k"], { env })];
    assert.equal(outputs[0].code, 0);
    const mistakes = [
      team.url.replace("vernier:", "nobody:"),
      `${team.url}-missing`,
      `${team.url}?sslmode=require`,
      team.url.replace(PASSWORD, `1/${PASSWORD}`),
      team.url.replace(PASSWORD, `1#${PASSWORD}`),
      team.url.replace("postgres:", "postgre:"),
    ];
    for (const url of mistakes) {
      outputs.push(await team.vernier(["runs", "--store", url], { env: { VERNIER_STORE: "" } }));
      assertHas(outputs.at(-1), { stderr: /^error: / });
    }
    const stored = await sql(
      team.url,
      `SELECT text FROM vernier.journal UNION ALL SELECT text FROM vernier.logs
      UNION ALL SELECT convert_from(data, 'UTF8') FROM vernier.evidence`,
    );
    const said = outputs.map(({ stdout, stderr }) => stdout + stderr);
    assert.doesNotMatch(JSON.stringify([said, stored, team.read("../env")]), RegExp(PASSWORD));
  });

  await context.step("runs nothing again when a row of a journal is gone", async () => {
    await using team = await teamWith(cluster, [
      step("one"),
      step("two", "true", { approval: true }),
    ]);
    await team.json(["run", "loop.json"], 1);
    await sql(team.url, `DELETE FROM vernier.journal WHERE text LIKE '%"step_result"%'`);
    assertHas(await team.json(["approve", "latest"], 1), { type: "ledger_damaged" });
  });

  await context.step("may restart under a running step", async () => {
    await using team = await teamWith(cluster, [step("one", GATE), step("two")]);
    const driver = team.start(["run", "loop.json"]);
    await team.atGate();
    await cluster.stop();
    assertHas(await team.json(["runs"], 1), {
      error: /^cannot reach postgres:\/\/127.0.0.1:\d+\/store/,
    });
    openGate(team);
    await cluster.start();
    assert.equal((await driver.done).code, 0);
    assert.deepEqual(tally(team), ["one", "two"]);
  });

  await context.step(
    "is waited for by a worker, which ends its step when the lease does",
    async () => {
      await using team = await teamWith(cluster, [step("one", `echo $$ > $BASE/pid; ${GATE}`)]);
      await team.submit();
      const worker = team.worker(["--until-idle", "--json"]);
      await team.atGate();
      await cluster.stop();
      await until(() => !isAlive(team.read("../pid")));
      openGate(team);
      await cluster.start();
      assertHas(await worker.done, { code: 0, json: { done: 1 } });
    },
  );

  await context.step({
    name: "is reached over TLS as the URL says",
    ignore: !findOnPath("openssl"),
    async fn() {
      await using team = await teamWith(cluster, []);
      const request = `${findOnPath("openssl")} req -x509 -newkey rsa:2048 -nodes -days 2`;
      team.sh(
        `exec 2>&1; for ca in ours other; do ${request} -subj /CN=$ca -keyout $ca.key -out $ca.crt; done
        ${request} -subj /CN=server -CA ours.crt -CAkey ours.key -keyout server.key -out server.crt \\
          -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext basicConstraints=CA:FALSE`,
      );
      for (const name of ["server.key", "server.crt"]) {
        cluster.write(`data/${name}`, team.read(name));
      }
      cluster.write("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256");
      await sql(team.url, "ALTER SYSTEM SET ssl = on");
      await cluster.restart("fast");
      const codes = {
        "sslmode=disable": 1,
        "sslmode=require": 0,
        "sslmode=verify-full": 1,
        "sslmode=verify-full&sslrootcert=other.crt": 1,
        "sslmode=verify-full&sslrootcert=ours.crt": 0,
      };
      for (const [options, code] of Object.entries(codes)) {
        await team.json(["runs", "--store", `${team.url}?${options}`], code);
      }
    },
  });
});
