import { assert, assertHas } from "../support/assert.ts";
import {
  counted,
  crashAtGate,
  entries,
  executors,
  GATE,
  isAlive,
  openGate,
  projectWith,
  runDir,
  sh,
  startUntilGate,
  tally,
} from "../support/loops.ts";
import { findOnPath, testWith, until, VERNIER } from "../support/project.ts";

/** Starts a grandchild in a new session that ignores SIGTERM and holds the pipes. */
const STUBBORN =
  `(setsid sh -c 'trap "" TERM; echo $$ > ../stubborn.tmp; mv ../stubborn.tmp ../stubborn; exec sleep 100' &); ` +
  "until test -e ../stubborn; do sleep 0.01; done";

testWith(
  ["setsid"],
  "a step that succeeds leaves no process, and no other is signalled",
  async () => {
    await using project = projectWith([sh("a", STUBBORN)]);
    const bystander = project.spawn(["sleep", "100"]);
    await project.json(["run", "loop.json"]);
    assert.ok(!isAlive(project.read("../stubborn")));
    assert.ok(isAlive(bystander.child.pid));
    assertHas(entries(project, "step_result")[0].notes, [/left 1 program running/]);
  },
);

testWith(
  ["setsid"],
  "a timeout ends the whole tree, is a result, and uses an attempt",
  async () => {
    await using project = projectWith([
      counted("a", `${STUBBORN}; sleep 100`, { timeout: "1s", maxAttempts: 2 }),
    ]);
    assertHas(await project.json(["run", "loop.json"], 1), { reason: "failed", attempt: 2 });
    assertHas(entries(project, "step_result")[0], {
      status: "interrupted",
      output: { error: /timeout/ },
    });
    assert.ok(!isAlive(project.read("../stubborn")));
  },
);

for (const [signal, code] of [["SIGINT", 130], ["SIGTERM", 143], ["SIGHUP", 129]]) {
  testWith(
    ["setsid"],
    `${signal} ends the step's tree, releases the lease and says how to resume`,
    async () => {
      await using project = projectWith([
        counted("a"),
        counted("b", `test -e ../gate || { ${STUBBORN}; }; ${GATE}`),
      ]);
      const driver = await startUntilGate(project);
      driver.kill(signal);
      assertHas(await driver.done, { code, stderr: /vernier resume test-/ });
      assert.ok(!isAlive(project.read("../stubborn")));
      assert.ok(!project.has(`${runDir(project)}/lease.json`));

      project.write({ "mine.txt": "a person's edit during the pause" });
      openGate(project);
      assertHas(await project.json(["resume", "latest"]), { status: "done", attempt: 1 });
      assert.deepEqual(tally(project), ["a", "b", "b"]);
      assertHas(entries(project, "external"), [{ changed: ["mine.txt"] }]);
    },
  );
}

testWith(["setsid"], "a closed terminal that finds ps at work still ends the step", async () => {
  await using project = projectWith([sh("a", `touch ../armed; ${GATE}`)]);
  project.sh("rm ../bin/ps");
  project.write({
    "../bin/ps": `#!/bin/sh
      ! rm ${project.base}/armed 2>/dev/null || { trap '' HUP; kill -HUP 0; exit 1; }
      exec ${findOnPath("ps")} "$@"`,
  });
  const driver = project.spawn([findOnPath("setsid"), "-w", ...VERNIER, "run", "loop.json"]);
  assertHas(await driver.done, { code: 129 });
});

for (const program of ["git", "ps"]) {
  testWith(
    ["setsid"],
    `a terminal's Ctrl-C that finds ${program} at work is a clean pause`,
    async () => {
      await using project = projectWith([counted("a", "touch ../armed"), counted("b")]);
      project.sh(`rm ../bin/${program}`);
      project.write({
        [`../bin/${program}`]: `#!/bin/sh
        ! rm ${project.base}/armed 2>/dev/null || kill -INT 0
        exec ${findOnPath(program)} "$@"`,
      });
      const driver = project.spawn([findOnPath("setsid"), "-w", ...VERNIER, "run", "loop.json"]);
      assertHas(await driver.done, { code: 130, stderr: /vernier resume test-/ });
      assertHas(await project.json(["resume", "latest"]), { status: "done" });
      assert.deepEqual(tally(project), ["a", "b"]);
    },
  );
}

testWith(
  ["setsid"],
  "after a killed driver, resume ends what is left before the step starts again",
  async () => {
    const again =
      "test -e ../stubborn && { ps -o stat= -p $(cat ../stubborn) | grep -v Z >> $TALLY; exit 0; }";
    await using project = projectWith([counted("a", `${again}; ${STUBBORN}; ${GATE}`)]);
    await crashAtGate(project);
    assert.ok(isAlive(project.read("../stubborn")));
    assertHas(await project.json(["runs"]), [{ status: "running", live: false, crashed: true }]);
    await project.json(["resume", "latest"]);
    assert.deepEqual(tally(project), ["a", "a"]);
  },
);

