/** Scopes, `diff` and `restore`, through the command line. */

import { shellLine } from "../../lib/platform/text.ts";
import { assert, assertHas } from "../support/assert.ts";
import { Project, until, VERNIER } from "../support/project.ts";

const LOOP = "../loop.json";

function sh(line, rest = {}) {
  return { run: ["sh", "-c", line], ...rest };
}

function define(project, steps, rest = {}) {
  const named = steps.map((step, n) => ({ id: `s${n + 1}`, ...step }));
  project.write({ [LOOP]: { id: "loop", version: "1", steps: named, ...rest } });
}

function journalOf(project, root = ".vernier") {
  return project.sh(`ls ${root}/runs/*/journal.jsonl`).trim();
}

function entries(project, root) {
  return project.read(journalOf(project, root)).trim().split("\n").map((line) => JSON.parse(line));
}

function observed(project, root) {
  return entries(project, root).findLast(({ type }) => type === "effects").observation;
}

async function assertEscalates(project, args, unexpected) {
  assertHas(await project.json(args, 1), { status: "needs_human", reason: "scope" });
  assert.deepEqual(observed(project).unexpected, unexpected);
}

for (const observer of ["git", "hash"]) {
  const test = (name, body) => Deno.test(`${name} (${observer})`, body);

  test("a step may change what it is allowed, under any spelling", async () => {
    await using project = Project.repository();
    const effects = { allow: ["out/**"], ignore: ["*.swp"] };
    define(project, [sh("mkdir out; touch out/é.txt a.swp", { effects })], { observer });
    await project.json(["run", LOOP]);
    assertHas(observed(project), { changed: ["out/é.txt"], unexpected: [] });
  });

  test("links, modes, hooks and commits are outside an empty scope", async () => {
    await using project = Project.repository({ a: "", "node_modules/m": "" });
    const line = `git commit -q --allow-empty -m x; ln -s a l; chmod +x a
      touch .git/hooks/pre-commit; echo 1 >node_modules/m`;
    define(project, [sh(line)], { observer });
    const paths = [".git/HEAD", ".git/hooks/pre-commit", "a", "l", "node_modules/m"];
    await assertEscalates(project, ["run", LOOP], paths);
  });

  test("a wide scope opens neither hooks nor protected files", async () => {
    await using project = Project.repository();
    const effects = { allow: ["**"], protect: ["tests/**"] };
    define(project, [sh("mkdir tests; touch a tests/t .git/hooks/h", { effects })], { observer });
    await assertEscalates(project, ["run", LOOP], [".git/hooks/h", "tests/t"]);
  });

  test("a failed attempt's stray file escalates at once", async () => {
    await using project = Project.repository();
    const line = "test -e stray || { touch stray; exit 1; }";
    define(project, [sh(line, { maxAttempts: 2 })], { observer });
    await assertEscalates(project, ["run", LOOP], ["stray"]);
  });

  test("a crash in a step does not hide its stray file", async () => {
    await using project = Project.repository();
    define(project, [sh("test -e stray || { touch stray; sleep 60; }")], { observer });
    const driver = project.start(["run", LOOP]);
    await until(() => project.has("stray"));
    driver.kill();
    await driver.done;
    await assertEscalates(project, ["resume", "latest"], ["stray"]);
  });

  for (const lost of [false, true]) {
    test(`a crash after a step's result escalates with the baseline ${lost ? "gone" : "kept"}`, async () => {
      await using project = Project.repository();
      define(project, [sh("touch stray")], { observer });
      await project.json(["run", LOOP], 1);
      project.sh(`sed -i '/"type":"step_result"/q' ${journalOf(project)}`);
      if (!lost) return await assertEscalates(project, ["resume", "latest"], ["stray"]);
      project.sh("rm -r .vernier/.git/snapshots");
      const outcome = await project.json(["resume", "latest"], 1);
      assertHas(outcome, { status: "needs_human", reason: "tampered" });
    });
  }

  test("a run's own evidence is no change, wherever the root is", async () => {
    await using project = Project.repository();
    define(project, [sh("echo out"), sh("echo more")], { observer });
    await project.json(["run", LOOP], 0, { env: { VERNIER_HOME: project.path("logs/ledger") } });
    assert.deepEqual(observed(project, "logs/ledger").changed, []);
  });

  test("a check's by-products pass, and its edits to the project's files do not", async () => {
    await using project = Project.repository();
    const checked = (line) => sh("true", { contract: [{ id: "check", ...sh(line) }] });
    define(project, [checked("touch coverage"), checked("echo x >README.md")], { observer });
    await assertEscalates(project, ["run", LOOP], ["README.md"]);
  });
}

