import { isDatabase } from "../../lib/ledger/location.ts";
import { IdTaken } from "../../lib/ledger/run_id.ts";
import { defineLoop, openStore, runLoop } from "../../lib/mod.ts";
import { assert, assertHas } from "../support/assert.ts";
import { overBothStores } from "./both.ts";

const at = (second) => `2026-01-01T00:00:${String(second).padStart(2, "0")}.000Z`;
const meta = (runId, loopId = "loop", second = 0) => (
  { type: "meta", runId, loopId, loopVersion: "1", at: at(second) }
);
const note = (text) => ({ type: "note", text, at: at(59) });
const cancel = { type: "answer", verb: "cancel", by: "me", at: at(59) };

/** A database's runs keep their local files in the scratch folder. */
const create = (store, scratch, id) =>
  store.create(id, isDatabase(store.location) ? `${scratch}/local` : undefined);

async function linesOf(store, runId, from) {
  const lines = [];
  const end = await store.readLines(runId, (text, line) => lines.push([line, text]), from);
  return { lines, end };
}

overBothStores("A store", {
  async "gives a run whose id is taken another, and leaves the first as it was"(location, scratch) {
    await using store = await openStore(location);
    const ledger = isDatabase(location) ? { root: `${scratch}/local` } : undefined;
    const loop = await defineLoop({ id: "twin", ledger, steps: [{ id: "a", set: {} }] });
    const create = store.create.bind(store);
    let taken;
    // Another run draws the same id, and is there first.
    store.create = async (runId, root) => {
      if (taken === undefined) {
        await using claim = await create(taken = runId, root);
        await assert.rejects(create(runId, root), IdTaken);
        await claim.append([meta(runId)]);
      }
      return await create(runId, root);
    };
    const { runId, status } = await runLoop(store, loop, { workdir: scratch });
    assert.ok(status === "done" && runId !== taken);
    assert.equal((await linesOf(store, taken)).lines.length, 1);
  },

  async "gives back each line as it was appended, from any place read before"(location, scratch) {
    await using store = await openStore(location);
    await using claim = await create(store, scratch, "a");
    const entries = [meta("a"), note("nul \0, half \ud800, \u2028 'q' \\ 日本語 😀\n")];
    await claim.append(entries);
    const first = await linesOf(store, "a");
    assert.deepEqual(first.lines, entries.map((entry, n) => [n + 1, JSON.stringify(entry)]));
    for (let n = 0; n < 300; n++) await claim.append([note(n)]);
    const { lines } = await linesOf(store, "a", first.end);
    assert.deepEqual(
      lines.map(([line, text]) => [line, JSON.parse(text).text]),
      Array.from({ length: 300 }, (_, n) => [n + 3, n]),
    );
  },

  async "lists runs by prefix, loop and age, held or not"(location, scratch) {
    await using store = await openStore(location);
    for (const [id, loop, second] of [["b_1", "b", 3], ["a-2", "a", 2], ["a-1", "a", 1]]) {
      await using claim = await create(store, scratch, id);
      await claim.append([meta(id, loop, second)]);
    }
    await using held = await store.claim("a-2");
    await held.append([cancel]);
    const ids = async (filter) => (await store.summaries(filter)).map(({ runId }) => runId);
    assert.deepEqual(await ids(), ["a-1", "a-2", "b_1"]);
    assert.deepEqual(await ids({ last: 2 }), ["a-2", "b_1"]);
    assertHas(await store.summaries({ loop: "a", last: 1 }), [{ runId: "a-2", status: "stopped" }]);
    assert.deepEqual((await store.runIds("a-")).sort(), ["a-1", "a-2"]);
    assert.deepEqual([...await store.runIds("_"), ...await store.runIds("%")], []);
  },

  async "gives a lease to exactly one of many, and again once it is released"(location, scratch) {
    await using store = await openStore(location);
    {
      await using claim = await create(store, scratch, "a");
      await claim.append([meta("a")]);
      assertHas(await store.driverOf("a"), { pid: Deno.pid, alive: true });
    }
    assert.equal(await store.driverOf("a"), undefined);
    const tries = await Promise.allSettled(Array.from({ length: 8 }, () => store.claim("a")));
    const { fulfilled, rejected } = Object.groupBy(tries, ({ status }) => status);
    await using _winner = fulfilled[0].value;
    assert.deepEqual(rejected.map(({ reason }) => reason.type), Array(7).fill("lease_held"));
    await assert.rejects(store.remove("a"), { type: "lease_held" });
  },

  async "keeps evidence of any size, and nothing that a link points to"(location, scratch) {
    await using store = await openStore(location);
    await using claim = await create(store, scratch, "a");
    await claim.append([meta("a")]);
    const big = Uint8Array.from({ length: 700_000 }, (_, n) => n * n % 251);
    const read = async (path) => await new Response(await store.readEvidence("a", path)).bytes();
    Deno.mkdirSync(`${claim.dir}/folder`);
    Deno.writeFileSync(`${claim.dir}/folder/big`, big, { mode: 0o700 });
    Deno.writeTextFileSync(`${claim.dir}/empty`, "");
    Deno.writeTextFileSync(`${scratch}/private`, "private");
    Deno.symlinkSync(`${scratch}/private`, `${claim.dir}/link`);
    await claim.keep(["folder", "empty", "link", "missing"]);
    assert.deepEqual(await store.evidenceFiles("a"), [
      { path: "empty", executable: false },
      { path: "folder/big", executable: true },
    ]);
    assert.deepEqual(await read("folder/big"), big);
    assert.equal(await store.readEvidence("a", "link"), undefined);

    Deno.writeFileSync(`${claim.dir}/folder/big`, big.subarray(0, 5));
    await claim.keep(["folder/big"]);
    assert.deepEqual(await read("folder/big"), big.slice(0, 5));
  },

  async "removes a run with its evidence, and no other"(location, scratch) {
    await using store = await openStore(location);
    for (const id of ["a", "b"]) {
      await using claim = await create(store, scratch, id);
      await claim.pin("loop.json", "{}");
      await claim.append([meta(id)]);
    }
    await store.remove("a");
    assert.deepEqual(await store.runIds(""), ["b"]);
    assert.equal(await store.readEvidence("a", "loop.json"), undefined);
    assert.equal((await store.evidenceFiles("b")).length, 1);
  },

  async "shows every writer of a log the same entries, once each"(location) {
    await using store = await openStore(location);
    const views = Array.from({ length: 6 }, () => []);
    const logs = views.map((seen) => store.log("budgets/x", ({ n }) => seen.push(n)));
    await Promise.all(logs.flatMap((log, index) =>
      Array.from({ length: 10 }, () => {
        const next = () => views[index].length < 50 ? [{ n: views[index].length }] : [];
        return Promise.all([log.transact(next), log.refresh()]);
      })
    ));
    for (const log of logs) await log.refresh();
    for (const seen of views) assert.deepEqual(seen, Array.from({ length: 50 }, (_, n) => n));
    await store.log("memory/rules", () => {}).transact(() => [{}]);
    assert.deepEqual(await store.logNames("budgets"), ["x"]);
    assert.deepEqual((await store.allLogNames()).sort(), ["budgets/x", "memory/rules"]);
  },

  async "stores nothing if deciding throws, and names the line that is damaged"(location) {
    await using store = await openStore(location);
    const log = store.log("budgets/x", () => {});
    await assert.rejects(log.transact(() => assert.fail("undecided")), /undecided/);
    await log.transact(() => [{ ok: true }, { ok: false }]);
    await assert.rejects(store.log("budgets/x", ({ ok }) => assert.ok(ok, "bad")).refresh(), {
      type: "ledger_damaged",
      message: /budgets\/x(\.jsonl)?:2: bad/,
    });
  },
});
