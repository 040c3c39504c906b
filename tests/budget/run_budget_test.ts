import * as fc from "fast-check";
import { raiseCap } from "../../lib/budget/approval.ts";
import { UNKNOWN_USAGE } from "../../lib/ledger/usage.ts";
import { assert, assertHas } from "../support/assert.ts";
import { until } from "../support/project.ts";
import { ask, NEVER, scratchStore, spend } from "./support.ts";

const OWNER = { by: "owner", words: "go on" };
const askUnwatched = (budget, execution, dollarShares = 1) =>
  budget.admit({ execution, stepId: "step", projected: { usd: 1 }, dollarShares }, NEVER);
const tokensOf = async (budget) => (await budget.balance()).tokens;

Deno.test("work that fits exactly is admitted, and one token more is refused", async () => {
  await using store = await scratchStore();
  const budget = await store.open("a", { cap: { tokens: 100 } });
  await (await ask(budget, 1, 80)).hold.settle(spend(80));
  assertHas(await ask(budget, 2, 21), {
    kind: "refused",
    summary: "cap 100 tokens: used 80, reserved 0, unknown 0, projected 21",
    enough: { tokens: 101 },
  });
  const { hold } = await ask(budget, 2, 20);
  assert.equal(await hold.overspent(spend(20)), false);
  assert.equal(await hold.overspent(spend(21)), true);
});

Deno.test("dollars add up without rounding errors", async () => {
  await using store = await scratchStore();
  const budget = await store.open("a", { cap: { usd: 0.3 } });
  await (await ask(budget, 1, { usd: 0.1 })).hold.settle(spend(5, 0.1));
  assertHas(await ask(budget, 2, { usd: 0.2 }), { hold: { remainingUsd: 0.2 } });
});

Deno.test("a raised cap outlasts the cap that the run started with", async () => {
  await using store = await scratchStore();
  await store.open("a", { cap: { tokens: 10, usd: 1 } });
  await assert.rejects(raiseCap(store, "a", { tokens: 50 }, { by: "x", words: " " }), /--words/);
  await raiseCap(store, "a", { tokens: 50, usd: null }, OWNER);
  const again = await store.open("a", { cap: { tokens: 10, usd: 1 } });
  assertHas(await again.balance(), { tokens: { cap: 50 }, usd: { cap: null } });
});

Deno.test("a projection is a tenth of the cap, then the step's cost with headroom", async () => {
  await using store = await scratchStore();
  const first = await store.open("a", { cap: { tokens: 1000 } });
  const { hold } = await ask(first, 1);
  assertHas(await tokensOf(first), { reserved: 100 });
  await hold.settle(spend(200));
  await ask(first, 2);
  assertHas(await tokensOf(first), { used: 200, reserved: 300 });
  for (const [cap, reserved] of [[5000, 300], [50, 50]]) {
    const later = await store.open(`cap-${cap}`, { cap: { tokens: cap } });
    await ask(later, 1);
    assertHas(await tokensOf(later), { reserved });
  }
});

Deno.test("spend that is unknown, or a lower bound, is charged at its hold", async () => {
  await using store = await scratchStore();
  const budget = await store.open("a", { cap: { tokens: 100 } });
  await (await ask(budget, 1, 30)).hold.settle(UNKNOWN_USAGE);
  await (await ask(budget, 2, 30)).hold.settle({ ...spend(10), lowerBound: true });
  assertHas(await budget.balance(), {
    tokens: { used: 10, reserved: 0, unknown: 50 },
    usd: { used: null, unpriced: 2 },
  });
});

Deno.test("of parallel branches those that fit start, and the rest wait in order", async () => {
  await using store = await scratchStore();
  const waits = [];
  const budget = await store.open("a", { cap: { tokens: 100 }, onWait: (why) => waits.push(why) });
  const requests = [1, 2, 3, 4].map((execution) => ask(budget, execution, 40));
  await until(() => waits.length > 0);
  assertHas(await tokensOf(budget), { reserved: 80 });
  await (await requests[0]).hold.settle(spend(20));
  await (await requests[2]).hold.settle(spend(20));
  await (await requests[1]).hold.settle(spend(21));
  assert.equal((await requests[3]).kind, "refused");
});

Deno.test("parallel branches are told shares of the dollars that add up to the cap", async () => {
  await using store = await scratchStore();
  const budget = await store.open("a", { cap: { usd: 10 } });
  const all = await Promise.all([1, 2, 3].map((execution) => askUnwatched(budget, execution, 3)));
  const total = all.reduce((sum, { hold }) => sum + hold.remainingUsd, 0);
  assert.ok(total <= 10 + 1e-6 && total > 9, String(total));
});

