import { shellLine } from "../../lib/platform/text.ts";
import { MODELS, testWithAgent, useAgent } from "../support/agents.ts";
import { assert, assertHas } from "../support/assert.ts";
import { FakeModel } from "../support/fake_model.ts";
import {
  crashAtGate,
  executors,
  GATE,
  openGate,
  projectWith,
  startUntilGate,
  tally,
} from "../support/loops.ts";
import { until, VERNIER } from "../support/project.ts";
import { Budget, OWNER } from "./support.ts";

const RUN = ["run", "loop.json"];
const spends = (tokens) => `echo '{"type":"usage","inputTokens":${tokens},"outputTokens":0}'`;
const works = (tokens, more = "true") => `echo ran >> $TALLY; ${spends(tokens)}; ${more}; result`;
const THIRTY_CENTS = {
  inputTokens: 100_000,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
};
const step = (id, executor, tokens, more) => ({
  id,
  executor,
  prompt: "Work.",
  projected: tokens ? { tokens } : undefined,
  ...more,
});

function onlyRun(project) {
  const [{ name }] = Deno.readDirSync(project.path(".vernier/runs"));
  return new Budget(project, name);
}

Deno.test("spend from before a crash still counts, and the printed command goes on", async () => {
  await using project = projectWith(
    [
      step("first", "big", 80),
      { id: "pause", run: ["sh", "-c", GATE] },
      step("second", "small", 30),
    ],
    { budget: { tokens: 100 } },
    executors({ big: works(80), small: works(30) }),
  );
  await crashAtGate(project);
  openGate(project);
  const run = onlyRun(project);
  const { code, stdout, stderr } = await project.vernier(["resume", run.id]);
  assert.equal(code, 1);
  assert.match(stdout + stderr, /used 80, reserved 0, unknown 0, projected 30/);
  assert.match(
    stdout + stderr,
    /vernier resume \S+ --token-cap 110 --approved-by WHO --words TEXT/,
  );
  assert.equal(tally(project).length, 1);

  await project.json(["resume", run.id, "--token-cap", "110"], 2);
  assertHas(await project.json(["resume", run.id, "--token-cap", "110", ...OWNER]), {
    status: "done",
  });
  assertHas(await run.json("status"), {
    used: 110,
    reserved: 0,
    cap: 110,
    approvals: [{ by: "Ana" }],
  });
});

Deno.test("a crash inside a step leaks no hold and forgets no spend", async () => {
  await using project = projectWith(
    [step("work", "gated", 30)],
    { budget: { tokens: 100 } },
    executors({ gated: works(10, GATE) }),
  );
  await crashAtGate(project);
  const run = onlyRun(project);
  assertHas(await run.json("status"), { reserved: 0, unknown: 30 });
  openGate(project);
  await project.json(["resume", run.id]);
  const { used, unknown, reserved } = await run.json("status");
  assertHas({ charged: used + unknown, reserved }, { charged: 40, reserved: 0 });
});

Deno.test("a run whose budget was lost is charged again from its journal", async () => {
  await using project = projectWith(
    [step("first", "big", 80), step("second", "big", 80)],
    { budget: { tokens: 100 } },
    executors({ big: works(80) }),
  );
  const { runId } = await project.json(RUN, 1);
  project.sh("rm -r .vernier/budgets");
  assertHas(await project.json(["resume", runId], 1), { status: "stopped", reason: "budget" });
  assert.equal(tally(project).length, 1);
});

for (
  const harm of ["rm -rf .vernier", `rm -rf .vernier; ${spends(10)}`, "rm -r .vernier/budgets"]
) {
  Deno.test(`a step that removes its budget pauses the run, and is still charged: ${harm}`, async () => {
    await using project = projectWith(
      [step("work", "vandal", 30)],
      { budget: { tokens: 100 } },
      executors({
        vandal: `${spends(20)}; test -e ../once || { touch ../once; ${harm}; }; result`,
      }),
    );
    const { totals } = await project.json(RUN, 1).then((result) => {
      assertHas(result, { status: "needs_human", reason: "tampered" });
      return result;
    });
    await project.json(["retry", "latest"]);
    assertHas(await project.json(["resume", "latest"]), { status: "done" });
    const { used, unknown } = await onlyRun(project).json("status");
    assert.ok(totals.inputTokens >= 20 && used + unknown >= totals.inputTokens + 20);
  });
}