Deno.test("the git observer needs a repository", async () => {
  await using project = new Project();
  define(project, [sh("true")], { observer: "git" });
  assertHas(await project.json(["run", LOOP], 2), { error: /git init/ });
});

Deno.test("the hash observer needs no git", async () => {
  await using project = Project.repository();
  Deno.removeSync(`${project.bin}/git`);
  define(project, [sh("touch a")], { observer: "hash" });
  await assertEscalates(project, ["run", LOOP], ["a"]);
});

Deno.test("committing an edit outside the scope does not launder it", async () => {
  await using project = Project.repository({ a: "1" });
  const line = "printf 2 >a; echo x >README.md; git commit -qam x; printf 1 >a";
  define(project, [sh(line, { effects: { allow: ["src/**"] } })]);
  await assertEscalates(project, ["run", LOOP], ["README.md", "a"]);
});

Deno.test("a commit in the main checkout is noted", async () => {
  await using project = Project.repository();
  project.sh("git worktree add -q ../linked");
  define(project, [sh("git -C ../work commit -q --allow-empty -m x")]);
  await project.json(["run", LOOP, "--workdir", "../linked"]);
  assert.match((await project.vernier(["show", "latest"])).stdout, /branch main moved/);
});

Deno.test("the step after an edit to .gitignore is not blamed for it", async () => {
  await using project = Project.repository({ ".gitignore": "out\n", "out/a": "1" });
  project.write({ notes: "mine" });
  define(project, [
    sh("echo notes >.gitignore", { effects: { allow: [".gitignore"] } }),
    sh("true"),
  ]);
  await project.json(["run", LOOP]);
  await project.json(["restore", "latest"]);
  assert.deepEqual([".gitignore", "out/a", "notes"].map((name) => project.read(name)), [
    "out\n",
    "1",
    "mine",
  ]);
});

Deno.test("diff shows a run's changes, or one step's", async () => {
  await using project = Project.repository();
  const effects = { allow: ["*"] };
  define(project, [sh("echo one >a", { effects }), sh("echo two >b", { effects })]);
  await project.json(["run", LOOP]);
  assertHas(await project.json(["diff", "latest", "--step", "s2"]), { changed: ["b"] });
  project.write({ "../patch": (await project.vernier(["diff", "latest"])).stdout });
  assert.equal(project.sh("rm a b; git apply ../patch; cat a b"), "one\ntwo\n");
});

Deno.test("restore brings back uncommitted work, and can be undone", async () => {
  await using project = Project.repository();
  project.write({ "README.md": "edited", draft: "new" });
  define(project, [
    sh("git reset -q --hard; git clean -qfdx; git gc -q --prune=now; echo x >left"),
  ]);
  await assertEscalates(project, ["run", LOOP], ["README.md", "draft", "left"]);
  await project.json(["restore", "latest"]);
  assert.equal(
    project.sh("cat README.md draft; git status -s"),
    "editednew M README.md\n?? draft\n",
  );
  await project.json(["restore", "latest", "--undo"]);
  assert.equal(project.sh("git status -s"), "?? left\n");
});

const BREAKAGES = [
  "rm -rf .git",
  "rm -rf .git; printf 'a\\0b' >.git",
  "rm -rf .git; git init -q -b main",
  "rm .git/HEAD",
  "rm -rf .git/objects/*",
  "echo broken >.git/index",
  "echo '[broken' >>.git/config",
  "rm -rf .git; git init -q ..",
];

