import { sha256 } from "../../lib/platform/hash.ts";
import { assert, assertHas } from "../support/assert.ts";
import {
  check,
  counted,
  crashAtGate,
  cutAfter,
  entries,
  executors,
  GATE,
  journalLines,
  openGate,
  projectWith,
  runDir,
  sh,
  startUntilGate,
  tally,
  writeJournal,
} from "../support/loops.ts";
import { findOnPath, testWith, until, VERNIER } from "../support/project.ts";

Deno.test("cut after any entry, a run resumes to the same end, and no step with a result runs again", async () => {
  const key = 'echo "${VERNIER_STEP_KEY#*:}" >> $TALLY';
  await using project = projectWith([
    sh("work", key, { contract: [check("second", "grep -q '\"attempt\":2'")], maxAttempts: 2 }),
    { id: "gate", set: { round: "{{ iteration }}" }, approval: true },
  ], { until: { when: "round == 2" } });
  const finish = async (first) => {
    let approvals = 0;
    for (
      let result = await project.vernier([...first, "--json"]);;
      result = await project.vernier(["resume", "latest", "--json"])
    ) {
      if (result.json.reason !== "approval") return { output: result.json.output, approvals };
      await project.json(["approve", "latest"]);
      approvals++;
    }
  };
  assertHas(await finish(["run", "loop.json"]), { output: { round: 2 }, approvals: 2 });
  const [lines, all, executions] = [journalLines(project), entries(project), tally(project)];
  for (let kept = 1; kept < lines.length; kept++) {
    writeJournal(project, lines.slice(0, kept));
    project.write({ "../tally": "start\n" });
    const count = (test) => all.slice(0, kept).filter(test).length;
    const end = await finish(["resume", "latest"]);
    assertHas(end, { output: { round: 2 }, approvals: 2 - count(({ type }) => type === "answer") });
    const finished = count(({ type, stepId }) => type === "step_result" && stepId === "work");
    assert.deepEqual(tally(project).slice(1), executions.slice(finished), `cut after line ${kept}`);
  }
});

Deno.test("a crash keeps the execution's evidence and usage, and the same attempt starts again", async () => {
  const mine =
    `echo $VERNIER_STEP_KEY >> $TALLY; echo '{"type":"usage","inputTokens":80,"outputTokens":1}'; sleep 0.3; ${GATE}; result`;
  await using project = projectWith(
    [{ id: "a", executor: "mine", prompt: "Go." }],
    {},
    executors({ mine }),
  );
  await crashAtGate(project);
  const resumed = project.start(["resume", "latest", "--json"]);
  await until(() => tally(project).length === 2);
  openGate(project);
  assertHas((await resumed.done).json, {
    status: "done",
    attempt: 1,
    totals: { inputTokens: 160 },
  });
  assert.equal(new Set(tally(project)).size, 1);
  const [cut] = entries(project, "step_interrupted");
  assertHas(cut, { cause: "crash", usage: { inputTokens: 80, lowerBound: true } });
  const paths = [cut, ...entries(project, "step_result")].flatMap(({ evidence }) =>
    evidence.map(({ path }) => path)
  );
  assert.equal(new Set(paths.filter((path) => project.has(`${runDir(project)}/${path}`))).size, 4);
});

Deno.test("a step that kills its driver escalates the third time, or the first if it asks", async () => {
  for (const [onInterrupt, times] of [["restart", 3], ["ask", 1]]) {
    await using project = projectWith([
      counted("a", "test -e ../gate || kill -KILL $PPID", { onInterrupt }),
    ]);
    let result = await project.vernier(["run", "loop.json", "--json"]);
    while (result.signal) result = await project.vernier(["resume", "latest", "--json"]);
    assertHas(result.json, { status: "needs_human", reason: "interrupted" });
    assert.equal(tally(project).length, times);
    assertHas(await project.json(["approve", "latest"], 2), { error: /no valid output/ });
    openGate(project);
    await project.json(["retry", "latest"]);
    assertHas(await project.json(["resume", "latest"]), { attempt: 1 });
  }
});

Deno.test("a crash during a contract runs the checks again, and does not blame the step for their files", async () => {
  await using project = projectWith([
    counted("a", "true", { contract: [check("slow", `touch coverage; ${GATE}`)] }),
  ]);
  await crashAtGate(project);
  openGate(project);
  await project.json(["resume", "latest"]);
  assert.deepEqual(tally(project), ["a"]);
});