Deno.test("dollars that one run's agent was told of are not offered to another run's", async () => {
  await using store = await scratchStore();
  const shared = await store.open("shared", { cap: { usd: 10 } });
  const waited = Promise.withResolvers();
  const open = (id, cap) => store.open(id, { parent: "shared", cap, onWait: waited.resolve });
  const a = await askUnwatched(await open("a", { usd: 4 }), 1);
  const b = await askUnwatched(await open("b"), 1);
  assert.deepEqual([a.hold.remainingUsd, b.hold.remainingUsd], [4, 6]);
  const c = askUnwatched(await open("c"), 1);
  await waited.promise;
  // What cannot be measured is charged at the projection, not at the limit.
  await b.hold.settle(UNKNOWN_USAGE);
  assert.equal((await c).hold.remainingUsd, 5);
  assertHas(await shared.balance(), { usd: { reserved: 9, unknown: 1 } });
});

Deno.test("the cap that a refusal names admits the work, whatever its projection comes from", async () => {
  const amounts = fc.record({ cap: fc.integer({ min: 1, max: 1000 }), spent: fc.nat(2000) });
  const property = fc.asyncProperty(
    amounts,
    fc.constantFrom("tokens", "usd"),
    fc.constantFrom("step", "new step"),
    async ({ cap, spent }, unit, stepId) => {
      await using store = await scratchStore();
      const budget = await store.open("a", { cap: { [unit]: cap } });
      await (await ask(budget, 1)).hold.settle(spend(cap + spent, cap + spent));
      const { enough } = await budget.admit({ execution: 2, stepId }, NEVER);
      await raiseCap(store, "a", enough, OWNER);
      assert.equal((await budget.admit({ execution: 2, stepId }, NEVER)).kind, "admitted");
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 30 });
});

Deno.test("work that was ended is told a cap with which it gets further", async () => {
  await using store = await scratchStore();
  await store.open("shared", { cap: { tokens: 100 } });
  const { hold } = await ask(
    await store.open("a", { cap: { tokens: 900 }, parent: "shared" }),
    1,
    10,
  );
  assert.equal(await hold.overspent(spend(120)), true);
  assertHas(hold.remedy(spend(120)), { enough: { tokens: 300 }, budget: { id: "shared" } });
});

Deno.test("two runs that pass their holds cannot both take the room that is left", async () => {
  await using store = await scratchStore();
  await store.open("shared", { cap: { tokens: 100 } });
  const { hold: a } = await ask(await store.open("a", { parent: "shared" }), 1, 10);
  const { hold: b } = await ask(await store.open("b", { parent: "shared" }), 1, 10);
  assert.equal(await a.overspent(spend(70)), false);
  assert.equal(await b.overspent(spend(30)), false);
  assert.equal(await b.overspent(spend(31)), true);
});

Deno.test("a parent's refusal names it, and leaves no hold behind", async () => {
  await using store = await scratchStore();
  await store.open("shared", { cap: { tokens: 10 } });
  const run = await store.open("a", { cap: { tokens: 100 }, parent: "shared" });
  assertHas(await ask(run, 1, 11), { budget: { id: "shared" }, enough: { tokens: 11 } });
  assertHas(await tokensOf(run), { reserved: 0 });
});

Deno.test("a run inside a step draws on that step's hold, through every level", async () => {
  await using store = await scratchStore();
  await using elsewhere = await scratchStore();
  const top = await store.open("top", { cap: { tokens: 100 } });
  const { hold: outer } = await ask(top, 1, 100);
  await elsewhere.open("middle", { parent: "top", parentStore: store, within: 1 });
  const inner = await elsewhere.open("inner", { parent: "middle", within: 7 });
  const { hold } = await ask(inner, 1, 60);
  assertHas(await tokensOf(top), { used: 0, reserved: 100 });
  await hold.settle(spend(60));
  assertHas(await tokensOf(top), { used: 60, reserved: 40 });
  assert.equal((await ask(inner, 2, 41)).kind, "refused");
  assert.equal(await outer.overspent(spend(41)), true);
});

Deno.test("a run inside a step cannot have what that step has spent of its hold", async () => {
  for (const isShared of [false, true]) {
    await using store = await scratchStore();
    const cap = { tokens: 100 };
    await store.open("shared", { cap });
    const top = await store.open("top", isShared ? { parent: "shared" } : { cap });
    assert.equal(await (await ask(top, 1, 100)).hold.overspent(spend(90)), false);
    const inner = await store.open("inner", { parent: "top", within: 1 });
    assert.equal((await ask(inner, 1, 11)).kind, "refused");
    const { hold } = await ask(inner, 1, 5);
    assert.equal(await hold.overspent(spend(10)), false);
    assert.equal(await hold.overspent(spend(11)), true);
  }
});

