import { openObserver } from "../../lib/effects/open_observer.ts";
import { Budget } from "../budget/support.ts";
import { assert, assertHas } from "../support/assert.ts";
import { executors, GATE, openGate, projectWith, sh, startUntilGate } from "../support/loops.ts";
import { DATA, Project } from "../support/project.ts";

const NOW = ["prune", "--older-than", "0s"];
const writes = { effects: { allow: ["**"] } };
const idsOf = (runs) => runs.map(({ runId }) => runId);

Deno.test("prune lists first, and then deletes finished runs with their snapshots and budgets", async () => {
  const steps = [sh("big", "head -c 2000000 /dev/urandom > big", writes), {
    id: "ask",
    executor: "agent",
  }];
  await using project = projectWith(steps, { budget: { tokens: 1000 } }, {
    ...executors({ agent: "result" }),
    "paused.json": {
      id: "paused",
      steps: [sh("a", "echo 1 > kept", writes), sh("b", "true", { approval: true })],
    },
  });
  const [first, second] = [
    await project.json(["run", "loop.json"]),
    await project.json(["run", "loop.json"]),
  ];
  project.sh("rm big");
  const paused = await project.json(["run", "paused.json"], 1);
  const capped = await project.json(["run", "paused.json", "--deadline", "0s"], 1);

  assertHas(await project.json(["prune", "--yes"]), { runs: [], snapshotBytes: 0 });
  assertHas(await project.json([...NOW, "--keep", "1"]), { runs: [{ runId: first.runId }] });
  assertHas(await project.json([...NOW, "--loop", "paused"]), { runs: [] });
  assertHas(await project.vernier(NOW), {
    stdout: /stays: it is unfinished.*Add --yes to delete 2 runs/s,
  });
  assert.equal((await project.json(["runs"])).length, 4);

  const pruning = await project.json([...NOW, "--yes"]);
  assert.deepEqual(idsOf(pruning.runs), idsOf([first, second]));
  assert.ok(pruning.snapshotBytes > 4e6, `${pruning.snapshotBytes}`);
  assert.deepEqual(idsOf(await project.json(["runs"])), idsOf([paused, capped]));
  assertHas(await project.json(["verify"]), { checked: { budgets: 0, snapshots: 2 } });
  assertHas(await project.json(["diff", paused.runId]), { patch: /\+1\n/ });

  for (const { runId } of [paused, capped]) await project.json(["cancel", runId]);
  await project.json([...NOW, "--yes"]);
  assert.equal(project.sh("cd .vernier/.git; grep -rl '' objects snapshots refs || true"), "");
  await project.json(["run", "loop.json"]);
  assertHas(await project.json(["verify"]), { ok: true });
});

Deno.test("a driver that runs beside prune loses nothing", async () => {
  const steps = Array.from(
    { length: 8 },
    (_, n) => sh(`s${n}`, `echo ${n} > f${n}; sleep 0.1`, writes),
  );
  await using project = projectWith([sh("wait", GATE), ...steps], {}, {
    "other.json": { id: "other", steps: [sh("a", "date +%N > file", writes)] },
  });
  project.sh("git clone -q . ../other");
  const driver = await startUntilGate(project, ["run", "loop.json", "--json"]);
  let isOver = false;
  driver.done.then(() => isOver = true);
  while (!isOver) {
    await project.json(["run", "other.json", "--workdir", "../other"]);
    assertHas(await project.json([...NOW, "--loop", "other", "--yes"]), { runs: [{}], notes: [] });
    openGate(project);
  }
  assertHas((await driver.done).json, { status: "done" });
  assertHas(await project.json(["verify"]), { checked: { snapshots: 9 } });
});

Deno.test("a snapshot that no journal names yet stays for as long as its observer is open", async () => {
  await using project = projectWith([sh("a", "true")]);
  await project.json(["run", "loop.json"]);
  project.write({ fresh: "unsaved\n" });
  const options = { kind: "git", workdir: project.dir, root: project.path(".vernier") };
  const observer = await openObserver({ ...options, excluded: [], watch: [] });
  const before = await observer.snapshot();
  await project.json([...NOW, "--yes"]);
  project.sh("rm fresh");
  await observer.content.restore(await observer.snapshot(before), before);
  assert.equal(project.read("fresh"), "unsaved\n");
  await observer[Symbol.asyncDispose]();
  await project.json([...NOW, "--yes"]);
  assert.ok(!project.has(`.vernier/.git/snapshots/${before}`));
});

