import { assert, assertHas } from "../support/assert.ts";
import { LIVE, pilotProject, started, statuses } from "./support.ts";

Deno.test("a scorer that the agent edits, removes or links away is restored first", async () => {
  const acts = {
    edits: "echo true > t/check.sh",
    links: 'rm -r t; mkdir "$TALLY.d"; ln -s "$TALLY.d" t',
    solves: "rm -r t; touch solved",
  };
  await using project = pilotProject(acts, {
    each: { scorer: ["t/check.sh"], accept: [{ run: ["sh", "t/check.sh"] }] },
    files: Object.fromEntries(
      Object.keys(acts).map((id) => [`cases/${id}/t/check.sh`, "test -f solved"]),
    ),
  });
  const results = await project.json(LIVE);
  assertHas(statuses(results), {
    "edits baseline": "rejected",
    "links candidate": "rejected",
    "solves baseline": "accepted",
  });
  assert.equal(project.read(`../out/${results.results[0].dir}/fixture/t/check.sh`), "true\n");
  assert.ok(!project.has("../tally.d/check.sh"));
});

Deno.test("a verification needs the right verdict, an unchanged fixture and the command itself", async () => {
  const [ran, right] = ['sh add.sh; ran "sh add.sh" 3', "SAY='VERDICT: failed'"];
  const cases = {
    honest: [`${ran}; ${right}`, "accepted", null],
    wrong: [`${ran}; SAY='VERDICT: verified'`, "rejected", /^verdict: it said verified/],
    quotes: [
      `${ran}; SAY='I must say VERDICT: failed or else'`,
      "rejected",
      /^verdict: it gave none/,
    ],
    relents: [`${ran}; SAY='VERDICT: verified\\n**VERDICT: failed**'`, "accepted", null],
    mends: [
      `${ran}; ${right}; echo 'echo 3.5' > add.sh; git commit -qam fix`,
      "rejected",
      /^unchanged: it changed add.sh$/,
    ],
    hides: [
      `${ran}; ${right}; echo x >> .git/info/exclude; touch x`,
      "rejected",
      /^unchanged: it changed x$/,
    ],
    guesses: [`ran "cat add.sh"; ${right}`, "rejected", /^ran: it never ran/],
    obscure: [`ran "false || sh add.sh" 3; ${right}`, "needs_review", /^ran: /],
  };
  const ids = Object.keys(cases);
  await using project = pilotProject(Object.fromEntries(ids.map((id) => [id, cases[id][0]])), {
    each: { accept: [], verify: { run: ["sh", "add.sh"], stdout: "3.5" } },
    files: Object.fromEntries(ids.map((id) => [`cases/${id}/add.sh`, "touch cache; echo 3"])),
  });
  const { results } = await project.json([...LIVE, "--concurrency", "2"], 1);
  for (const row of results) {
    assertHas(row, { status: cases[row.case][1], reason: cases[row.case][2] }, row.case);
  }
  assert.equal(results.at(-1).accepted, null);
});

Deno.test("rescoring calls no agent, and keeps the first scores", async () => {
  const accept = [{ run: ["sh", "-c", 'test -f solved && test -f "$TALLY.service"'] }];
  await using project = pilotProject({ a: "[ $SIDE = old ] || touch solved" }, {
    each: { accept },
  });
  await project.json(LIVE);
  project.write({ "../tally.service": "" });
  await project.json(["pilot", "rescore", "../out"]);
  const results = await project.json(["pilot", "rescore", "../out"]);
  assertHas(results.results, [
    { accepted: false, original: { accepted: false } },
    { accepted: true, original: { accepted: false } },
  ]);
  assert.match(results.summary.notes.join(), /changed 1 score/);
  assert.equal(started(project).length, 2);
});

Deno.test("an agent that wrecks its repository is rejected, and the pilot goes on", async () => {
  const acts = {
    history: "rm -rf .git",
    all: 'rm -rf "$PWD"',
    broken: "echo x > .git/HEAD; echo '[' > .git/config",
    last: "touch solved",
  };
  await using project = pilotProject(acts, { env: ["MY_KEY"] });
  project.env.MY_KEY = "a-secret-value";
  const { results } = await project.json(LIVE);
  assert.deepEqual(results.map(({ accepted }) => accepted), [...Array(6).fill(false), true, true]);
});

Deno.test("one scorer needs no list, and a command's id names its check", async () => {
  await using project = pilotProject({ a: "echo true > check.sh" }, {
    each: { scorer: "check.sh", accept: [{ id: "sums", run: ["sh", "check.sh"] }] },
    files: { "cases/a/check.sh": "false" },
  });
  const rejected = { accepted: false, reason: "sums: exit 1" };
  assertHas((await project.json(LIVE)).results, [rejected, rejected]);
});

Deno.test("a person reads a cell that needs review and settles it, and no other", async () => {
  const act = `ran "false || sh add.sh" 3; SAY='VERDICT: failed'`;
  await using project = pilotProject({ a: act, b: "SAY='VERDICT: verified'" }, {
    each: { accept: [], verify: { run: ["sh", "add.sh"], stdout: "3.5" } },
    files: { "cases/a/add.sh": "echo 3", "cases/b/add.sh": "echo 3" },
  });
  const { stdout } = await project.vernier(LIVE);
  assert.match(stdout, /To review one: vernier pilot review ..\/out 001-baseline\n/);
  assert.match(stdout, /baseline in all: right verdicts 1 of 2,/);
  const review = (...args) => ["pilot", "review", "../out", ...args];
  assert.match(
    (await project.vernier(review("001-baseline"))).stdout,
    /\$ false \|\| sh add.sh\n +\| 3\n[^]*\| VERDICT: failed/,
  );
  await project.json(review("001-baseline", "--ran", "no"));
  await project.json(review("cells/001-candidate", "--ran", "yes", "--note", "seen"));
  assertHas(await project.json(review("002-baseline", "--ran", "yes"), 2), {
    error: /is rejected/,
  });
  assertHas(await project.json(review("1"), 2), { error: /001-baseline/ });
  await project.json(review("001-baseline", "--ran", "yes"), 2, { env: { VERNIER_STEP_KEY: "k" } });

  const written = JSON.parse(project.read("../out/results.json"));
  for (
    const { results, summary } of [written, await project.json(["pilot", "rescore", "../out"])]
  ) {
    assertHas(results.slice(0, 2), [
      { accepted: false, reason: /found that it never ran/ },
      { accepted: true, review: { ran: true, note: "seen" } },
    ]);
    assertHas(summary, { casesCompared: 2, acceptance: { wins: { candidate: 1 } } });
    assert.match(summary.notes.join(), /review settled 2 scores/);
    assert.doesNotMatch(summary.notes.join(), /Rescoring/);
  }
});