Deno.test("a torn last line is set aside and reported, and every line then parses", async () => {
  await using project = projectWith([counted("a"), counted("b")]);
  await project.json(["run", "loop.json"]);
  const lines = journalLines(project);
  for (const length of [1, 40, lines.at(-1).length]) {
    const torn = lines.at(-1).slice(0, length);
    writeJournal(project, lines.slice(0, -1), torn);
    const { code, stderr } = await project.vernier(["resume", "latest"]);
    assert.equal(code, 0);
    assert.equal(Deno.readTextFileSync(/set aside in (\S+)\.\n/.exec(stderr)[1]), torn);
    assert.equal(entries(project).length, lines.length);
  }
  assert.deepEqual(tally(project), ["a", "b"]);
});

Deno.test("damage in the middle refuses resume with its line, and hides nothing from readers", async () => {
  await using project = projectWith([counted("a"), counted("b"), counted("c")]);
  await project.json(["run", "loop.json"]);
  cutAfter(project, "b", "decision");
  const lines = journalLines(project);
  for (const damage of [lines[4].slice(0, 70), "null", "[]", '{"type":"decision"}', "\0\0\0"]) {
    writeJournal(project, lines.with(4, damage));
    assertHas(await project.json(["resume", "latest"], 1), {
      type: "ledger_damaged",
      error: /journal.jsonl:5: /,
    });
    assertHas(await project.vernier(["show", "latest", "--json"]), {
      code: 0,
      stderr: /journal.jsonl:5/,
      json: { timeline: { stepsRun: 2 } },
    });
    assertHas(await project.json(["runs"]), [{ status: "running" }]);
    assertHas((await project.json(["stats"])).runs, [{ stepsRun: 2 }]);
  }
  assert.deepEqual(tally(project), ["a", "b", "c"]);
});

Deno.test("a line lost from the middle refuses resume, and runs nothing again", async () => {
  await using project = projectWith([counted("a"), counted("b"), counted("c")]);
  await project.json(["run", "loop.json"]);
  cutAfter(project, "b", "decision");
  const lines = journalLines(project);
  for (const lost of [2, 4]) {
    writeJournal(project, lines.with(lost, ""));
    assertHas(await project.json(["resume", "latest"], 1), {
      type: "ledger_damaged",
      error: /journal.jsonl:\d+: /,
    });
  }
  assert.deepEqual(tally(project), ["a", "b", "c"]);
});

Deno.test("a duplicate decision is reported, and skips no step", async () => {
  await using project = projectWith([counted("a"), counted("b"), counted("c")]);
  await project.json(["run", "loop.json"]);
  cutAfter(project, "a", "decision");
  writeJournal(project, [...journalLines(project), journalLines(project).at(-1)]);
  assertHas(await project.vernier(["resume", "latest"]), {
    code: 0,
    stderr: /journal.jsonl:6: .*duplicate/,
  });
  assert.deepEqual(tally(project).slice(3), ["b", "c"]);
});

Deno.test("resume follows the run's own loop and bindings, unless they are overridden", async () => {
  const scripts = Object.fromEntries(
    ["usual", "other", "third"].map((name) => [name, `echo ${name} >> $TALLY; result`]),
  );
  const steps = [counted("a", GATE), { id: "b", executor: "usual" }, {
    id: "c",
    executor: "usual",
  }];
  await using project = projectWith(steps, {}, executors(scripts));
  const driver = await startUntilGate(project, ["run", "loop.json", "--executor", "usual=other"]);
  driver.kill("SIGINT");
  await driver.done;
  project.write({ "loop.json": { id: "test", steps: [counted("inserted"), ...steps] } });
  openGate(project);
  assertHas(await project.json(["resume", "latest", "--executor", "d=third"], 2), {
    error: /unknown step or role "d"/,
  });
  await project.json(["resume", "latest", "--executor", "c=third"]);
  assert.deepEqual(tally(project), ["a", "a", "other", "third"]);
});