Deno.test("live usage ends a step that has spent the rest of the cap", async () => {
  await using project = projectWith(
    [step("work", "greedy")],
    {},
    executors({ greedy: `${spends(60)}; ${spends(60)}; ${GATE}; result` }),
  );
  assertHas(await project.json([...RUN, "--token-cap", "100"], 1), {
    status: "stopped",
    reason: "budget",
  });
  assertHas(await onlyRun(project).json("status"), { used: 120, reserved: 0 });
});

Deno.test("of ten runs that share a cap, the three that fit run, and the budget stays open", async () => {
  await using project = projectWith(
    [step("work", "worker", 30)],
    {},
    executors({ worker: works(30) }),
  );
  const shared = await Budget.start(project, "--token-cap 100 --meter estimate");
  const results = await Promise.all(
    Array.from({ length: 10 }, () => project.vernier([...RUN, "--budget", shared.id])),
  );
  assert.deepEqual(results.map(({ code }) => code).sort(), [0, 0, 0, 1, 1, 1, 1, 1, 1, 1]);
  assert.equal(tally(project).length, 3);
  assertHas(await shared.json("check --next rest --projected 10"), { used: 90, reserved: 10 });
});

Deno.test("a run waits for another's hold, and stops waiting if that one's driver dies", async () => {
  for (const dies of [false, true]) {
    await using project = projectWith(
      [step("work", "gated", 60)],
      {},
      executors({ gated: works(10, GATE) }),
    );
    const shared = await Budget.start(project, "--token-cap 100 --meter estimate");
    const args = [...RUN, "--budget", shared.id];
    const first = await startUntilGate(project, args);
    const second = project.start(args);
    await until(() => [...Deno.readDirSync(project.path(".vernier/budgets"))].length === 3);
    assert.equal(tally(project).length, 1);
    if (dies) first.kill();
    else openGate(project);
    assert.equal((await second.done).code, dies ? 1 : 0);
    openGate(project);
    assertHas(await shared.json("status"), {
      used: dies ? 0 : 20,
      reserved: 0,
      unknown: dies ? 60 : 0,
    });
  }
});

Deno.test("a run inside a step draws on its parent's cap, even when the step holds all of it", async () => {
  const inner = { id: "inner", steps: [step("a", "worker", 60), step("b", "worker", 60)] };
  await using project = projectWith([step("outer", "nesting", 100)], { budget: { tokens: 100 } }, {
    "inner.json": inner,
    ...executors({
      worker: works(60),
      nesting: `${shellLine(VERNIER)} run inner.json --json > ../inner.json; ${spends(5)}; result`,
    }),
  });
  const { runId } = await project.json(RUN);
  assertHas(JSON.parse(project.read("../inner.json")), { status: "stopped", reason: "budget" });
  assertHas(await new Budget(project, runId).json("status"), { used: 65, reserved: 0, unknown: 0 });
});

Deno.test("a run inside a step, and that step, stay under a shared cap together", async () => {
  const waitUntil = (line) => `until ${line}; do sleep 0.02; done`;
  const outerHasSpent = waitUntil("grep -q overran .vernier/budgets/test-*");
  const inner = `${shellLine(VERNIER)} run inner.json --json > ../inner.json`;
  await using project = projectWith([step("outer", "nesting", 60)], {}, {
    "inner.json": { id: "inner", steps: [step("a", "worker", 10)] },
    ...executors({
      nesting: `${inner} & ${waitUntil("test -e ../admitted")}; ${spends(55)}; wait; result`,
      worker: `touch ../admitted; ${outerHasSpent}; ${spends(50)}; sleep 20; result`,
    }),
  });
  const shared = await Budget.start(project, "--token-cap 100 --meter estimate");
  await project.vernier([...RUN, "--budget", shared.id]);
  assertHas(JSON.parse(project.read("../inner.json")), { status: "stopped", reason: "budget" });
});

