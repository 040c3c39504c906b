import { csvParse } from "d3-dsv";
import { assert, assertHas } from "../support/assert.ts";
import { check, executors, projectWith } from "../support/loops.ts";
import { Project } from "../support/project.ts";

const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

Deno.test("what nobody observed is null, and an observed 0 is 0", async () => {
  await using project = new Project();
  assert.deepEqual(await project.json(["outcome", "list"]), []);
  assert.ok(!project.has(".vernier"));
  await project.json(["outcome", "add", "--task", "bare"]);
  const flags =
    "--task full --revision abc --variant v --outcome accepted --passed lint --failed test --corrections 0 --time 2m --tokens 4k --cost 0.5";
  await project.json(["outcome", "add", ...flags.split(" ")]);
  assertHas(await project.json(["outcome", "list"]), [
    {
      version: 1,
      outcome: "unknown",
      acceptance: null,
      humanCorrections: null,
      rework: null,
      durationMs: null,
      tokens: null,
      cost: null,
    },
    {
      revision: "abc",
      acceptance: [{ command: "lint", passed: true }, { command: "test", passed: false }],
      humanCorrections: 0,
      rework: null,
      durationMs: 120_000,
      tokens: 4000,
      cost: 0.5,
    },
  ]);
  assertHas(await project.json(["outcome", "add"], 2), { error: /needs --task/ });
});

Deno.test("--from-run fills in what the ledger knows, and a run records nothing by itself", async () => {
  const usage = `echo '{"type":"usage","inputTokens":70,"outputTokens":5}'; result`;
  const step = {
    id: "work",
    executor: "mine",
    prompt: "{{ task }}",
    contract: [check("tests", "true")],
  };
  await using project = projectWith([step], {}, executors({ mine: usage }));
  const { runId } = await project.json(["run", "loop.json", "--input", '{"task":"fix login"}']);
  assert.deepEqual(await project.json(["outcome", "list"]), []);
  assertHas(await project.json(["outcome", "add", "--from-run", "latest", "--rework", "1"]), {
    task: "fix login",
    variant: "test@1",
    runId,
    outcome: "accepted",
    acceptance: [{ command: "tests", passed: true }],
    tokens: 75,
    cost: null,
    humanCorrections: null,
    rework: 1,
  });
});

Deno.test("--from-run gives the commit that the run began on, wherever HEAD is now", async () => {
  const step = { id: "work", run: ["git", "commit", "--allow-empty", "-qm", "work"] };
  await using project = Project.repository({
    "loop.json": { id: "test", steps: [{ ...step, effects: { allow: ["**"] } }] },
  });
  const add = ["outcome", "add", "--from-run", "latest"];
  for (const [move, ...flags] of [["true"], ["true", "--worktree"], ["git checkout -q --detach"]]) {
    const revision = project.sh(`${move}; git rev-parse HEAD`).trim();
    await project.json(["run", "loop.json", ...flags]);
    assertHas(await project.json(add), { revision });
  }
  assertHas(await project.json([...add, "--revision", "v2"]), { revision: "v2" });
  project.sh("rm -r .vernier/.git/snapshots");
  assertHas(await project.json(add), { revision: null, variant: "test@1" });
});

Deno.test("--from-run keeps a long task whole, and takes no advisory check for acceptance", async () => {
  const contract = [{ ...check("before", "false"), advisory: true }];
  await using project = projectWith([{ id: "look", run: ["true"], contract }]);
  const task = `${"The same preamble. ".repeat(20)}Fix login.`;
  await project.json(["run", "loop.json", "--input", JSON.stringify({ task })]);
  assertHas(await project.json(["outcome", "add", "--from-run", "latest"]), {
    task,
    acceptance: null,
    outcome: "unknown",
  });
});

Deno.test("text stays text in CSV and in Markdown", async () => {
  await using project = new Project();
  const file = ["--file", "notes/outcomes.jsonl"];
  await project.json(["outcome", "add", "--task", '=SUM(1,2) | "x"\n<b>', ...file]);
  const listed = async (format) =>
    (await project.vernier(["outcome", "list", "--format", format, ...file])).stdout;
  assertHas(csvParse(await listed("csv")), [{ task: `'=SUM(1,2) | "x"\n<b>`, cost: "" }]);
  assert.ok((await listed("markdown")).split("\n")[2].includes('| =SUM(1,2) \\| "x" \\<b\\> |'));
  assert.match(await listed("table"), /^AT +TASK/);
  assert.ok(!project.has(".vernier"));
});

Deno.test("a file as people save it is read, and one that is something else is left alone", async () => {
  await using project = new Project({
    "saved.jsonl": '\ufeff{"task":"一"}\r\n\r\n{"task":"二","outcome":null}\r\n',
    "unended.jsonl": '{"task":"one"}',
    "cut.jsonl": '{"task":"one"}\n{"task":"tw',
    "notes.md": "# Notes\n",
  });
  assertHas(await project.json(["outcome", "list", "--file", "saved.jsonl"]), [{ task: "一" }, {
    task: "二",
    outcome: "unknown",
  }]);
  const unended = ["--file", "unended.jsonl"];
  assertHas(await project.json(["outcome", "list", ...unended]), [{ task: "one" }]);
  await project.json(["outcome", "add", "--task", "two", ...unended]);
  assertHas(await project.json(["outcome", "list", ...unended]), [{ task: "one" }, {
    task: "two",
  }]);
  for (const [file, error] of [["notes.md", /notes.md:1: /], ["cut.jsonl", /last line of cut/]]) {
    const before = project.read(file);
    assert.match(
      (await project.vernier(["outcome", "add", "--task", "t", "--file", file])).stderr,
      error,
    );
    assert.equal(project.read(file), before);
  }
});

Deno.test("compare pairs two variants by task, and leaves out what is unknown", async () => {
  const rows = [1, 2, 3, 4, 5, 6].flatMap((n) => [
    { task: `t${n}`, variant: "plain", outcome: "rejected", tokens: n === 1 ? null : 100 },
    { task: `t${n}`, variant: "recipe", outcome: "accepted", tokens: 150 },
  ]);
  const more = [{ task: "t7", variant: "plain", outcome: "accepted" }, {
    task: "t7",
    variant: "recipe",
  }];
  await using project = new Project({ "o.jsonl": lines([...rows, ...more]) });
  const args = ["outcome", "compare", "--file", "o.jsonl"];
  assertHas(await project.json(args), {
    verdict: "candidate_better",
    pValue: 0.03125,
    variants: [{
      variant: "plain",
      rejected: 6,
      tokens: { known: 500, unknown: 2 },
      cost: { known: null },
    }, { unknown: 1 }],
    paired: { tokens: { pValue: 0.0625, difference: { value: 50 } }, rework: { pValue: null } },
  });
  assert.match(
    (await project.vernier([...args, "recipe", "plain"])).stdout,
    /Verdict: recipe is better/,
  );
  assertHas(await project.json([...args, "plain", "recipy"], 2), {
    error: /Did you mean "recipe"/,
  });
});