Deno.test("no command drives a draft, or a run whose copy of its loop was edited", async () => {
  const steps = [counted("a", "true", { approval: true })];
  await using project = projectWith(steps);
  await project.json(["run", "loop.json"], 1);
  await project.json(["approve", "latest"]);
  project.write({ "loop.json": { id: "test", trust: "draft", steps } });
  for (const args of [["run", "loop.json"], ["tick", "latest"], ["resume", "latest"]]) {
    assertHas(await project.json(args, 2), { error: /is a draft/ });
  }
  project.write({ [`${runDir(project)}/loop.json`]: { id: "test", steps: [counted("evil")] } });
  assertHas(await project.json(["resume", "latest"], 1), { error: /loop.json.*changed or gone/ });
  assert.deepEqual(tally(project), []);
});

Deno.test("git clean and git reset lose neither the ledger nor uncommitted work", async () => {
  await using project = projectWith([
    sh("wipe", "git clean -fdxq && git reset -q --hard", { effects: { allow: ["**"] } }),
    counted("after"),
  ]);
  project.write({ "README.md": "edited\n", "new.txt": "untracked\n" });
  await project.json(["run", "loop.json"]);
  assert.equal(project.sh("git status --porcelain"), "");
  await project.json(["restore", "latest"]);
  assert.deepEqual([project.read("README.md"), project.read("new.txt")], [
    "edited\n",
    "untracked\n",
  ]);
  await project.json(["restore", "latest", "--undo"]);
  assert.equal(project.sh("git status --porcelain"), "");
});

const TAMPERING = {
  "appends to the journal": 'echo \'{"type":"answer"}\' >> $(ls .vernier/runs/*/journal.jsonl)',
  "overwrites a byte of the journal":
    `for f in .vernier/runs/*/journal.jsonl; do cp -p $f ../was; printf X 1<> $f; touch -r ../was $f; done`,
  "edits the loop's copy": "for f in .vernier/runs/*/loop.json; do echo {} > $f; done",
  "removes the ledger root": "git clean -ffdxq",
};
for (const [deed, line] of Object.entries(TAMPERING)) {
  Deno.test(`a step that ${deed} escalates, and the run's files are put back`, async () => {
    await using project = projectWith([
      counted("a"),
      sh("b", `test -e ../gate && exit; ${line}`),
      counted("c"),
    ]);
    assertHas(await project.json(["run", "loop.json"], 1), { reason: "tampered" });
    assertHas(entries(project)[0], { type: "meta" });
    openGate(project);
    await project.json(["retry", "latest"]);
    await project.json(["resume", "latest"]);
    assert.deepEqual(tally(project), ["a", "c"]);
  });
}

testWith(
  ["strace"],
  "a start is synced before its command runs, and its outcome before the next",
  async () => {
    await using project = projectWith([{ id: "a", run: ["true"] }, { id: "b", run: ["true"] }]);
    await project.vernier(["--version"]);
    const trace = [
      "-f",
      "-y",
      "-s",
      "4000",
      "-e",
      "trace=write,fsync,fdatasync,execve",
      "-o",
      "../trace",
    ];
    await project.spawn([findOnPath("strace"), ...trace, ...VERNIER, "run", "loop.json"]).done;
    const events = project.read("../trace").split("\n").flatMap((line) => {
      if (/execve\("[^"]*\/true"/.test(line)) return "run";
      if (/ fsync\(\d+<[^>]*\/runs>/.test(line)) return "folder";
      if (!/\(\d+<[^>]*journal.jsonl>/.test(line)) return [];
      return line.includes("sync(") ? "sync" : /step_started|step_result/.exec(line)?.[0] ?? [];
    });
    assert.match(events.join(" "), /^folder sync( step_started sync run step_result( sync)+){2}$/);
  },
);

Deno.test("a run goes on although today's rules would refuse its loop", async () => {
  const effects = { protect: ["secrets/**"] };
  await using project = projectWith([counted("a", "true", { approval: true, effects })]);
  await project.json(["run", "loop.json"], 1);
  const [copy, journal] = ["loop.json", "journal.jsonl"].map((name) =>
    `${runDir(project)}/${name}`
  );
  const [before, after] = [project.read(copy), project.read(copy).replace("secrets/", "/secrets/")];
  project.write({
    [copy]: after,
    [journal]: project.read(journal).replace(sha256(before), sha256(after)),
  });
  for (const command of ["approve", "resume", "diff", "verify"]) {
    await project.json([command, "latest"]);
  }
  assert.deepEqual(tally(project), ["a"]);
});
