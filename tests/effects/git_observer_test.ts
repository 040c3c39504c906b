/** What only the git observer does: ignore rules, commits, distrust, and keeping content. */

import * as fc from "fast-check";
import { MOST_STORED_BYTES } from "../../lib/effects/git/work_index.ts";
import { SnapshotLost } from "../../lib/effects/observer.ts";
import { assert } from "../support/assert.ts";
import { Project } from "../support/project.ts";
import { observe, open, spelled } from "./observed.ts";

const STORE = "git --git-dir=.vernier/.git";

Deno.test("outside a repository the git observer is a usage error", async () => {
  await using project = new Project();
  await assert.rejects(open(project, "git"), { exitCode: 2, message: /git init.*"hash"/ });
});

Deno.test("ignored files are skipped, except .env*, tracked and watched ones", async () => {
  await using project = Project.repository({ ".gitignore": "dist/\n.env*\n*.log\n", "dist/t": "" });
  project.sh("git add -f dist/t");
  await using run = await observe(project, "git", { watch: ["dist/*.js"] });
  assert.deepEqual(
    await run.step("for f in dist/t dist/a.js dist/b a.log .env.local; do echo s$f >$f; done"),
    ["+.env.local", "+dist/a.js", "~dist/t"],
  );
  assert.deepEqual(await run.step("echo secret >.env.local; rm dist/a.js"), [
    "~.env.local",
    "-dist/a.js",
  ]);
  assert.doesNotMatch(project.sh(`${STORE} cat-file --batch-all-objects --batch`), /secret|s\.env/);
});

Deno.test("a step cannot hide a file by ignoring it", async () => {
  await using project = Project.repository();
  await using run = await observe(project, "git");
  assert.deepEqual(await run.step("echo a >.gitignore; touch a"), ["+.gitignore", "+a"]);
  assert.deepEqual(await run.step("mkdir d; echo '*' >d/.gitignore; touch d/b"), [
    "+d/.gitignore",
    "+d/b",
  ]);
  assert.deepEqual(await run.step("echo c >>.git/info/exclude; touch c"), [
    "~.git/info/exclude",
    "+c",
  ]);
  assert.deepEqual(await run.step("echo 1 >a; rm d/b; touch d/e"), []);
});

Deno.test("no step is blamed for files that merely came into view, nor are they removed", async () => {
  await using project = Project.repository({ ".gitignore": "out/\n", "out/a": "1", "out/b": "2" });
  await using run = await observe(project, "git");
  assert.deepEqual(await run.step("echo >.gitignore"), ["~.gitignore"]);
  const joined = await run.observer.overlay(run.first, run.last, [".gitignore"]);
  assert.equal(joined, run.last);
  assert.deepEqual(await run.step("true"), []);
  assert.deepEqual(await run.step("echo x >out/a"), ["~out/a"]);
  assert.deepEqual(await run.step("git checkout -q .gitignore"), ["~.gitignore"]);
  assert.deepEqual(await run.observer.content.restore(run.last, run.first), []);
  assert.equal(project.read("out/b"), "2");
  assert.equal(await run.observer.snapshot(), run.first);
});

