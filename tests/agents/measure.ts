/** Prints, for the benchmark, the figures that take a real CLI. Arguments name agents to keep to. */

import { totalTokens } from "../../lib/ledger/usage.ts";
import { beside, within } from "../../scripts/bench/harness.ts";
import { lackOf, REAL_AGENTS, useAgent } from "../support/agents.ts";
import { assert } from "../support/assert.ts";
import { FakeModel } from "../support/fake_model.ts";
import { Project } from "../support/project.ts";
import { writeLoop } from "./support.ts";

/** A one-turn run with leave to write, as a person would start it. */
const BARE = {
  claude:
    "claude -p --output-format stream-json --verbose --permission-mode acceptEdits --allowedTools Bash",
  codex: "codex exec --json --sandbox workspace-write -",
  pi: "pi -p --mode json",
  opencode: "opencode run --format json --title bare",
};
const FURTHER_STEPS = 4;
const CAP = 100_000;
const THINKING_MS = 500;

async function timed(start) {
  const began = performance.now();
  const { code, stderr } = await start().done;
  assert.equal(code, 0, stderr);
  return performance.now() - began;
}

/** vernier's own start-up is taken out by timing a loop of one step against a longer one. */
async function overhead(agent, project) {
  const step = (n) => ({ id: `s${n}`, executor: agent, prompt: "Go.", effects: { allow: ["*"] } });
  const loop = (length) => ({ id: "steps", steps: Array.from({ length }, (_, n) => step(n)) });
  project.write({ "../one.json": loop(1), "../more.json": loop(1 + FURTHER_STEPS) });
  let [bare, looks, one, more] = [Infinity, Infinity, Infinity, Infinity];
  for (let round = 0; round < (agent === "opencode" ? 2 : 5); round++) {
    let total = 0;
    for (let n = 0; n < FURTHER_STEPS; n++) {
      total += await timed(() => project.spawn(BARE[agent].split(" "), { stdin: "Go." }));
    }
    bare = Math.min(bare, total);
    // The least that can tell what a step left running, and what it changed.
    looks = Math.min(looks, await timed(() => project.spawn(["sh", "-c", "ps -A; git status"])));
    one = Math.min(one, await timed(() => project.start(["run", "../one.json"])));
    more = Math.min(more, await timed(() => project.start(["run", "../more.json"])));
  }
  const [stepMs, bareMs] = [(more - one) / FURTHER_STEPS, bare / FURTHER_STEPS];
  return beside(
    `the CLI with one \`ps\` and one \`git status\` ${(1 + looks / bareMs).toFixed(2)}x`,
    within(`a one-turn ${agent} step`, stepMs, bareMs, 1.1, "the CLI alone"),
  );
}

/** How many more responses are served after the one that passes a token cap. */
async function overshoot(agent, project, model, delayMs, inSubagent) {
  const endless = [{ shell: "true", usage: { cacheReadTokens: 40_000 }, delayMs }];
  model.play(inSubagent ? [{ subagent: endless }] : endless);
  model.requests.length = 0;
  writeLoop(project, agent, { effects: { allow: ["*"] }, projected: { tokens: 1000 } });
  const args = ["run", "../loop.json", "--token-cap", `${CAP}`];
  assert.equal((await project.json(args, 1)).reason, "budget");
  // A request that was under way is answered to nobody, and a provider may bill it all the same.
  let spent = 0;
  const passing = model.requests.findIndex(({ usage }) => (spent += totalTokens(usage)) >= CAP);
  return model.requests.length - passing - 1;
}

const figures = [];
for (const agent of Deno.args.length > 0 ? Deno.args : REAL_AGENTS) {
  assert.equal(lackOf(agent), undefined, `${agent} needs ${lackOf(agent)}`);
  await using model = new FakeModel();
  await using project = Project.repository();
  useAgent(project, agent, model);
  figures.push(await overhead(agent, project));

  const most = async (delayMs) => {
    const counts = [];
    for (const inSubagent of [false, agent !== "pi"]) {
      counts.push(await overshoot(agent, project, model, delayMs, inSubagent));
    }
    return Math.max(...counts);
  };
  const [thinking, instant] = [await most(THINKING_MS), await most(0)];
  figures.push({
    operation: `requests that ${agent} begins past a token cap, subagents included`,
    measured: `${thinking} at ${THINKING_MS} ms a response (${instant} at 0 ms)`,
    target: "at most 1",
    met: thinking <= 1,
  });
}
console.log(JSON.stringify(figures));
