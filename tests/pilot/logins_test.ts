import { assert, assertHas } from "../support/assert.ts";
import { artifactsHolding, LIVE, loop, pilotProject } from "./support.ts";

const LATER = Date.now() + 86_400_000;

/** A pilot whose CLI only notes its variables and its private configuration, outside the output. */
function spying(agent, model, home, env = {}) {
  const step = { executor: agent, model, maxAttempts: 1 };
  const project = pilotProject({ a: "" }, {
    files: {
      "old.json": loop("OLD", step),
      "new.json": loop("NEW", step),
      [`../bin/${agent}`]:
        '#!/bin/sh\n{ env; grep -r "" "$HOME"; } > seen; cp seen "$TALLY.seen"\n',
      ...Object.fromEntries(Object.entries(home).map(([name, file]) => [`../home/${name}`, file])),
    },
  });
  Object.assign(project.env, { GITHUB_TOKEN: "foreign-github" }, env);
  return project;
}

const LOGINS = {
  "claude, from a subscription": ["claude", undefined, {
    ".claude/settings.json": { model: "claude-sonnet-4-6", hooks: { Stop: "foreign-hook" } },
    ".claude/.credentials.json": {
      claudeAiOauth: {
        accessToken: "own-credential",
        refreshToken: "foreign-refresh",
        expiresAt: LATER,
      },
      mcpOAuth: { server: { accessToken: "foreign-server" } },
    },
  }],
  "claude, from its settings": ["claude", "claude-sonnet-4-6", {
    ".claude/settings.json": {
      env: { ANTHROPIC_AUTH_TOKEN: "own-credential", NPM_TOKEN: "foreign-npm" },
    },
  }],
  "codex, from its file": ["codex", undefined, {
    ".codex/config.toml": 'model = "gpt-5.5"\n[mcp_servers.x]\ncommand = "foreign-server"\n',
    ".codex/auth.json": {
      tokens: { access_token: "own-credential", refresh_token: "foreign-refresh" },
    },
  }],
  "pi, from a variable": ["pi", "deepseek/flash", {}, {
    DEEPSEEK_API_KEY: "own-credential",
    XAI_API_KEY: "foreign-xai",
  }],
  "opencode, from its file": ["opencode", "groq/small", {
    ".local/share/opencode/auth.json": {
      groq: { type: "api", key: "own-credential" },
      xai: { type: "api", key: "foreign-xai" },
    },
  }],
};

for (const [name, setting] of Object.entries(LOGINS)) {
  Deno.test(`${name}, gets its own credential and nothing else`, async () => {
    await using project = spying(...setting);
    await project.vernier(LIVE);
    assert.match(project.read("../tally.seen"), /own-credential/);
    assert.doesNotMatch(project.read("../tally.seen"), /foreign/);
    assert.deepEqual(artifactsHolding(project, "own-credential"), []);
  });
}

Deno.test("an expired login, or a default model that is a router, shows in the plan", async () => {
  const settings = [
    [{ defaultProvider: "router", defaultModel: "smart" }, /"router\/smart" is a router/],
    [{ defaultProvider: "anthropic", defaultModel: "claude" }, /login has expired/],
  ];
  for (const [defaults, problem] of settings) {
    await using project = spying("pi", undefined, {
      ".pi/agent/settings.json": defaults,
      ".pi/agent/auth.json": { anthropic: { type: "oauth", access: "own-credential", expires: 1 } },
    });
    assertHas(await project.json(["pilot", "run", "pilot.json"]), { problems: [problem] });
  }
});

Deno.test("a login whose variable is not granted is found before the first cell", async () => {
  await using project = spying("pi", "deepseek/flash", {}, { DEEPSEEK_API_KEY: "own-credential" });
  assertHas(await project.json([...LIVE, "--allow-env=TALLY"], 2), {
    error: /^pi's login needs --allow-env=DEEPSEEK_API_KEY/,
  });
});

const THINKING = {
  pi: [".pi/agent/settings.json", (level) => JSON.stringify({ defaultThinkingLevel: level })],
  codex: [".codex/config.toml", (level) => level ? `model_reasoning_effort = "${level}"` : ""],
};
for (const [agent, [file, settings]] of Object.entries(THINKING)) {
  for (const level of ["minimal", undefined]) {
    Deno.test(`${agent} keeps thinking at ${level ?? "its default"}, whatever its user sets later`, async () => {
      const keys = { DEEPSEEK_API_KEY: "own-credential", CODEX_API_KEY: "own-credential" };
      await using project = spying(agent, "deepseek/flash", { [file]: settings(level) }, keys);
      const change = `echo '${settings("xhigh")}' > ${project.home}/${file}`;
      project.write({ [`../bin/${agent}`]: `${project.read(`../bin/${agent}`)}${change}\n` });
      const { protocol } = (await project.vernier([...LIVE, "--json"])).json;
      assertHas(protocol.variants.baseline.models, [{ thinking: level ?? null }]);
      assert.match(project.read(`../home/${file}`), /xhigh/);
      const last = project.read("../out/cells/001-candidate/fixture/seen");
      assert.deepEqual(last.match(/minimal|xhigh/g), level ? [level] : null);
    });
  }
}
