import { assert, assertHas } from "../support/assert.ts";
import {
  check,
  counted,
  entries,
  GATE,
  isAlive,
  projectWith,
  sh,
  tally,
} from "../support/loops.ts";
import { CHECKOUT, Project, until } from "../support/project.ts";

const deno = (
  flags,
  script,
  ...args
) => [
  Deno.execPath(),
  "run",
  "-q",
  "--no-prompt",
  `--config=${CHECKOUT}/deno.json`,
  ...flags,
  script,
  ...args,
];

Deno.test("once a command has dropped what it does not need, Deno refuses a write, a spawn and a connection", async () => {
  await using project = new Project({
    "../probe.ts": `import { dispatch } from "${CHECKOUT}/commands/command.ts";
      import { bindPaths, GRANT_FLAGS, grantsFrom } from "${CHECKOUT}/commands/_grants.ts";
      const refuses = (act) => Promise.try(act).then(() => false, (error) => error instanceof Deno.errors.NotCapable);
      const run = async ({ flags }) => {
        bindPaths(grantsFrom(flags), {});
        return { json: {
          inside: await refuses(() => Deno.mkdirSync("a/b", { recursive: true })),
          outside: await refuses(() => Deno.writeTextFileSync("b", "")),
          read: await refuses(() => Deno.readDirSync("/etc")),
          spawn: await refuses(() => new Deno.Command("true").outputSync()),
          connect: await refuses(() => Deno.listen({ hostname: "127.0.0.1", port: 0 }).close()),
        } };
      };
      const needs = Deno.args[0] === "show" ? (await import("${CHECKOUT}/commands/show.ts")).default.needs : ["write", "run"];
      await dispatch({ load: () => ({ default: { flags: GRANT_FLAGS, needs, run } }) }, [...Deno.args.slice(1), "--json"]);`,
  });
  const { permissionFlags } = await import("../../scripts/build/permissions.ts");
  const probe = async (...args) =>
    (await project.spawn(deno(permissionFlags({}).slice(1), "../probe.ts", ...args)).done).json;
  assert.deepEqual(await probe("show"), {
    inside: true,
    outside: true,
    read: false,
    spawn: true,
    connect: true,
  });
  assert.deepEqual(await probe("run", "--allow-write=a", "--allow-read=."), {
    inside: false,
    outside: true,
    read: true,
    spawn: false,
    connect: true,
  });
});

Deno.test("a missing grant is exit 2, names the grant and the step, and runs nothing", async () => {
  await using project = projectWith([counted("first"), {
    id: "last",
    run: ["true"],
    env: ["DEPLOY_TARGET"],
    contract: [{ id: "c", run: ["test", "a"] }],
  }]);
  const cases = [
    ["--allow-run=sh,test", /step "last" needs --allow-run=true/],
    ["--allow-run=sh,true", /step "last" needs --allow-run=test/],
    ["--allow-env=OTHER", /step "last" needs --allow-env=DEPLOY_TARGET/],
    ["--allow-write=elsewhere", /the ledger needs --allow-write=\S+\.vernier/],
    ["--allow-read=loop.json,.vernier", /the workdir needs --allow-read=/],
  ];
  for (const [flag, error] of cases) {
    assertHas(await project.json(["run", "loop.json", flag], 2), {
      type: "permission_denied",
      error,
    });
  }
  assertHas(
    await project.json([
      "run",
      "loop.json",
      "--allow-net=",
      "--store",
      "postgres://127.0.0.1:1/none",
    ], 2),
    { error: /--allow-net=127.0.0.1:1/ },
  );
  assert.ok(tally(project).length === 0 && !project.has(".vernier"));
  await project.json([
    "run",
    "loop.json",
    "--allow-run",
    "sh,true,test",
    "--allow-env=DEPLOY_*",
    "--allow-read=.",
    "--allow-write=.vernier",
    "--allow-net",
  ]);
});

Deno.test("a config can narrow the command line's grants and never widen them, and resume keeps them", async () => {
  await using project = projectWith(
    [sh("env", 'echo "$A/$B/$C" >> $TALLY', { approval: true }), {
      id: "any",
      run: ["{{ program }}"],
    }],
    {},
    {
      "vernier.config.json": { permissions: { env: ["A", "B"], run: ["sh", "touch"] } },
    },
  );
  const options = { env: { A: "a", B: "b", C: "c" } };
  await project.json(
    ["run", "loop.json", "--allow-env=B,C", "--allow-run=sh", "--input", '{"program": "touch"}'],
    1,
    options,
  );
  await project.json(["approve", "latest"]);
  assertHas(await project.json(["resume", "latest", "--allow-run=sh,touch"], 1, options), {
    reason: "failed",
    decision: { summary: /--allow-run=touch/ },
  });
  assert.deepEqual(tally(project), ["/b/"]);
});