Deno.test("a run inside a step gets only the dollars that the step's agent was not told of", async () => {
  await using store = await scratchStore();
  const top = await store.open("top", { cap: { usd: 10 } });
  assertHas(await askUnwatched(top, 1, 2), { hold: { remainingUsd: 5 } });
  const inner = await store.open("inner", { parent: "top", within: 1 });
  const { hold } = await askUnwatched(inner, 1);
  assert.equal(hold.remainingUsd, 5);
  await hold.settle(spend(1, 4.5));
  assertHas(await top.balance(), { usd: { used: 4.5, reserved: 5 } });
  assert.match((await askUnwatched(inner, 2)).summary, /--prices FILE/);
});

Deno.test("runs inside two sibling steps do not wait for each other for ever", async () => {
  await using store = await scratchStore();
  const top = await store.open("top", { cap: { tokens: 100 } });
  const steps = [await ask(top, 1, 50), await ask(top, 2, 50)];
  const kinds = await Promise.all(steps.map(async ({ hold }, index) => {
    const inner = await store.open(`inner-${index}`, { parent: "top", within: index + 1 });
    const { kind } = await ask(inner, 1, 70);
    await hold.settle(spend(0));
    return kind;
  }));
  assert.deepEqual(kinds.sort(), ["admitted", "refused"]);
});

Deno.test("a dead run's hold counts as unknown until its resume brings the real spend", async () => {
  await using store = await scratchStore();
  const shared = await store.open("shared", { cap: { tokens: 100 } });
  await ask(await store.open("a", { parent: "shared" }), 1, 80);
  const waiting = ask(await store.open("b", { parent: "shared" }), 1, 30);
  store.dead.add("a");
  assert.equal((await waiting).kind, "refused");
  assertHas(await tokensOf(shared), { used: 0, reserved: 0, unknown: 80 });
  await (await store.open("a")).reconcile(new Map([[1, spend(25)]]));
  assertHas(await tokensOf(shared), { used: 25, reserved: 0, unknown: 0 });
});

Deno.test("a wait ends when its signal aborts", async () => {
  await using store = await scratchStore();
  const stop = new AbortController();
  const onWait = () => stop.abort(new Error("enough"));
  const budget = await store.open("a", { cap: { tokens: 10 }, onWait });
  await ask(budget, 1, 10);
  await assert.rejects(ask(budget, 2, 10, stop.signal), /enough/);
});

Deno.test("random histories of runs, repeats and crashes agree with a simple model", async () => {
  const action = fc.record({
    run: fc.constantFrom("a", "b"),
    verb: fc.constantFrom("ask", "ask", "askAgain", "settle", "settleUnknown", "crash"),
    tokens: fc.nat(60),
  });
  const property = fc.asyncProperty(fc.array(action, { maxLength: 25 }), async (actions) => {
    await using store = await scratchStore();
    const shared = await store.open("shared", { cap: { tokens: 200 } });
    const runs = {};
    let waiting;
    const open = (id) =>
      store.open(id, { cap: { tokens: 130 }, parent: "shared", onWait: () => waiting.abort() });
    for (const id of ["a", "b"]) {
      runs[id] = { budget: await open(id), work: [], journal: new Map(), used: 0, unknown: 0 };
    }
    const held = (run) => run.work.reduce((sum, { tokens }) => sum + tokens, 0);
    const spent = (run) => run.used + run.unknown;
    const both = (figure) => figure(runs.a) + figure(runs.b);

    for (const [execution, { run: id, verb, tokens }] of actions.entries()) {
      const run = runs[id];
      if (verb === "ask") {
        waiting = new AbortController();
        const answer = await ask(run.budget, execution, tokens, waiting.signal)
          .catch(() => ({ kind: "waits" }));
        const fits = (count) => count(run) + tokens <= 130 && both(count) + tokens <= 200;
        const now = fits((each) => spent(each) + held(each));
        assert.equal(answer.kind, now ? "admitted" : fits(spent) ? "waits" : "refused");
        if (now) run.work.push({ execution, tokens, hold: answer.hold });
      } else if (verb === "crash") {
        // The journal knows of the first open execution, and of none after it.
        if (run.work[0]) run.journal.set(run.work[0].execution, spend(tokens));
        run.used += run.work[0] ? tokens : 0;
        run.work = [];
        run.budget = await open(id);
        await run.budget.reconcile(run.journal);
      } else if (verb === "askAgain" && run.work[0]) {
        assert.equal((await ask(run.budget, run.work[0].execution, 1, NEVER)).kind, "admitted");
      } else if (run.work[0]) {
        const work = run.work.shift();
        const usage = verb === "settle" ? spend(tokens) : UNKNOWN_USAGE;
        run.journal.set(work.execution, usage);
        await work.hold.settle(usage);
        await work.hold.settle(usage);
        if (verb === "settle") run.used += tokens;
        else run.unknown += work.tokens;
      }
      const { used, unknown } = run;
      assertHas(await tokensOf(run.budget), { used, unknown, reserved: held(run) });
      assertHas(await tokensOf(shared), {
        used: both((each) => each.used),
        unknown: both((each) => each.unknown),
        reserved: both(held),
      });
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 60 });
});
