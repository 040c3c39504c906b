import { assert, assertHas } from "../support/assert.ts";
import { check, entries, executors, projectWith, runDir, sh } from "../support/loops.ts";
import { testWith, until } from "../support/project.ts";

/** A step that tries each shell line, and gives as its output which of them worked. */
function trying(lines, more) {
  const fields = Object.entries(lines).map(([name, line]) =>
    `printf '"${name}": %s,' $( (${line}) >/dev/null 2>&1 && echo true || echo false)`
  );
  return sh("try", `printf {; ${fields.join("; ")}; echo '"end": 1}'`, {
    output: { type: "object" },
    ...more,
  });
}

testWith(
  ["bwrap"],
  "a sandboxed step reaches its scope, a private temp folder and what it lists, and no more",
  async () => {
    const allowed = {
      workdir: "touch made",
      temp: "touch $TMPDIR/private /tmp/private",
      listed: "touch ~/.cache/tool/a",
      git: "git status && git log -1",
    };
    const denied = {
      beside: "touch ../beside",
      home: "touch ~/a",
      readLedger: "cat .vernier/runs/*/journal.jsonl",
      writeLedger: "touch .vernier/a",
      moveLedger: "mv .vernier b",
      hook: "touch .git/hooks/pre-commit",
      config: "git config core.fsmonitor evil",
      moveGit: "mv .git c",
      token: "grep made-up .git/config",
      ssh: "cat ~/.ssh/id",
      netrc: "grep made-up ~/.netrc",
      agent: "cat ~/.codex/auth.json",
      driver: "ps -A -o args | grep 'run loop[.]json'",
    };
    await using project = projectWith([
      trying({ ...allowed, ...denied }, {
        effects: { allow: ["made"] },
        writable: ["~/.cache/tool", "~/.ssh"],
      }),
    ]);
    project.write({
      "../home/.ssh/id": "made-up",
      "../home/.netrc": "made-up",
      "../home/.codex/auth.json": "{}",
    });
    project.sh("mkdir -p .git/hooks; git config http.extraheader made-up");
    const { output } = await project.json(["run", "loop.json", "--sandbox"]);
    assert.deepEqual(
      Object.keys(output).filter((name) => output[name] === true),
      Object.keys(allowed),
    );
    assert.ok(!project.has("../tmp/private"));
    assert.ok(project.has("made") && project.has("../home/.cache/tool/a"));
  },
);

testWith(
  ["bwrap"],
  "without a scope a step cannot write, and its checks leave by-products",
  async () => {
    const test = check("c", "mkdir coverage && touch coverage/a && ! touch .git/a .vernier/a");
    await using project = projectWith([trying({ write: "touch a" }, { contract: [test] })]);
    assertHas(await project.json(["run", "loop.json", "--sandbox"]), { output: { write: false } });
    assertHas(entries(project, "effects"), [{ byproducts: ["coverage/a"] }]);
  },
);

testWith(["bwrap"], "a sandboxed check's edit to the project's files pauses the run", async () => {
  const step = sh("a", "true", { contract: [check("c", "echo x >README.md")] });
  await using project = projectWith([step], { sandbox: true });
  assertHas(await project.json(["run", "loop.json"], 1), {
    reason: "scope",
    decision: { summary: /README.md/ },
  });
});

testWith(
  ["bwrap"],
  "an untrusted check cannot write where other branches are at work",
  async () => {
    const branch = (id) => sh(id, "true", { contract: [check("c", "! touch planted")] });
    await using project = projectWith([{ id: "group", parallel: [branch("a"), branch("b")] }]);
    await project.json(["run", "loop.json", "--sandbox", "--untrusted", "--base", "main"]);
  },
);

testWith(
  ["bwrap"],
  "a token in a submodule's config is hidden, and git still reads it",
  async () => {
    const lines = { token: "grep -r made-up .git", git: "git -C sub log -1 && git status" };
    await using project = projectWith([trying(lines)]);
    project.sh(
      `git clone -q . ../sub; git -c protocol.file.allow=always submodule -q add "$PWD/../sub" sub
    git -C sub config http.extraheader made-up; printf '[core] [http] cookie = made-up' >>.git/config`,
    );
    assertHas(await project.json(["run", "loop.json", "--sandbox"]), {
      output: { token: false, git: true },
    });
  },
);

testWith(["bwrap"], "a command has no network unless it asks, and an executor has", async () => {
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response(),
  );
  const connect = `bash -c ': > /dev/tcp/127.0.0.1/${server.addr.port}'`;
  await using project = projectWith(
    [trying({ closed: connect }), { ...trying({ open: connect }, { network: true }), id: "asks" }, {
      id: "model",
      executor: "mine",
    }],
    {},
    executors({ mine: `${connect} && result` }, { sandbox: true }),
  );
  assertHas(await project.json(["run", "loop.json"]), { output: { closed: false, open: true } });
  assertHas(await project.json(["run", "loop.json", "--allow-net="], 2), {
    error: /step "asks" needs --allow-net/,
  });
});

testWith(
  ["bwrap", "setsid"],
  "everything in a sandbox dies with the driver, and resume keeps the sandbox",
  async () => {
    const sleep = `sleep 100.${Deno.pid}`;
    const line =
      `test -e begun && { touch ../out || touch kept; exit; }; touch begun; env -i $(command -v setsid) $(command -v sleep) ${
        sleep.slice(6)
      }`;
    await using project = projectWith([sh("a", line, { effects: { allow: ["begun", "kept"] } })]);
    const isRunning = () =>
      project.sh("ps -A -o args").split("\n").some((args) => args.endsWith(`/${sleep}`));
    const driver = project.start(["run", "loop.json", "--sandbox"]);
    await until(isRunning);
    driver.kill();
    await until(() => !isRunning());
    await project.json(["resume", "latest"]);
    assert.ok(project.has("kept"));
  },
);

testWith(["bwrap"], "a sandboxed program gets its polite signal on a timeout", async () => {
  await using project = projectWith([
    sh("a", "trap 'echo goodbye; exit' TERM; while :; do sleep 0.05; done", {
      timeout: "1s",
      sandbox: true,
    }),
  ]);
  await project.json(["run", "loop.json"], 1);
  const { path } = entries(project, "step_result")[0].evidence.find(({ role }) =>
    role === "stdout"
  );
  assert.equal(project.read(`${runDir(project)}/${path}`), "goodbye\n");
});

Deno.test("where no sandbox can be made, asking for one is exit 2", async () => {
  await using project = projectWith([sh("a", "touch ../ran")]);
  project.write({
    "../bin/bwrap": "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n",
  });
  assertHas(await project.json(["run", "loop.json", "--sandbox"], 2), {
    error: /No permissions.*user namespaces/,
  });
  assert.ok(!project.has("../ran"));
});