Deno.test("a run inside a step cannot leave its parent's cap for another budget", async () => {
  await using project = projectWith([step("outer", "nesting", 10)], { budget: { tokens: 100 } }, {
    "inner.json": { id: "inner", steps: [step("a", "worker", 60)] },
    ...executors({
      worker: works(600),
      nesting: `${
        shellLine(VERNIER)
      } run inner.json --budget "$OTHER" --json > ../inner.json; result`,
    }),
  });
  const other = await Budget.start(project, "--token-cap 1M --meter estimate");
  await project.json(RUN, 0, { env: { OTHER: other.id } });
  assertHas(JSON.parse(project.read("../inner.json")), {
    exitCode: 2,
    error: /Leave out --budget/,
  });
  assert.deepEqual(tally(project), []);
});

Deno.test("usage that names no model is priced too, beside usage that names one", async () => {
  const named = `echo '{"type":"usage","inputTokens":1000000,"outputTokens":0,"model":"m"}'`;
  await using project = projectWith([step("work", "mixed")], {}, {
    ...executors({ mixed: `${spends(1e6)}; ${named}; ${spends(1e6)}; result` }),
    "../prices.json": { m: { input: 1, output: 1 }, "*": { input: 2, output: 2 } },
  });
  await project.json([...RUN, "--usd-cap", "10", "--prices", "../prices.json"]);
  assertHas(await onlyRun(project).json("status"), { usd: { used: 5 } });
});

Deno.test("an executor that reports no cost is charged its dollar holds, as unknown", async () => {
  await using project = projectWith(
    ["a", "b"].map((id) => step(id, "worker", 0, { projected: { usd: 0.6 } })),
    {},
    executors({ worker: works(5) }),
  );
  await project.json([...RUN, "--usd-cap", "1"], 1);
  assertHas(await onlyRun(project).json("status"), { usd: { used: null, unknown: 0.6 } });
});

testWithAgent(
  "codex",
  "a dollar cap on an agent with no cost is refused before it starts",
  async () => {
    await using project = projectWith([step("work", "codex")]);
    await using model = new FakeModel();
    useAgent(project, "codex", model);
    const shared = await Budget.start(project, "--usd-cap 1 --meter estimate");
    for (const flags of [["--usd-cap", "1"], ["--budget", shared.id]]) {
      assert.match((await project.json([...RUN, ...flags], 2)).error, /reports no cost/);
    }
    assert.equal(model.requests.length, 0);
  },
);

testWithAgent(
  "claude",
  "a dollar cap binds inside a Claude Code step, with no prices",
  async () => {
    await using project = projectWith([step("work", "claude", 0, { effects: { allow: ["**"] } })]);
    const usage = THIRTY_CENTS;
    await using model = new FakeModel([...Array(9).fill({ shell: "true", usage }), {
      text: "Done.",
    }]);
    useAgent(project, "claude", model);
    assertHas(await project.json([...RUN, "--usd-cap", "1"], 1), {
      status: "stopped",
      reason: "budget",
    });
    assert.equal(model.requests.length, 4);
    const { stdout } = await project.vernier(["show", "latest"]);
    assert.match(stdout, /vernier resume \S+ --usd-cap 3 --approved-by/);
    assertHas(await onlyRun(project).json("status"), {
      usd: { used: 1.2, reserved: 0, unknown: 0 },
    });
  },
);