Deno.test("a worktree goes only once its work is merged, and nothing in it is uncommitted", async () => {
  await using project = projectWith([sh("a", "echo 1 > file", writes)]);
  const { worktree: { top, branch } } = await project.json(["run", "loop.json", "--worktree"]);
  const stays = async () =>
    assertHas(await project.json([...NOW, "--yes"]), {
      runs: [],
      kept: [{ why: /unmerged work/ }],
    });
  await stays();
  project.sh(`git merge -q ${branch}; echo mine > ${top}/notes`);
  await stays();
  project.sh(`mv ${top}/notes ${top}/file`);
  await stays();
  project.sh(`git -C ${top} checkout -q file`);
  assertHas(await project.json([...NOW, "--yes"]), { runs: [{ worktrees: [top] }] });
  assert.equal(project.sh("git branch; git worktree list | wc -l").replace(/ /g, ""), "*main\n1\n");
  assert.throws(() => Deno.statSync(top));
});

Deno.test("a run stays while an unfinished one draws on its budget", async () => {
  await using project = projectWith([sh("a", "true")], { budget: { tokens: 1000 } }, {
    "child.json": { id: "child", steps: [sh("a", "true", { approval: true })] },
  });
  const parent = await project.json(["run", "loop.json"]);
  const child = await project.json(["run", "child.json", "--budget", parent.runId], 1);
  assertHas(await project.json([...NOW, "--yes"]), {
    runs: [],
    kept: [{}, { why: /draws on its budget/ }],
  });
  await project.json(["cancel", child.runId]);
  assertHas(await project.json([...NOW, "--yes"]), { runs: [{}, {}], kept: [] });
  assert.equal(project.sh("ls .vernier/budgets"), "");
});

for (const flag of ["", " --ledger ../kept.jsonl"]) {
  Deno.test(`the snapshot that a handoff pins stays, after budget start${flag}`, async () => {
    await using project = Project.repository();
    const plan = { steps: [{ id: "1", tokens: 100 }], tail: 0, stopReserve: 0 };
    const parent = await Budget.start(project, `--token-cap 1k --meter estimate${flag}`, plan);
    const { handoff } = await parent.json("handoff --from 1 --to 1 --base main");
    assertHas(await project.json([...NOW, "--yes"]), { snapshotBytes: 0 });
    project.sh("git branch other");
    await project.json(["budget", "verify-handoff", "--in", handoff]);
  });
}

Deno.test("a base commit goes once no untrusted run is being driven, and a resume does without", async () => {
  await using project = projectWith([sh("wait", GATE), sh("b", "true", { approval: true })]);
  project.env.VERNIER_HOME = project.path("../ledger");
  const bases = () => project.sh("ls ../ledger/bases");
  const driver = await startUntilGate(project, ["run", "loop.json", "--untrusted", "--base=main"]);
  assertHas(await project.json([...NOW, "--yes"]), { notes: [/base commits .* stay/] });
  assert.equal(bases(), project.sh("git rev-parse main"));
  openGate(project);
  await driver.done;
  assertHas(await project.vernier([...NOW, "--yes"]), { stdout: /Freed \d+ kB of base commits/ });
  assert.equal(bases(), "");
  await project.json(["approve", "latest"]);
  assertHas(await project.json(["resume", "latest"]), { status: "done" });
});

Deno.test("of the Node implementation's runs, only those that ended go", async () => {
  await using project = new Project();
  project.sh(`cp -R ${DATA}/node-ledgers .vernier`);
  project.sh(
    `for f in .vernier/runs/*/*.jsonl; do sed 's/"at":"20../"at":"2020/' $f > ../f; mv ../f $f; done`,
  );
  const all = await project.json(["runs"]);
  await project.json(["prune", "--yes"]);
  const left = all.filter(({ status }) => status === "running" || status === "needs_human");
  assert.ok(left.length > 0 && left.length < all.length);
  assert.deepEqual(idsOf(await project.json(["runs"])), idsOf(left));
  assertHas(await project.json(["prune", "--older-than", "30"], 2), { error: /duration/ });
});