Deno.test("the rules that a snapshot keeps ignore just what git does", async () => {
  const folders = ["", "a/", "a/b/", "b/", "[x] y/", "a/b/a/"];
  const files = folders.flatMap((folder) => ["x", "y.o", "#z"].map((name) => folder + name));
  const pattern = fc.tuple(
    fc.constantFrom("", "", "!"),
    fc.constantFrom(..."x /x *.o a a/ /b b/x **/x b/** * */ \\#z #z x\r a/**/y.o".split(" ")),
  ).map((parts) => parts.join(""));
  const lists = fc.array(fc.array(pattern, { maxLength: 3 }), { minLength: 5, maxLength: 5 });
  const property = fc.asyncProperty(lists, async (patterns) => {
    await using project = Project.repository();
    patterns.forEach((lines, at) =>
      project.write({ [`${folders[at]}.gitignore`]: lines.join("\n") })
    );
    await using run = await observe(project, "git");
    project.write(Object.fromEntries(files.map((file) => [file, ""])));
    const isFile = (path) => /(x|y.o|#z)$/.test(path);
    const listed = project.sh("git ls-files -zo --exclude-standard").split("\0").filter(isFile);
    const seen = await run.step(`rm .gitignore */.gitignore a/b/.gitignore`);
    assert.deepEqual(seen.filter(isFile), listed.map((path) => `+${path}`));
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});

Deno.test("a committed edit is reported even if the work tree is put back", async () => {
  await using project = Project.repository({ a: "1" });
  await using run = await observe(project, "git");
  assert.deepEqual(await run.step("printf 2 >a; git commit -qam a"), ["~.git/HEAD", "~a"]);
  const before = run.last;
  assert.deepEqual(
    await run.step(`printf 3 >a; touch b; git add b; git commit -qa --amend -m a; printf 2 >a; rm b
      git reflog expire --expire=now --all; git gc -q --prune=now`),
    ["~.git", "~.git/HEAD", "~a", "+b"],
  );
  const joined = await run.observer.overlay(before, run.last, [".git/HEAD", "b"]);
  assert.deepEqual(spelled((await run.observer.compare(joined, run.last)).changes), ["~a"]);
});

for (const format of ["sha1", "sha256"]) {
  Deno.test(`committing what was dirty is no file change, in a new ${format} repository`, async () => {
    await using project = new Project({ a: "1\r\n", b: "2", ".env.example": "A=" });
    project.sh(`git init -q --object-format=${format}; git config core.autocrlf true; ln -s a l`);
    await using run = await observe(project, "git");
    assert.deepEqual(await run.step("git add -A; git commit -qm first"), ["~.git/HEAD"]);
    assert.deepEqual(await run.step("rm b"), ["-b"]);
    assert.deepEqual(await run.step("git commit -qam second"), ["~.git/HEAD"]);
  });
}

Deno.test("the repository's settings neither run nor hide anything", async () => {
  const text = "one\r\ntwo\n$Id$\n";
  await using project = Project.repository({
    "../trap": '#!/bin/sh\ntouch "$(dirname "$0")/ran"\n',
    a: text,
    b: "1",
    c: "1",
  });
  project.write({ ".gitattributes": "* filter=f diff=f text eol=crlf ident\n" });
  project.sh(`git update-index --assume-unchanged b; git update-index --skip-worktree c
    git update-index --split-index; cp ../trap .git/hooks/post-index-change
    for key in core.fsmonitor filter.f.clean filter.f.smudge diff.f.textconv diff.external; do
      git config $key ${project.base}/trap; done
    git config core.autocrlf true; git config core.fileMode false; cp -a .git ../before`);
  {
    await using run = await observe(project, "git");
    assert.deepEqual(await run.step("printf 'one\\ntwo\\n$Id$\\n' >a; echo 2 >b; chmod +x c"), [
      "~a",
      "~b",
      "~c",
    ]);
    await run.observer.content.diff(run.first, run.last, "patch", () => {});
    assert.deepEqual(await run.restore(), []);
  }
  assert.equal(project.read("a"), text);
  assert.ok(!project.has("../ran"));
  project.sh("PATH=/usr/bin:/bin diff -r -x exclude .git ../before");
});

Deno.test("uncommitted work survives whatever a step does", async () => {
  await using project = Project.repository({ a: "1", "d/e": "2", f: "3", private: "4" });
  project.sh(`echo dirty >a; echo staged >s; git add s; echo new >n; chmod +x n; ln -s a l
    chmod 600 private; printf odd >"$(printf 'x\\377')"; cp -a . ../before`);
  await using run = await observe(project, "git");
  await run.step(`git reset -q --hard; git clean -qfdx; git gc -q --prune=now
    rm -r d f; ln -s ../home d; mkdir -p f/g; touch f/g/h; echo 5 >private`);
  assert.deepEqual(await run.restore(), []);
  project.sh("PATH=/usr/bin:/bin diff -r --no-dereference -x .git -x .vernier . ../before");
  assert.deepEqual(project.sh("test -x n; ls -l private").slice(0, 10), "-rw-------");
  assert.ok(!project.has("../home/e"));
});

Deno.test("restore leaves alone, and names, what no snapshot holds", async () => {
  await using project = Project.repository({ ".gitignore": "*.log", ".env": "1", a: "", big: "" });
  await using run = await observe(project, "git");
  await run.step(`echo 2 >.env; rm a; mkdir a; touch a/kept.log .git/hooks/h
    truncate -s ${MOST_STORED_BYTES + 1} big`);
  assert.deepEqual(await run.restore(), ["~.env", "+.git/hooks/h", "-a", "~big"]);
  assert.ok(project.has("a/kept.log"));
  assert.equal(Deno.statSync(project.path("big")).size, MOST_STORED_BYTES + 1);
});

Deno.test("a diff is a patch that git applies", async () => {
  await using project = Project.repository({ "é.txt": "1\n", gone: "2\n" });
  project.sh("git clone -q . ../copy");
  await using run = await observe(project, "git");
  await run.step("echo 2 >é.txt; rm gone; printf '\\0\\1' >bin; chmod +x bin; echo secret >.env");
  const chunks = [];
  await run.observer.content.diff(run.first, run.last, "patch", (chunk) => chunks.push(chunk));
  project.write({ "../patch": await new Blob(chunks).bytes() });
  assert.match(project.read("../patch"), /^\+\+\+ b\/é.txt\n@@ -1 \+1 @@\n-1\n\+2$/m);
  project.sh(`git -C ../copy apply ../patch; test -x ../copy/bin; test ! -e ../copy/.env
    PATH=/usr/bin:/bin diff -r -x .git -x .vernier -x .env . ../copy`);
});

Deno.test("paths are relative to a workdir below the top", async () => {
  await using project = Project.repository({ "app/a": "", b: "", ".gitignore": "*.log" });
  await using run = await observe(project, "git", {
    workdir: project.path("app"),
    watch: ["*.log"],
  });
  assert.deepEqual(await run.step("echo 1 >app/a; echo 1 >b; touch app/x.log y.log"), [
    "~../b",
    "~a",
    "+x.log",
  ]);
  assert.deepEqual(await run.observer.tracked(run.first, ["../b", "a", "b"]), ["../b", "a"]);
});

Deno.test("a name that is not UTF-8 is followed like any other", async () => {
  await using project = Project.repository();
  await using run = await observe(project, "git");
  assert.deepEqual(await run.step(`touch "$(printf 'a\\377')"`), ["+a\udcff"]);
  assert.deepEqual(await run.step("echo 1 >$(echo a*)"), ["~a\udcff"]);
  assert.deepEqual(await run.step("rm a*"), ["-a\udcff"]);
  assert.deepEqual(await run.step("true"), []);
});

Deno.test("a repository that git cannot read is an error at first, and a change later", async () => {
  await using project = Project.repository();
  await using run = await observe(project, "git");
  assert.deepEqual(await run.step("echo broken >.git/index; touch a"), ["~.git", "+a"]);
  assert.match(run.notes[0], /git ls-files failed/);
  await assert.rejects(run.observer.snapshot(), /git ls-files failed/);
  assert.deepEqual(await run.step("rm .git/index; git reset -q"), ["~.git"]);
});

Deno.test("a snapshot whose packed files are gone is lost", async () => {
  const files = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`f${n}`, `file ${n}`]));
  await using project = Project.repository(files);
  await using run = await observe(project, "git");
  await run.step("rm f1");
  project.sh("rm -f .vernier/.git/objects/pack/*");
  await assert.rejects(run.restore(), SnapshotLost);
  await assert.rejects(
    run.observer.content.diff(run.first, run.last, "patch", () => {}),
    SnapshotLost,
  );
});