testWithAgent("claude", "a run inside a Claude Code step cannot double a dollar cap", async () => {
  const work = step("work", "claude", 0, { effects: { allow: ["**"] } });
  const rates = { input: 3, output: 15 };
  for (
    const [prices, innerRequests, used] of [[[], 0, 1.2], [["--prices", "../prices.json"], 2, 1.5]]
  ) {
    await using project = projectWith([work], {}, {
      "inner.json": { id: "inner", steps: [{ ...work, prompt: "Inner." }] },
      "../prices.json": { [MODELS.claude.priced]: rates },
    });
    const isInner = ({ prompt }) => prompt.includes("Inner.");
    await using model = new FakeModel(() => ({
      shell: model.requests.length === 2
        ? `${shellLine(VERNIER)} run inner.json > ../inner.txt 2>&1`
        : "true",
      usage: THIRTY_CENTS,
      // By now the outer step has reported a response past the cap, and must be ended.
      hang: model.requests.length > 5,
    }));
    useAgent(project, "claude", model);
    const { runId } = await project.json([...RUN, "--usd-cap", "1", ...prices], 1);
    assert.equal(model.requests.filter(isInner).length, innerRequests);
    assert.equal(/--prices FILE/.test(project.read("../inner.txt")), prices.length === 0);
    assertHas(await new Budget(project, runId).json("status"), { usd: { used } });
  }
});

Deno.test("a run on a stopped budget prints a command that lifts the stop", async () => {
  await using project = projectWith(
    [step("work", "worker", 30)],
    {},
    executors({ worker: works(30) }),
  );
  const shared = await Budget.start(project, "--token-cap 100 --meter estimate");
  await shared.json("check --next big --projected 101", 3);
  const { stdout, stderr } = await project.vernier([...RUN, "--budget", shared.id]);
  assert.match(stdout + stderr, /budget resume --run \S+ --token-cap 100 --approved-by/);
  await shared.json(["resume --token-cap 100", ...OWNER]);
  await project.json(["resume", "latest"]);
});

testWithAgent(
  "claude",
  "racing Claude Code runs pass a shared dollar cap by one response",
  async () => {
    await using project = projectWith([step("work", "claude", 0, { effects: { allow: ["**"] } })]);
    await using model = new FakeModel(() => ({ shell: "true", usage: THIRTY_CENTS }));
    useAgent(project, "claude", model);
    project.write({ "../prices.json": { "another-model": { input: 1, output: 1 } } });
    for (const prices of [[], ["--prices", "../prices.json"]]) {
      const shared = await Budget.start(project, "--usd-cap 1 --meter estimate");
      const args = [...RUN, "--budget", shared.id, ...prices];
      await Promise.all([1, 2, 3].map(() => project.json(args, 1)));
      assertHas(await shared.json("status"), { usd: { used: 1.2, reserved: 0 } });
    }
  },
);

testWithAgent(
  "claude",
  "Claude Code branches share a dollar cap, and still run together",
  async () => {
    const steps = [{ id: "nap", run: ["sleep", "{{ item }}"] }, step("work", "claude")];
    await using project = projectWith([{ id: "both", forEach: [0, 0.3], concurrency: 2, steps }]);
    const together = Promise.withResolvers();
    let asked = 0;
    await using model = new FakeModel(async () => {
      if (++asked === 2) together.resolve();
      await together.promise;
      return { text: "Done." };
    });
    useAgent(project, "claude", model);
    await project.json([...RUN, "--usd-cap", "1"]);
  },
);

Deno.test("a step that was ended for a cap prints a command with which it finishes", async () => {
  for (const isShared of [false, true]) {
    const greedy = `[ -e ../again ] || { touch ../again; ${spends(120)}; sleep 60; }; ${
      spends(130)
    }; result`;
    await using project = projectWith([step("work", "greedy", 10)], {}, executors({ greedy }));
    project.write({ "../bin/vernier": `#!/bin/sh\nexec ${shellLine(VERNIER)} "$@"\n` });
    const shared = await Budget.start(project, "--token-cap 100 --meter estimate");
    const flags = isShared ? ["--budget", shared.id] : ["--token-cap", "100"];
    const { stdout, stderr } = await project.vernier([...RUN, ...flags]);
    const [command] = /vernier .*--token-cap 300 .*/.exec(stdout + stderr);
    assert.match(project.sh(`(${command}) 2>&1`), /is done/);
  }
});
