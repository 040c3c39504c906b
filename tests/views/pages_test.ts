import { assert, assertHas } from "../support/assert.ts";
import {
  check,
  crashAtGate,
  executors,
  GATE,
  journalLines,
  openGate,
  projectWith,
  runDir,
  sh,
  writeJournal,
} from "../support/loops.ts";
import { CHECKOUT, DATA, Project, testWith } from "../support/project.ts";
import { alike, LIVE, pilotProject } from "../pilot/support.ts";
import { CLAUDE, jsonl, response } from "../usage/lines.ts";
import { assertSoundPage, eventfulProject, openBrowser, UNRULY, usage } from "./support.ts";

const PAGE = "../page.html";
const MARKUP = UNRULY.slice(0, UNRULY.indexOf(" ##["));

async function report(project, ...flags) {
  await project.json(["report", "latest", "--html", PAGE, ...flags]);
  return project.read(PAGE);
}

testWith(
  ["chromium"],
  "a run's page has the verdict, attempts, failures, prompts, diff and spend",
  async () => {
    await using project = eventfulProject();
    await project.json(["run", "loop.json"], 1);
    await report(project);
    await using browser = await openBrowser(project);
    await assertSoundPage(browser, PAGE);

    const { page } = await browser.open(PAGE);
    const texts = (selector) => page.locator(selector).allTextContents();
    assert.deepEqual(await texts("h1"), ["The run needs a person (contract)"]);
    assertHas(await texts(".tiles dd"), [
      /^2 of 3.*2 files changed/,
      /^62 failed/,
      /./,
      /^3,000of 5,000,000/,
      /^\$1.50of \$20.00/,
    ]);
    assertHas(await texts(".attempt > summary"), [
      /write writerfailed.*1,200/,
      /write writer, attempt 2passed/,
      /reviews parallelpassed/,
      /reviews\/[ab] readerpassed.*300/,
      /reviews\/[ab] readerpassed.*300/,
      /auditfailed/,
    ]);
    assertHas(await texts("tbody tr"), [/^write2,400\$1.0022,00040000$/, /^reviews/, /^reviews/]);
    assertHas(await texts(".patch summary"), [/^src\/<i>.txt new \+3 −0/, /^src\/again new/]);
    assert.ok((await texts(".patch ins"))[0].startsWith(`+${MARKUP} ##[error]x <U+001B>`));
    assert.equal(await page.locator("figure .wide svg").count(), 2);

    await page.getByText("See the attempt").first().click();
    assert.ok((await page.locator("#attempt-6").innerText()).includes(MARKUP));
    await page.locator(".attempt > summary").first().click();
    assert.ok((await page.locator("#attempt-1").innerText()).includes(`Please: ${MARKUP}`));
  },
);

Deno.test("a page says what is out of reach, and what a person did", async () => {
  await using project = eventfulProject();
  await project.json(["run", "loop.json"], 1);
  await project.json(["approve", "latest", "--note", "Looked at it"]);
  await project.json(["resume", "latest"]);
  assert.match(await report(project), /The run is done[^]*without passing: audit[^]*Looked at it/);

  project.sh(
    "mv .vernier ../ledger && cd .. && mv work moved && mkdir work && mv ledger work/.vernier",
  );
  assert.match(await report(project), /<ins>/);
  assert.match(await report(project, "--workdir", "../gone"), /The diff could not be made/);
  assert.match(await report(project, "--workdir", "../moved"), /<ins>/);

  project.sh(`rm -rf .vernier/.git ${runDir(project)}/*prompt.md`);
  const page = await report(project);
  assert.match(page, /snapshots are not on this machine[^]*src\/again/);
  assert.match(page, /prompt.md is gone/);
  assert.ok(!project.has(".vernier/.git"));
});

Deno.test("a page shows a crash, unknown spend and a damaged line as what they are", async () => {
  await using project = projectWith(
    [{ id: "work", executor: "agent", prompt: "Go" }],
    {},
    executors({ agent: `${GATE}; ${usage(7, 0)}; result` }),
  );
  await crashAtGate(project);
  assert.match(await report(project), /nothing is driving it[^]*>unfinished</);
  openGate(project);
  await project.json(["resume", "latest"]);
  writeJournal(project, [...journalLines(project), "{"]);
  assert.match(
    await report(project),
    /journal is damaged[^]*7 \+ unknown[^]*<b>unknown<[^]*>interrupted</,
  );
});

Deno.test("a secret that a step wrote to a file is masked in the page's diff", async () => {
  const env = { MADE_UP_API_KEY: "made-up-0123456789-abcdef" };
  const step = sh("leak", "echo key=$MADE_UP_API_KEY > notes", { effects: { allow: ["notes"] } });
  await using project = projectWith([step]);
  await project.json(["run", "loop.json"], 0, { env });
  await project.json(["report", "latest", "--html", PAGE], 0, { env });
  assert.match(project.read(PAGE), /<ins>\+key=.*MADE_UP_API_KEY/);
  assert.ok(!project.read(PAGE).includes(env.MADE_UP_API_KEY));
});