for (const line of BREAKAGES) {
  Deno.test(`a step that breaks the repository pauses, and the files come back: ${line}`, async () => {
    await using project = Project.repository({ "app/a": "" });
    project.write({ "app/draft": "mine" });
    const effects = { allow: ["**", "../**"] };
    define(project, [sh(`rm draft; cd ..; rm README.md; ${line}`, { effects })]);
    assertHas(await project.json(["run", LOOP, "--workdir", "app"], 1), { reason: "scope" });
    assert.ok(observed(project).unexpected.includes(".git"));
    assertHas(await project.json(["diff", "latest"]), { patch: /^-mine$/m });
    await project.json(["restore", "latest"]);
    assert.equal(project.sh("cat README.md app/draft"), "A project.\nmine");
  });
}

for (const redirect of ["> progress 2>&1", "2>> old.log"]) {
  Deno.test(`no step is blamed for vernier's own output: ${redirect}`, async () => {
    await using project = Project.repository({ "old.log": "earlier\n", "other.log": "" });
    const contract = [{ id: "ok", run: ["true"] }];
    define(project, [sh("true", { contract }), sh("echo x >> other.log")]);
    const line = `${shellLine([...VERNIER, "run", LOOP])} ${redirect}`;
    assertHas(await project.spawn(["sh", "-c", line]).done, { code: 1 });
    assert.deepEqual(observed(project).unexpected, ["other.log"]);
    assert.doesNotMatch((await project.vernier(["diff", "latest"])).stdout, /progress|old\.log/);
  });
}

Deno.test("breaking the repository hides no hook", async () => {
  await using project = Project.repository();
  define(project, [sh("test -e ../HEAD || { touch .git/hooks/pre-commit; mv .git/HEAD ..; }")]);
  await assertEscalates(project, ["run", LOOP], [".git", ".git/hooks/pre-commit"]);
  project.sh("cp ../HEAD .git");
  await project.json(["retry", "latest"]);
  await assertEscalates(project, ["resume", "latest"], [".git/hooks/pre-commit"]);
});

Deno.test("a run goes on once its repository is back", async () => {
  await using project = Project.repository();
  define(project, [sh("test -e ../saved || mv .git ../saved"), sh("true")]);
  assertHas(await project.json(["run", LOOP], 1), { reason: "scope" });
  await project.json(["retry", "latest"]);
  assertHas(await project.json(["resume", "latest"], 2), { error: /not in a git repository/ });
  project.sh("cp -a ../saved .git");
  assertHas(await project.json(["resume", "latest"]), { status: "done" });
});

Deno.test("restore refuses a folder that is no repository and was never the run's", async () => {
  await using project = Project.repository();
  project.write({ "../other/letter": "keep" });
  define(project, [sh("touch stray")]);
  await project.json(["run", LOOP], 1);
  await project.json(["restore", "latest", "--workdir", "../other"], 2);
  assert.equal(project.sh("ls ../other"), "letter\n");
  assertHas(await project.json(["restore", "latest"]), { changes: [{ path: "stray" }] });
});

Deno.test("protecting git's folder forbids a commit", async () => {
  await using project = Project.repository();
  const effects = { allow: ["**"], protect: [".git/**"] };
  define(project, [sh("git commit -q --allow-empty -m x", { effects })]);
  await assertEscalates(project, ["run", LOOP], [".git/HEAD"]);
});

Deno.test("diff names what its patch lacks", async () => {
  await using project = Project.repository();
  define(project, [sh("truncate -s 33M big; touch .env a", { effects: { allow: ["*"] } })]);
  await project.json(["run", LOOP]);
  const { stderr } = await project.vernier(["diff", "latest"]);
  assert.equal(stderr, "Changed too, but never stored:\nadded .env\nadded big\n");
});

Deno.test("a glob that could match nothing is refused, with its place", async () => {
  await using project = Project.repository();
  for (const glob of ["/tests", "tests\\**", "tests\\unit", "tests\\*.ts", "tests\\"]) {
    define(project, [sh("true", { effects: { allow: ["a\\[1\\]"], protect: [glob] } })]);
    const { error } = await project.json(["run", LOOP], 2);
    assert.match(error, /^[^\n]*loop.json:\d+.*protect.*must be relative to the workdir[^\n]*$/);
  }
});
