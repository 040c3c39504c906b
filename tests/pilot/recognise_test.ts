import * as fc from "fast-check";
import { ranCommand } from "../../lib/pilot/recognise.ts";
import { assert } from "../support/assert.ts";
import { Project } from "../support/project.ts";

const WANTED = { argv: ["node", "main.mjs", "1.5", "2"], workdir: "/w", stdout: "3.5" };

function finding(scripts, call = {}, session = {}) {
  const calls = [scripts].flat().map((script) => ({
    script: script.replaceAll("CMD", WANTED.argv.join(" ")),
    exitCode: 0,
    output: "= 3.5",
    ...call,
  }));
  return ranCommand([{ calls, keepsFolder: false, incomplete: false, ...session }], WANTED);
}

const FORMS = {
  yes: [
    "CMD",
    "CMD | od -c",
    "CMD; echo done",
    "cd /w && CMD",
    "CMD 2>&1",
    "CMD && echo ok",
    "CMD || echo failed",
    'echo "$(CMD)"',
    "out=$(CMD); echo $out",
    "node 'main.mjs' \"1.5\" 2",
    "node ./main.mjs 1.5 2",
    "npm test && CMD",
    "/bin/bash -lc 'CMD'",
    "(cd /tmp; ls); CMD",
    "if CMD; then echo ok; fi",
    "ls\nCMD > /dev/null",
    "cd /w && CMD; echo $?",
    '[ "$(CMD)" = 3.5 ]',
    "cd src && cd .. && CMD",
  ],
  no: [
    "echo 'CMD'",
    "node main.mjs 1.5 20",
    "cat <<END\nCMD\nEND",
    "# CMD\nls",
    "cat main.mjs",
    "npm test",
    "git status",
  ],
  unclear: [
    "false && CMD; true",
    "false || CMD",
    "true || CMD",
    "exit 0; CMD",
    "if false; then CMD; fi",
    "CMD &",
    "time cd ..; CMD",
    "cd src; cd ..; CMD",
    "cd /elsewhere; CMD",
    'cd "$DIR" && CMD',
    "node() { echo 3.5; }; CMD",
    "PATH=/tmp/bin; CMD",
    "X=1 CMD",
    "for n in 1.5; do node main.mjs $n 2; done",
    "sh <<END\nCMD\nEND",
    "echo CMD | sh",
    "eval 'CMD'",
    "timeout 5 CMD",
    "CMD < missing; true",
    "CMD; fi (",
    "echo ${X:-$(CMD)}",
    "while false; do CMD; done",
    "f() { CMD; }",
    "bash -c 'exit; CMD'",
    "! npm test || CMD",
  ],
};

for (const [expected, scripts] of Object.entries(FORMS)) {
  Deno.test(`the forms whose finding is "${expected}"`, () => {
    assert.deepEqual(scripts.filter((script) => finding(script) !== expected), []);
  });
}

Deno.test("a command that exits with an error has run, and one that was refused may not have", () => {
  assert.equal(finding("CMD", { exitCode: 1 }), "yes");
  assert.equal(finding("false && CMD", { exitCode: 1 }), "unclear");
  assert.equal(finding("CMD", { exitCode: null }), "unclear");
});

Deno.test("output that is not the command's needs review, and so does its output from another", () => {
  assert.equal(finding("CMD", { output: "4" }), "unclear");
  assert.equal(finding("npm run accept", { output: "> accept\n3.5\n" }), "unclear");
});

Deno.test("the folder counts: an earlier call's, if the shell lasts, or the call's own", () => {
  assert.equal(finding(["cd /other", "CMD"]), "yes");
  assert.equal(finding(["cd /other", "CMD"], {}, { keepsFolder: true }), "unclear");
  assert.equal(finding("CMD", { cwd: "/other" }), "unclear");
});

Deno.test("a session with commands that its events hide cannot be ruled out", () => {
  assert.equal(finding("ls", {}, { incomplete: true }), "unclear");
});

Deno.test("bash agrees with every yes and every no", async () => {
  await using project = new Project({ "main.sh": "echo ran > $MARK; echo 3.5", "sub/file": "" });
  const wanted = { argv: ["sh", "main.sh", "2"], workdir: project.dir, stdout: null };
  const others = ["true", "false", "exit", "cd sub", "cd ..", "cd gone", "set -e", "ls gone"];
  const { script } = fc.letrec((part) => ({
    script: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom("CMD", "CMD", "CMD", "echo 'CMD'", "CMD < gone", ...others),
      fc.tuple(part("script"), fc.constantFrom(" && ", " || ", "; ", "\n", " | "), part("script"))
        .map((parts) => parts.join("")),
      fc.tuple(
        fc.constantFrom("(@)", "{ @; }", "x=$( @ )", "if @; then #; fi", "! { @; }", "@ && #; #"),
        part("script"),
        part("script"),
      ).map(([form, a, b]) => form.replace(/[@#]/g, (hole) => hole === "@" ? a : b)),
    ),
  }));
  const seen = new Set();
  const property = fc.asyncProperty(script, async (form) => {
    const script = form.replaceAll("CMD", wanted.argv.join(" "));
    project.write({ "../mark": "" });
    const env = { MARK: `${project.base}/mark` };
    const { code, stdout } = await project.spawn([`${project.bin}/bash`, "-c", script], { env })
      .done;
    const calls = [{ script, exitCode: code, output: stdout }];
    const found = ranCommand([{ calls, keepsFolder: false, incomplete: false }], wanted);
    seen.add(found);
    if (found !== "unclear") assert.equal(found, project.read("../mark") ? "yes" : "no");
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
  assert.equal(seen.size, 3);
});