Deno.test("once a page's file is known, Deno refuses to write any other", async () => {
  await using project = new Project({
    "try.ts": `import { pageFile } from "${CHECKOUT}/commands/_page.ts";
      pageFile("page.html").write("page", {});
      Deno.writeTextFileSync("other.html", "");`,
  });
  const deno = [
    Deno.execPath(),
    "run",
    `--config=${CHECKOUT}/deno.json`,
    "--allow-read=/",
    "--allow-write=/",
  ];
  assert.match(
    (await project.spawn([...deno, "try.ts"]).done).stderr,
    /Requires write access to "other.html"/,
  );
  assert.equal(project.read("page.html"), "page");
});

Deno.test("a file that cannot be written is named, with the cause", async () => {
  await using project = projectWith([sh("a", "true")]);
  await project.json(["run", "loop.json"]);
  for (const command of [["report", "latest"], ["stats"], ["usage"]]) {
    assertHas(await project.json([...command, "--html", "no/a.html"], 2), {
      error: /no\/a.html: there is no folder/,
    });
    assertHas(await project.json([...command, "--html", "."], 2), { error: /it is a folder/ });
  }
  assertHas(await project.json(["report", "latest"], 2), { error: /needs --html/ });
});

testWith(
  ["chromium"],
  "a long run's page folds its timeline, and a failure's link opens it",
  async () => {
    const steps = Array.from({ length: 1100 }, (_, n) => ({ id: `s${n}`, set: { n } }));
    await using project = projectWith([
      ...steps,
      sh("last", "true", { contract: [check("no", "false")] }),
    ]);
    await project.json(["run", "loop.json"], 1);
    await report(project);
    await using browser = await openBrowser(project);
    const { page } = await browser.open(PAGE);
    assertHas(await page.locator(".batch > summary").allInnerTexts(), [
      /^1 to 250/,
      /^251 to 500/,
      /^501/,
      /^751/,
      /^1,001 to 1,101.*1 failed/,
    ]);
    await page.getByText("See the attempt").click();
    assert.ok(await page.locator("#attempt-1101").isVisible());
    assert.deepEqual([
      await page.locator(".attempt").count(),
      await page.locator("details.attempt").count(),
    ], [1101, 1000]);
  },
);

testWith(["chromium"], "stats and older runs have pages, with no runs too", async () => {
  await using project = new Project();
  await using browser = await openBrowser(project);
  await project.json(["stats", "--html", PAGE]);
  assert.match(project.read(PAGE), /<h1>No runs/);

  project.sh(`cp -r ${DATA}/node-ledgers .vernier`);
  const { runs } = await project.json([
    "stats",
    "--html",
    PAGE,
    "--price-in",
    "3",
    "--price-out",
    "15",
  ]);
  await assertSoundPage(browser, PAGE);
  const { page } = await browser.open(PAGE);
  const done = runs.filter(({ status }) => status === "done").length;
  assert.equal(await page.innerText("h1"), `${done} of ${runs.length} runs done`);
  assertHas(await page.locator("figcaption").allInnerTexts(), [
    /^Share of runs done/,
    /^Runs by/,
    /^Cost by/,
    /^Tokens by/,
  ]);
  for (const { runId } of runs) {
    await project.json(["report", runId, "--html", PAGE]);
    assert.doesNotMatch(project.read(PAGE), /NaN|undefined|unfinished<[^]*is done/, runId);
  }
});

testWith(["chromium"], "usage is drawn by day and model, whatever its rows are", async () => {
  const call = (id, input, day, model) =>
    response(id, input, { time: `2026-01-${day}T12:00:00Z`, message: { model } });
  await using project = new Project({
    [`${CLAUDE}/s.jsonl`]: jsonl(
      call("a", 1000, 20, "sonnet"),
      call("b", 3000, 24, "sonnet"),
      call("c", 500, 24, MARKUP),
    ),
  });
  assertHas(await project.json(["usage", "--by", "session", "--html", PAGE]), {
    by: "session",
    html: project.path(PAGE),
  });
  await using browser = await openBrowser(project);
  await assertSoundPage(browser, PAGE);
  const { page } = await browser.open(PAGE);
  assert.deepEqual(await page.locator(".wide rect title").allTextContents(), [
    "sonnet: 1,000",
    "sonnet: 3,000",
    `${MARKUP}: 500`,
  ]);
  assert.match(await page.innerText(".tiles"), /Cost\s+unknown/);
});

testWith(
  ["chromium"],
  "a pilot's page draws each case's difference, and the intervals",
  async () => {
    const act = "if [ $SIDE = old ]; then usage 900 0.09; else usage 400 0.04; touch solved; fi";
    await using project = pilotProject(alike(3, act), { each: (id) => ({ heldOut: id === "c3" }) });
    await project.vernier(LIVE);
    await project.json(["pilot", "report", "../out", "--html", PAGE]);
    await using browser = await openBrowser(project);
    await assertSoundPage(browser, PAGE);
    const { page } = await browser.open(PAGE);
    assert.equal(await page.innerText("h1"), "Inconclusive");
    const tokens = page.locator("figure", { hasText: "Tokens:" }).locator(".wide");
    assert.deepEqual(
      await tokens.locator("circle title").allTextContents(),
      ["c1", "c2", "c3", "c1", "c2", "c3"].map((id) => `${id}: −500`),
    );
    // One held-out case gives no interval.
    assert.equal(await tokens.getByLabel("interval").count(), 2);
    assert.match(
      await page.locator("table").first().innerText(),
      /Tokens\s+900\s+400\s+−500\s+−500 to −500 \(75%\)\s+3–0–0\s+0.25/,
    );
  },
);
