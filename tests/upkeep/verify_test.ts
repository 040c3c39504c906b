import { assert, assertHas } from "../support/assert.ts";
import {
  check,
  entries,
  executors,
  journalLines,
  projectWith,
  runDir,
  sh,
  writeJournal,
} from "../support/loops.ts";
import { DATA, Project } from "../support/project.ts";

async function finished() {
  const steps = [
    sh("write", "echo new > file; echo said", {
      effects: { allow: ["file"] },
      contract: [check("c", "true")],
    }),
    { id: "ask", executor: "agent" },
  ];
  const project = projectWith(steps, { budget: { tokens: 1000 } }, executors({ agent: "result" }));
  await project.json(["run", "loop.json"]);
  project.sh("cp -R .vernier ../sound");
  return project;
}

const everything = (project) => project.sh("ls -lRA .vernier; grep -r '' .vernier | sort");

Deno.test("each kind of damage is exit 1 with its file and line, and nothing is repaired", async () => {
  await using project = await finished();
  assertHas(await project.json(["verify"]), {
    ok: true,
    checked: { runs: 1, snapshots: 2, budgets: 1 },
    notes: [],
  });
  const [dir, lines] = [runDir(project), journalLines(project)];
  const lineOf = (type) => entries(project).findIndex((entry) => entry.type === type) + 1;
  const { evidence } = entries(project, "step_result")[0];
  const { snapshot } = entries(project, "checks_started")[0];
  const blob = project.sh("git hash-object file").trim().replace(
    /^../,
    ".vernier/.git/objects/$&/",
  );
  const other = project.sh("git hash-object README.md").trim().replace(
    /^../,
    ".vernier/.git/objects/$&/",
  );
  const [file, changed] = [/journal\.jsonl$/, lineOf("checks_started")];
  const faults = [
    [() => writeJournal(project, lines.with(2, "{oops")), {
      file,
      line: 3,
      message: /not a journal entry/,
    }],
    [() => writeJournal(project, lines.with(2, lines[2].replace('"attempt":1', '"attempt":"1"'))), {
      line: 3,
      message: /attempt/,
    }],
    [() => writeJournal(project, lines.toSpliced(1, 1)), { line: 2, message: /must come before/ }],
    [() => writeJournal(project, lines.slice(1)), { line: 1, message: /meta/ }],
    [`echo >> ${dir}/loop.json`, { line: 1, message: /loop\.json.* changed/ }],
    [`rm ${dir}/${evidence[0].path}`, { file, line: lineOf("step_result"), message: /evidence/ }],
    [`echo >> .vernier/.git/snapshots/${snapshot}`, { file, line: changed, message: /altered/ }],
    [`rm -f ${blob}`, { file, line: changed, message: /files of snapshot/ }],
    [`cp -f ${other} ${blob}`, { file, line: changed, message: /files of snapshot/ }],
    ["for log in .vernier/budgets/*; do echo '{}' >> $log; done", {
      file: /budgets\/test-/,
      line: 4,
    }],
    ["mkdir .vernier/memory; echo oops > .vernier/memory/rules.jsonl", {
      file: /rules\.jsonl$/,
      line: 1,
    }],
  ];
  for (const [damage, finding] of faults) {
    typeof damage === "string" ? project.sh(damage) : damage();
    const before = everything(project);
    assertHas(await project.json(["verify"], 1), { ok: false, damage: [finding] });
    assert.equal(everything(project), before);
    project.sh("rm -rf .vernier; cp -R ../sound .vernier");
  }
});

Deno.test("a torn last line and a duplicate are notes, as a resume gets past them", async () => {
  await using project = await finished();
  const lines = journalLines(project);
  writeJournal(project, lines.toSpliced(3, 0, lines[2]), '{"type":"dec');
  const { code, stdout } = await project.vernier(["verify", "latest"]);
  assert.equal(code, 0);
  assert.match(
    stdout,
    /^note: .*unfinished.*\nnote: .*journal\.jsonl:4: a duplicate.*\n.*no damage\.\n$/,
  );
  project.write({ "a-file": "" });
  for (const path of ["nowhere", "a-file"]) {
    assertHas(await project.json(["verify", "--store", path], 2), { error: /no ledger/ });
  }
});

Deno.test("ledgers of the Node implementation are checked, wherever they have moved", async () => {
  await using project = new Project();
  project.sh(`cp -R ${DATA}/node-ledgers .vernier`);
  const sound = await project.json(["verify"]);
  assert.ok(sound.checked.runs === 10 && sound.checked.evidenceFiles > 20);
  project.sh("rm .vernier/runs/*/retry-2-codex-final.md");
  assertHas(await project.json(["verify"], 1), { damage: [{ message: /retry-2-codex-final/ }] });
});