Deno.test("a recorded pid that now belongs to another process is left alone", async () => {
  await using project = projectWith([sh("a", GATE)]);
  await crashAtGate(project);
  openGate(project);
  const bystander = project.spawn(["sleep", "100"]);
  const path = `${runDir(project)}/running-1.json`;
  const trace = JSON.parse(project.read(path));
  const then = Date.now() - 3_600_000;
  project.write({
    [path]: {
      ...trace,
      tree: {
        ...trace.tree,
        since: then,
        seenAt: then,
        known: [{ pid: bystander.child.pid, startedAt: then }],
      },
    },
  });
  await project.json(["resume", "latest"]);
  assert.ok(isAlive(bystander.child.pid));
});

Deno.test("an executor that stays alive after its result is stopped, and succeeds", async () => {
  const mine =
    `echo x >> $TALLY; echo '{"type":"usage","inputTokens":3,"outputTokens":4}'; result '{"a":1}'; sleep 100`;
  await using project = projectWith([{ id: "a", executor: "mine" }], {}, executors({ mine }));
  assertHas(await project.json(["run", "loop.json"]), {
    output: { a: 1 },
    totals: { outputTokens: 4, unknownTokens: 0 },
  });
  assertHas(entries(project, "step_result"), [{ notes: [/stayed alive/] }]);
});

Deno.test("a child never inherits stdin, and a large prompt and a flood on stderr do not deadlock", async () => {
  const mine =
    '#!/bin/sh\nhead -c 1000000 /dev/zero >&2; echo "{\\"type\\":\\"result\\",\\"output\\":{\\"size\\":$(wc -c)}}"';
  const steps = [sh("reads", "cat > /dev/null"), {
    id: "a",
    executor: "mine",
    prompt: "é".repeat(150_000),
  }];
  await using project = projectWith(steps, {}, { ...executors({ mine: "" }), "mine.sh": mine });
  const { child, done } = project.start(["run", "loop.json", "--json"], { stdin: true });
  assert.ok((await done).json.output.size > 300_000);
  await child.stdin.close();
});

Deno.test("silence ends an executor, but steady output does not", async () => {
  const files = executors({
    chatty: "for n in $(seq 12); do echo $n; sleep 0.2; done; result",
    mute: "sleep 100",
  });
  const steps = ["chatty", "mute"].map((id) => ({
    id,
    executor: id,
    idleTimeout: "2s",
    maxAttempts: 1,
  }));
  await using project = projectWith(steps, {}, files);
  await project.json(["run", "loop.json"], 1);
  assertHas(entries(project, "step_result"), [{ status: "completed" }, {
    status: "interrupted",
    output: { code: "idle_timeout" },
  }]);
});

Deno.test("time in which the driver was frozen counts for no timeout", async () => {
  await using project = projectWith([sh("a", `${GATE}; sleep 0.3`, { timeout: "3s" })]);
  const driver = await startUntilGate(project);
  driver.kill("SIGSTOP");
  await new Promise((resolve) => setTimeout(resolve, 3500));
  driver.kill("SIGCONT");
  openGate(project);
  assert.equal((await driver.done).code, 0);
});

Deno.test("a reader that closes early ends show quietly, and leaves a run whole", async () => {
  const steps = Array.from({ length: 400 }, (_, n) => ({ id: `s${n}`, set: { n } }));
  await using project = projectWith(steps);
  const piped = (args, rest) =>
    project.spawn(["sh", "-c", `"$@" ${rest}`, "sh", ...VERNIER, ...args]).done;
  await piped(["run", "loop.json"], "2>&1 | head -1");
  await until(() => !project.has(`${runDir(project)}/lease.json`));
  assertHas(await project.json(["runs"]), [{ status: "done" }]);
  assertHas(await piped(["show", "latest", "--json"], "| head -1"), { stdout: "{\n", stderr: "" });
  assert.equal(
    (await piped(["show", "latest", "--json"], "| (sleep 1; cat)")).json.entries.length,
    1601,
  );
});

Deno.test("a step is ended although the process listing misses it", async () => {
  await using project = projectWith([sh("a", "sleep 5; touch ../survived", { timeout: "200ms" })]);
  project.sh("rm ../bin/ps");
  project.write({ "../bin/ps": `#!/bin/sh\n${findOnPath("ps")} "$@" | head -1\n` });
  await project.json(["run", "loop.json"], 1);
  assert.ok(!project.has("../survived"));
});
