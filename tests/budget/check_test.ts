import { assert, assertHas } from "../support/assert.ts";
import { Project, VERNIER } from "../support/project.ts";
import { Budget, OWNER } from "./support.ts";

const LARGE = {
  steps: [{ id: "1", calls: 3 }, { id: "2", calls: 3 }, { id: "3", calls: 3, readers: 2 }],
  roles: { specialist: {}, "red-team": {}, outside: { invisible: true } },
  callTokens: 750_000,
  readerTokens: 7_430_000,
  tail: 2_000_000,
  stopReserve: 2_480_000,
  rounding: 10_000,
};
const SMALL = {
  steps: ["1", "2", "3"].map((id) => ({ id, tokens: 100 })),
  roles: { a: { tokens: 100 }, b: { tokens: 100 }, outside: { tokens: 100, invisible: true } },
  tail: 0,
  stopReserve: 0,
};

for (const meter of ["--meter estimate", "--reading 0"]) {
  Deno.test(`of ten racing checks exactly the three that fit are admitted (${meter})`, async () => {
    await using project = new Project();
    const budget = await Budget.start(project, `--token-cap 120 --reserve 20 ${meter}`);
    const reading = meter.includes("reading") ? ["--reading", "0"] : [];
    const flags = ["--run", budget.id, "--step", "w", "--next", "w", "--projected", "30"];
    const results = await Promise.all(
      Array.from({ length: 10 }, () => project.vernier(["budget", "check", ...flags, ...reading])),
    );
    assert.deepEqual(results.map(({ code }) => code).sort(), [0, 0, 0, 3, 3, 3, 3, 3, 3, 3]);
    const { used, reserved } = await budget.json("status");
    assert.equal(used + reserved, 90);
  });
}

Deno.test("racing checks with one key hold once, and all get its reservation", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--token-cap 100 --meter estimate");
  const line = "check --next dispatch:a,a,a --projected 40 --key k";
  const answers = await Promise.all([1, 2, 3, 4].map(() => budget.json(line)));
  for (const answer of answers) {
    assertHas(answer, {
      reservationId: `${budget.id}-r1`,
      admitted: 2,
      remaining: ["a"],
      reserved: 80,
    });
  }
  assert.match(await budget.text("check --next b --key k", 2), /used for another check/);
});

Deno.test("a check with no estimate holds a tenth of the cap, however small", async () => {
  await using project = new Project();
  for (const [cap, reserved] of [["2.5M", 250_000], ["3", 1]]) {
    const budget = await Budget.start(project, `--token-cap ${cap} --meter estimate`);
    assertHas(await budget.json("check --next work"), { verdict: "continue", reserved });
  }
});

Deno.test("a hold that cannot be stored admits nothing", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--token-cap 100 --meter estimate");
  const before = project.read(budget.ledger);
  const limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", ...VERNIER];
  const { code, stdout } = await project
    .spawn([...limited, "budget", "check", "--run", budget.id, "--next", "a"]).done;
  assertHas({ code, stdout }, { code: 1, stdout: "" });
  assert.equal(project.read(budget.ledger), before);
});

Deno.test("a batch is admitted in part, and the rest is owed until it is asked for", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--token-cap 25M --reading 0", LARGE);
  const batch = "check --step 1 --next dispatch:specialist,specialist,red-team --reading 1M";
  assert.deepEqual((await budget.text(batch)).trimEnd().split("\n"), [
    "BUDGET: used=1000000 reserved=2250000 unknown=0 admission_cap=25000000 tail=4480000 " +
    "unit=reading-tokens meter=reading epoch=1 call=unknown call_floor=150000 above_floor=unknown " +
    "next=dispatch:specialist,specialist,red-team projected=14860000 " +
    "calibration=step:prior,dispatch:prior verdict=continue",
    "ADMIT: 2 of 3 (remaining=red-team)",
    `RESERVATION: id=${budget.id}-r2 next=dispatch:specialist,specialist tokens=14860000`,
    `RESERVATION_ID: ${budget.id}-r2`,
  ]);
  assert.match(
    await budget.text(`settle --reservation ${budget.id}-r2 --dispatched-at 1M --reading 5M`),
    /^DRIFT: .* projected=14860000 actual=4000000 ratio=0.27\nSETTLED: .* state=settled/,
  );
  assert.match(await budget.text("close", 3), /DROPPED: step=1 reservation=\S+-r2 roles=red-team/);
  // 7.43M × 1.5 × 4/14.86, rounded up.
  const rest = await budget.json("check --step 1 --next dispatch:red-team --reading 5M");
  assertHas(rest, { projected: 3_000_000, admitted: 1, remaining: [] });
  assert.match(await budget.text("close", 3), /UNRECONCILED: id=\S+-r3/);
  await budget.json(`release --reservation ${rest.reservationId}`);
  assert.match(await budget.text("close --reading 5.5M"), /BUDGET_FINAL: used=5500000 reserved=0/);
});

