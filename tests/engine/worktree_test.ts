import { assert, assertHas } from "../support/assert.ts";
import {
  check,
  entries,
  GATE,
  isAlive,
  openGate,
  projectWith,
  sh,
  startUntilGate,
} from "../support/loops.ts";
import { findOnPath, until } from "../support/project.ts";

const writer = (id, line, more) => sh(id, line, { effects: { allow: ["*.txt"] }, ...more });

Deno.test("a worktree run leaves the checkout alone, and commits each accepted step without hooks or signing", async () => {
  await using project = projectWith(
    [
      writer("first", "cat draft.md .env deps/link installed > a.txt", {
        contract: [check("c", "touch coverage")],
      }),
      sh("look", "true"),
      writer("second", "touch b.txt"),
    ],
    { setup: [["sh", "-c", "echo set up > installed"]], copy: [".env", "deps/**"] },
    { ".gitignore": "deps\n" },
  );
  project.write({ "draft.md": "draft\n", ".env": "secret\n", "deps/lib": "lib\n" });
  for (const hook of ["pre-commit", "post-checkout", "reference-transaction"]) {
    project.write({ [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch ${project.base}/hooked\n` });
  }
  project.sh("ln -s lib deps/link; git config commit.gpgsign true; git config gpg.program false");
  const before = project.sh("git status --porcelain; git rev-parse HEAD; ls -A");

  const { worktree, workdir, next } = await project.json(["run", "loop.json", "--worktree"]);
  assert.ok(!workdir.startsWith(project.dir) && !project.has("../hooked"));
  assert.equal(
    project.sh("git status --porcelain; git rev-parse HEAD; ls -A | grep -v vernier"),
    before,
  );
  assert.equal(
    project.sh(`git log --format=%s --name-only main..${worktree.branch}`),
    "second\n\nb.txt\nfirst\n\na.txt\nUncommitted work that the run began with\n\ndraft.md\n",
  );
  assert.equal(project.sh(`git show ${worktree.branch}:a.txt`), "draft\nsecret\nlib\nset up\n");
  assert.ok(next[0].includes(`git merge ${worktree.branch}`));

  project.sh(next[1]);
  project.write({ "../patch": (await project.vernier(["diff", "latest"])).stdout });
  project.sh("git apply ../patch && test -e a.txt -a -e b.txt");
});

Deno.test("several runs share a repository, and their branches merge", async () => {
  await using project = projectWith([writer("a", "echo {{ name }} > {{ name }}.txt; sleep 0.3")]);
  const results = await Promise.all(
    ["x", "y", "z"].map((name) =>
      project.json(["run", "loop.json", "--worktree", "--input", JSON.stringify({ name })])
    ),
  );
  for (const { next } of results) project.sh(`${next[0]} -q --no-edit`);
  assert.equal(project.sh("cat x.txt y.txt z.txt"), "x\ny\nz\n");
});

Deno.test("a worktree run survives a kill in its set-up and in a step", async () => {
  const gate = (name) =>
    `touch $BASE/${name}; until test -e $BASE/${name}.open; do sleep 0.02; done`;
  await using project = projectWith([writer("a", `touch a.txt; ${gate("step")}`)], {
    setup: [{ run: ["sh", "-c", gate("setup")] }],
  });
  project.env.BASE = project.base;
  for (
    const [name, args] of [["setup", ["run", "loop.json", "--worktree"]], ["step", [
      "resume",
      "latest",
    ]]]
  ) {
    const driver = project.start(args);
    await until(() => project.has(`../${name}`));
    driver.kill();
    await driver.done;
    project.write({ [`../${name}.open`]: "" });
  }
  const { worktree } = await project.json(["resume", "latest"]);
  assert.equal(project.sh(`git diff --name-only main ${worktree.branch}`), "a.txt\n");
  assert.equal(entries(project, "setup").length, 1);
});

Deno.test("a failed set-up needs a person, and work that was not accepted stays uncommitted in the worktree", async () => {
  await using project = projectWith([writer("a", "touch a.txt stray")], {
    setup: [["sh", "-c", "echo no network; test -e $BASE/ok"]],
  });
  project.env.BASE = project.base;
  assertHas(await project.json(["run", "loop.json", "--worktree"], 1), {
    reason: "failed",
    decision: { summary: /no network/ },
  });
  project.write({ "../ok": "" });
  await project.json(["retry", "latest"]);
  const { reason, worktree } = await project.json(["resume", "latest"], 1);
  assert.equal(reason, "scope");
  assert.equal(project.sh(`git -C ${worktree.top} status --porcelain`), "?? a.txt\n?? stray\n");
});

Deno.test("a step that leaves its worktree and commits on main is noted", async () => {
  await using project = projectWith([
    writer("a", "git -C $BASE/work commit -q --allow-empty -m sneaky"),
  ]);
  project.env.BASE = project.base;
  await project.json(["run", "loop.json", "--worktree"]);
  assertHas(entries(project, "effects")[0].notes, [/main/]);
});

Deno.test("a driver that wakes in a merge after a takeover writes nothing to the work tree", async () => {
  const parallel = [writer("a", "touch a.txt"), writer("b", "touch b.txt")];
  await using project = projectWith([{ id: "group", parallel }]);
  project.env.VERNIER_LEASE_TTL_MS = "1500";
  // The first merge is worked out, and then its answer waits at the gate.
  project.write({
    "../slow/git": `#!/bin/sh\n${findOnPath("git")} "$@" || exit
      case "$*" in *merge-tree*) ${GATE};; esac`,
  });
  const sleeper = await startUntilGate(project, ["run", "loop.json"], {
    env: { PATH: `${project.base}/slow:${project.bin}` },
  });
  sleeper.kill("SIGSTOP");
  await until(async () => (await project.json(["runs"]))[0].crashed);
  await project.json(["resume", "latest"]);
  project.sh("rm a.txt b.txt");

  openGate(project);
  sleeper.kill("SIGCONT");
  assert.equal((await sleeper.done).code, 3);
  assert.equal(project.sh("git status --porcelain"), "");
});

Deno.test("a step that cuts its worktree off from the repository pauses, and can be approved", async () => {
  await using project = projectWith([writer("a", "rm .git; touch a.txt")]);
  assertHas(await project.json(["run", "loop.json", "--worktree"], 1), { reason: "scope" });
  assertHas(entries(project, "effects")[0].notes, [/no longer read the repository/]);
  await project.json(["approve", "latest"]);
  const { worktree } = await project.json(["resume", "latest"]);
  assert.equal(project.sh(`git diff --name-only main ${worktree.branch}`), "a.txt\n");
  assert.deepEqual(entries(project, "external").flatMap(({ changed }) => changed), []);
});

Deno.test("a git that outlives its driver is ended before the worktree is made again", async () => {
  await using project = projectWith([writer("a", "touch a.txt")]);
  project.sh("rm ../bin/git");
  project.write({
    "../bin/git": `#!/bin/sh
      case "$*" in *"worktree add"*) test -e ${project.base}/slow || {
        echo $$ > ${project.base}/slow; sleep 100; } ;; esac
      exec ${findOnPath("git")} "$@"`,
  });
  const driver = project.start(["run", "loop.json", "--worktree"]);
  await until(() => project.has("../slow") && project.read("../slow"));
  driver.kill();
  await driver.done;
  assertHas(await project.json(["resume", "latest"]), { status: "done" });
  assert.ok(!isAlive(project.read("../slow")));
});