Deno.test({
  name: "a repository that another user owns is observed [needs root]",
  ignore: Deno.uid() !== 0,
  async fn() {
    await using project = Project.repository();
    project.sh("PATH=/usr/bin:/bin chown -R 12345 .; ! git status");
    await using run = await observe(project, "git");
    assert.deepEqual(await run.step("touch a"), ["+a"]);
  },
});

Deno.test("a by-product's ignore file brings no other rule into the baseline", async () => {
  await using project = Project.repository();
  await using run = await observe(project, "git");
  await run.step("echo a >.gitignore; touch a; mkdir c; echo '*' >c/.gitignore");
  const joined = await run.observer.overlay(run.first, run.last, ["c/.gitignore"]);
  project.write({ "c/cached": "" });
  const { changes } = await run.observer.compare(joined, await run.observer.snapshot(joined));
  assert.deepEqual(spelled(changes), ["+.gitignore", "+a"]);
});

Deno.test("pointing .git at another repository shows its hooks", async () => {
  await using project = Project.repository();
  project.sh("git worktree add -q ../linked; git clone -q . ../other; touch ../other/.git/hooks/h");
  await using run = await observe(project, "git", { workdir: `${project.base}/linked` });
  const changes = await run.step("echo gitdir: ../other/.git >../linked/.git");
  assert.ok(changes.includes("+.git/hooks/h"));
});

Deno.test("a snapshot is not applied to a repository that has since begun in the workdir", async () => {
  await using project = Project.repository({ "app/a": "" });
  const options = { workdir: project.path("app") };
  await using run = await observe(project, "git", options);
  project.sh("git init -q app");
  await using later = await open(project, "git", options);
  await assert.rejects(later.snapshot(run.first), /another repository/);
});

Deno.test("restore puts permissions back", async () => {
  await using project = Project.repository({ gone: "1", opened: "2", closed: "3" });
  project.sh("chmod 600 gone opened; chmod 644 closed");
  await using run = await observe(project, "git");
  assert.deepEqual(await run.step("rm gone; chmod 644 opened; chmod 400 closed"), [
    "~closed",
    "-gone",
    "~opened",
  ]);
  assert.deepEqual(await run.restore(), []);
  const modes = ["gone", "opened", "closed"].map((name) => Deno.statSync(project.path(name)).mode);
  assert.deepEqual(modes, [0o100600, 0o100600, 0o100644]);
});