Deno.test("a dear step raises projections and the tail, and a cheap one spares the tail", async () => {
  await using project = new Project();
  const dear = await Budget.start(project, "--token-cap 99M --reading 0", LARGE);
  assert.match(
    await dear.text("check --step 1 --next 2 --reading 4.5M"),
    /ratio=2.00\n.* tail=8480000 .* projected=6750000 calibration=step:3.000,dispatch:prior/,
  );
  const cheap = await Budget.start(project, "--token-cap 99M --reading 0", LARGE);
  assert.match(await cheap.text("check --step 1 --next 2 --reading 1000"), / tail=4480000 /);
});

Deno.test("three per-call charges price a step at their median, with headroom", async () => {
  await using project = new Project();
  const budget = await Budget.start(
    project,
    "--token-cap 99M --reading 200k --prior-reading 0",
    LARGE,
  );
  await budget.json("note --step 1 --reading 1M --prior-reading 900k");
  const stale = await budget.text("note --step 1 --reading 2M --prior-reading 999k");
  assert.match(stale, /^CALL_UNKNOWN: [^]* call=unknown/);
  assert.match(
    await budget.text("check --step 1 --next 2 --reading 3M --prior-reading 2.1M"),
    /call=900000 .* projected=900000 calibration=.*,call:200000/,
  );
});

Deno.test("a stop lasts until the owner lifts it, and its printed cap is enough", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--token-cap 150 --meter estimate", SMALL);
  const stop = await budget.text("check --step 1 --next 2", 3);
  assert.match(
    stop,
    /STOP: reason=budget_exhausted spent=100 reserved=0 unknown=0 admission_cap=150/,
  );
  assert.match(
    stop,
    /BUDGET_CAP_REACHED.*\nRECOVER: .* --token-cap 300 .*\nVERNIER_RESULT: status=incomplete/,
  );
  await budget.json("check --next 2 --projected 1", 3);
  await budget.json("note --step 1", 3);
  await budget.json("resume", 3);
  await budget.json("resume --token-cap 300", 2);
  await budget.json(["resume --token-cap 300", ...OWNER], 2, { env: { VERNIER_STEP_KEY: "k" } });
  await budget.json(["resume --token-cap 300", ...OWNER]);
  await budget.json("check --step 1 --next 2");
  await budget.json("check --step 2 --next 3");
  assertHas(await budget.json("close"), { used: 300, reserved: 0, cap: 300 });
  assertHas((await budget.json("status")).approvals[0], { by: "Ana", words: "go on" });
  for (const line of ["check --next 1", `settle --reservation ${budget.id}-r1`, "resume"]) {
    assert.match(await budget.text(line, 2), /is closed/);
  }
});

Deno.test("a step that no check admitted cannot be reported as done", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--token-cap 1k --meter estimate", SMALL);
  assert.match(await budget.text("check --step 2 --next 3", 2), /the run is at step 1/);
  assert.match(
    await budget.text("check --step 1 --next 9", 2),
    /unknown step "9".* Known: 1, 2, 3/,
  );
  assert.match(await budget.text("check --next dispatch:constructor", 2), /unknown role/);
});