Deno.test("a loop runs under deno run with exactly the flags that permissions prints, timeouts and Ctrl-C included", async () => {
  await using project = projectWith([
    sh(
      "slow",
      'echo "$NAMED/$UNNAMED" >> $TALLY; test -e ../once || { touch ../once; sleep 100; }; touch out',
      {
        env: ["NAMED"],
        timeout: "2s",
        maxAttempts: 2,
        effects: { allow: ["out"] },
        contract: [check("c", "test -e out")],
      },
    ),
    sh("wait", `echo $$ > ../pid; echo "$NAMED/$UNNAMED" >> $TALLY; ${GATE}`),
  ]);
  const grants = await project.json(["permissions", "loop.json"]);
  assertHas(grants, {
    run: ["git", "kill", "ps", "sh"],
    write: [project.path(".git/info"), project.path(".vernier")],
    net: [],
    sys: ["hostname", "uid"],
  });
  const flags = (await project.vernier(["permissions", "loop.json"])).stdout.trim().split(" ");
  const driver = project.spawn(deno(flags, `${CHECKOUT}/main.ts`, "run", "loop.json"), {
    env: { NAMED: "n", UNNAMED: "u", LD_LIBRARY_PATH: "/none" },
  });
  await Promise.race([
    until(() => project.has("../waiting")),
    driver.done.then(({ stderr }) => assert.fail(stderr)),
  ]).catch((error) => assert.fail(error));
  driver.kill("SIGINT");
  assert.equal((await driver.done).code, 130);
  assert.ok(!isAlive(project.read("../pid")));
  assert.deepEqual(tally(project), ["n/", "n/", "n/"]);
  assertHas(entries(project, "step_result"), [{ status: "interrupted" }, { status: "completed" }]);
});

Deno.test("grants that are compiled in cannot be widened by a flag or a config", async () => {
  await using project = projectWith([counted("a"), { id: "b", run: ["touch", "../touched"] }], {}, {
    "vernier.config.json": { permissions: { run: ["sh", "touch"], write: ["/"] } },
    "fine.json": {
      id: "fine",
      steps: [
        sh("a", 'echo "$KEPT/$OTHER" > $TALLY; touch made', { effects: { allow: ["made"] } }),
      ],
    },
  });
  const locked = project.path("../locked");
  const flags = [
    "--offline",
    `--output=${locked}`,
    "--allow-run=sh",
    "--allow-write=.vernier",
    "--allow-env=KEPT",
  ];
  const build = await new Deno.Command(Deno.execPath(), {
    args: ["task", "compile", ...flags],
    cwd: CHECKOUT,
  }).output();
  assert.ok(build.success, new TextDecoder().decode(build.stderr));
  const run = (args, env) =>
    project.spawn([locked, "run", ...args, "--json"], { env: { KEPT: "k", OTHER: "o", ...env } })
      .done;

  assertHas(await run(["loop.json", "--allow-run=sh,touch"]), {
    code: 2,
    json: { error: /step "b" needs --allow-run=touch/ },
  });
  assertHas(
    await run(["fine.json", "--allow-write=/"], { VERNIER_HOME: project.path("../other") }),
    { code: 2 },
  );
  assert.deepEqual(tally(project), []);
  assertHas(await run(["fine.json"]), { code: 0 });
  assert.deepEqual(tally(project), ["k/"]);
});

Deno.test("a run says which of its agent's keys its grants withhold", async () => {
  await using project = projectWith([{
    id: "a",
    executor: "claude",
    prompt: "Go.",
    maxAttempts: 1,
  }]);
  project.write({ "../bin/claude": "#!/bin/sh\n" });
  const options = { env: { ANTHROPIC_API_KEY: "a-dummy-key-for-tests" } };
  const run = async (grant) => (await project.vernier(["run", "loop.json", grant], options)).stderr;
  assert.match(await run("--allow-env="), /Agents do not get ANTHROPIC_API_KEY/);
  assert.doesNotMatch(await run("--allow-env=ANTHROPIC_*"), /do not get/);
});
