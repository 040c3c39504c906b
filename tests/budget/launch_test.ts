import { totalTokens } from "../../lib/ledger/usage.ts";
import { shellLine } from "../../lib/platform/text.ts";
import { ALL_AGENTS, testWithAgent, useAgent } from "../support/agents.ts";
import { assert, assertHas } from "../support/assert.ts";
import { FakeModel } from "../support/fake_model.ts";
import { isAlive } from "../support/loops.ts";
import { Project, until, VERNIER } from "../support/project.ts";
import { Budget } from "./support.ts";

const SECRET = "s3cr3t-0123456789";

for (const [agent, root] of [...ALL_AGENTS.map((agent) => [agent]), ["codex", "elsewhere"]]) {
  testWithAgent(
    agent,
    `a launched ${agent} follows its brief, and is charged what it was served${
      root ? `, with the ledger ${root}` : ""
    }`,
    async () => {
      await using project = Project.repository();
      project.write({ "../bin/vernier": `#!/bin/sh\nexec ${shellLine(VERNIER)} "$@"\n` });
      if (root) project.env.VERNIER_HOME = `${project.home}/${root}`;
      project.env.DEPLOY_TOKEN = SECRET;
      const go = Promise.withResolvers();
      await using model = new FakeModel(async ({ prompt, text }) => {
        await go.promise;
        const [verify, , finish] = prompt.match(/^VERNIER_HOME=.*/gm);
        const child = /BUDGET_RUN: id=(\S+)/.exec(text)?.[1];
        if (!child) return { shell: verify };
        return text.includes("RETURN: handoff")
          ? { text: `Done. ${SECRET}` }
          : { shell: finish.replace("CHILD", child) };
      });
      useAgent(project, agent, model);
      const parent = await Budget.start(project, "--token-cap 1M --meter estimate");
      const { handoff, returnFile } = await parent.json("handoff --from a --to b --sub-cap 100k");
      const launch = ["budget", "launch", "--in", handoff, "--agent", agent];
      const { pid, log } = await project.json(launch);
      try {
        await project.json(launch, 2);
        assert.match(await parent.text(["reconcile --return", returnFile], 2), /still running/);
        go.resolve();
        await until(() => !isAlive(pid), 120_000);
      } finally {
        go.resolve();
        if (isAlive(pid)) Deno.kill(pid);
      }
      await until(() => Deno.readTextFileSync(log).includes("Done. [masked:DEPLOY_TOKEN]"));
      assert.doesNotMatch(Deno.readTextFileSync(log), /s3cr3t|text_delta/);
      const served = totalTokens(model.served);
      assertHas(await parent.json(["reconcile --return", returnFile]), {
        status: "complete",
        childUsed: served,
        used: served,
        reserved: 0,
      });
    },
  );
}

Deno.test("a cursor-agent child that dies before it gives its usage costs its sub-cap", async () => {
  await using project = Project.repository();
  await using model = new FakeModel([{ hang: true }]);
  useAgent(project, "cursor-agent", model);
  const parent = await Budget.start(project, "--token-cap 1M --reading 0");
  const { handoff, sha256 } = await parent.json("handoff --from a --to b --sub-cap 9k --reading 0");
  const { pid } = await project.json(["budget", "launch", "--in", handoff, "--agent=cursor-agent"]);
  const reconcile = `reconcile --handoff ${sha256} --reading 50`;
  try {
    const { runId } = await project.json(["budget", "verify-handoff", "--in", handoff]);
    await new Budget(project, runId).json("return --to b");
    assert.match(await parent.text(reconcile, 2), /still running/);
  } finally {
    Deno.kill(pid);
  }
  await until(() => !isAlive(pid));
  assertHas(await parent.json(reconcile), { used: 50, unknown: 9000, reserved: 0 });
});

testWithAgent("opencode", "an opencode child that ignores its brief is still charged", async () => {
  await using project = Project.repository();
  await using model = new FakeModel();
  useAgent(project, "opencode", model);
  const parent = await Budget.start(project, "--token-cap 1M --usd-cap 1 --meter estimate");
  const { handoff, sha256 } = await parent.json("handoff --from a --to b");
  const { pid } = await project.json(["budget", "launch", "--in", handoff, "--agent", "opencode"]);
  await until(() => !isAlive(pid), 120_000);
  const { status, used, usd } = await parent.json(`reconcile --handoff ${sha256}`, 3);
  assertHas({ status, used }, { status: "interrupted", used: totalTokens(model.served) });
  assert.ok(usd.used > 0 && usd.used < 0.01, String(usd.used));
});