Deno.test("what the meter cannot see is charged as unknown, once", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--token-cap 1k --reading 0", SMALL);
  const first = await budget.json("check --next dispatch:a --reading 0");
  for (const _ of [1, 2]) {
    await budget.json(`settle --reservation ${first.reservationId} --unknown`);
  }
  const second = await budget.json("check --next dispatch:b,outside --reading 0");
  assertHas(await budget.json(`settle --reservation ${second.reservationId}`), {
    used: 0,
    reserved: 100,
    unknown: 200,
  });
});

Deno.test("each reserved reader starts once, and a pass is finished as a whole", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--token-cap 1k --meter estimate");
  const { reservationId: id } = await budget.json("check --next dispatch:a,b --projected 10");
  assert.match(await budget.text("settle --consume", 2), /BUDGET_CHECK_SKIPPED/);
  for (const code of [0, 0, 2]) await budget.json(`settle --consume --reservation ${id}`, code);
  assertHas(await budget.json(`release --reservation ${id}`), { state: "consumed" });
  await budget.json("check --next dispatch:c --projected 5");
  assertHas(await budget.json(`settle --finish --reservation ${id}`), { used: 25, reserved: 0 });

  await budget.json("settle --finish");
  assert.match(await budget.text("close", 3), /BUDGET_CHECK_SKIPPED/);
  assert.match(await budget.text(["close", ...OWNER]), /ACCEPTED: by=Ana words="go on"/);
});

Deno.test("a pass whose first batch was settled by itself still finishes, with its later ones", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--token-cap 1000 --meter estimate");
  const { reservationId } = await budget.json("check --next dispatch:a");
  await budget.json(`settle --consume --reservation ${reservationId}`);
  await budget.json(`settle --reservation ${reservationId}`);
  await budget.json("check --next dispatch:b");
  assertHas(await budget.json("settle --finish"), { used: 200, reserved: 0 });
  assert.match(await budget.text("settle --finish"), /BUDGET_CHECK_SKIPPED/);
});

Deno.test("the cap that an observed stop prints leaves room to go on", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--mode observe --token-cap 1000 --reading 0");
  const [, cap] = /--token-cap (\d+)/.exec(await budget.text("note --step a --reading 1001", 3));
  await budget.json([`resume --token-cap ${cap} --reading 1001`, ...OWNER]);
  await budget.json("note --step b --reading 1100");
});

Deno.test("observe mode reserves nothing, and stops only past the cap", async () => {
  await using project = new Project();
  const read = await Budget.start(
    project,
    "--token-cap 100 --mode observe --reading 5 --credits 1",
    SMALL,
  );
  assert.match(
    await read.text("note --step 1.2 --reading 105 --credits 2.5 --dispatched-at 55 --readers 2"),
    /^NOTE: 1:1.2 used=100 credits=1.5 readers=2 readers_tokens=50\n.* reserved=0 /,
  );
  await read.json("note --step 2 --reading 106", 3);
  assert.match(await read.text("close"), /BUDGET_TIMELINE: 1:1.2 used=100 .*; 2 used=101/);

  const estimated = await Budget.start(
    project,
    "--token-cap 150 --mode observe --meter estimate",
    SMALL,
  );
  assertHas(await estimated.json("note --step 1"), { used: 100 });
  assertHas(await estimated.json("note --step 2", 3), { used: 200 });
});

Deno.test("a dollar cap binds by the same rule", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--usd-cap 1 --reading 0 --usd-reading 10");
  assert.match(await budget.text("check --next a --reading 5", 2), /--usd-reading/);
  const line = "check --reading 5 --usd-reading 10.7 --projected-usd";
  assertHas(await budget.json(`${line} 0.3 --next a`), { usd: { used: 0.7, reserved: 0.3 } });
  assert.match(await budget.text(`${line} 0.01 --next b`, 3), /RECOVER: .* --usd-cap 1.01 /);
});

Deno.test("a large context delegates a segment, or stops a run that may not delegate", async () => {
  await using project = new Project();
  const plan = { ...SMALL, segments: [{ from: "2", to: "3" }] };
  const large = await Budget.start(
    project,
    "--token-cap 9M --reading 250k --prior-reading 0",
    plan,
  );
  assertHas(large.started, { verdict: "delegate", delegate: { from: "1", to: "3" }, reserved: 0 });

  const next = "check --step 1 --next 2 --reading 300k --prior-reading";
  const budget = await Budget.start(project, "--token-cap 9M --reading 0", plan);
  assert.match(
    await budget.text(`${next} 0`),
    /verdict=delegate\nDELEGATE: steps=2-3 vernier budget handoff/,
  );
  const small = await Budget.start(project, "--token-cap 9M --reading 0", plan);
  assertHas(await small.json(`${next} 1`), { verdict: "continue" });

  const never = await Budget.start(project, "--token-cap 9M --reading 0 --delegate never", plan);
  assertHas(await never.json(`${next} 0`, 3), { reason: "context_threshold" });
  await never.json(["resume", ...OWNER]);
  assertHas(await never.json(`${next} 0`), { verdict: "continue" });
});

Deno.test("mistakes in a plan or a cap are named, and start nothing", async () => {
  await using project = new Project({
    "plan.json":
      '\uFEFF{\r\n"steps": [{ "id": "a" },],\r\n"segments": [{ "from": "a", "to": "b" }] }',
  });
  const start = async (...flags) => (await project.json(["budget", "start", ...flags], 2)).error;
  assert.match(
    await start("--meter", "estimate", "--plan", "plan.json"),
    /^plan.json:3:35: .*unknown step "b"/,
  );
  assert.match(await start("--token-cap", "1e3"), /such as 25000000, 400k or 2.5M/);
  assert.match(await start("--token-cap", "5"), /BUDGET_METER_UNAVAILABLE/);
  assert.equal(
    (await project.vernier(["budget", "start"])).stdout,
    "BUDGET: unmetered admission_cap=none\n",
  );
  assert.ok(!project.has(".vernier"));
});

Deno.test("bad prices and a record's broken block are named at once", async () => {
  await using project = new Project({
    "prices.json": { m: { input: "3", output: 1 } },
    "notes.md": "```vernier-budget\n```\n",
  });
  const budget = await Budget.start(project, "--usd-cap 1 --meter estimate");
  assert.match(await budget.text("resume --prices prices.json", 2), /prices.json:3:\d+: m.input/);
  for (const [flag, file] of [["--prices", "prices.json"], ["--record", "notes.md"]]) {
    const { error } = await project.json(["budget", "start", "--meter=estimate", flag, file], 2);
    assert.ok(error.includes(file), error);
  }
});

Deno.test("a segment may name steps that follow the priced ones", async () => {
  await using project = new Project();
  const plan = { steps: [{ id: "1", tokens: 1000 }], segments: [{ from: "2", to: "3" }] };
  const budget = await Budget.start(project, "--token-cap 100k --meter estimate", plan);
  assertHas(await budget.json("check --step 1 --next 2"), { delegate: { from: "2", to: "3" } });
});

Deno.test("a calibration file replaces the priors, with or without a plan", async () => {
  await using project = new Project({ "host.json": { callTokens: 7, readerTokens: 9 } });
  const flags = "--token-cap 100 --meter estimate --calibration host.json";
  const plan = { steps: [{ id: "a", calls: 3 }], callTokens: 500 };
  assertHas((await Budget.start(project, flags, plan)).started, { reserved: 21 });
  const free = await Budget.start(project, flags);
  assertHas(await free.json("check --next a"), { projected: 7 });
  assertHas(await free.json("check --next dispatch:x,y"), { projected: 18 });
});

Deno.test("the printed cap is enough for a check that holds a share of the cap", async () => {
  await using project = new Project();
  const budget = await Budget.start(project, "--token-cap 1000 --meter estimate");
  await budget.json("check --projected 990");
  const [, cap] = /RECOVER: .* --token-cap (\d+)/.exec(await budget.text("check --next b", 3));
  await budget.json([`resume --token-cap ${cap}`, ...OWNER]);
  await budget.json("check --next b");
});
