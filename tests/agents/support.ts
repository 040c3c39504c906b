/** What the tests of agents share. */

import { loadExecutor } from "../../lib/agents/registry.ts";
import { dirname, join } from "../../lib/platform/path.ts";
import { newTree } from "../../lib/platform/process_tree.ts";
import { Secrets } from "../../lib/platform/secrets.ts";
import { supervise } from "../../lib/platform/supervise.ts";
import { PRICES, testWithAgent, useAgent } from "../support/agents.ts";
import { assert } from "../support/assert.ts";
import { FakeModel } from "../support/fake_model.ts";
import { DATA, Project } from "../support/project.ts";

export const STREAMS = `${DATA}/agent-streams`;

/** One test for each agent. `body` gets a repository in which that agent talks to `model`. */
export function testEach(agents, name, body, options) {
  for (const agent of agents) {
    testWithAgent(agent, `${agent} ${name}`, async () => {
      await using model = new FakeModel();
      await using project = Project.repository();
      useAgent(project, agent, model, options);
      await body({ agent, model, project });
    });
  }
}

/** A recorded stream. `name` is such as `pi/auth-error`. */
export function recorded(name) {
  return Deno.readTextFileSync(`${STREAMS}/${name.replace("/", "/streams/")}.jsonl`);
}

/** Puts a program in an agent's place that prints `stream`, between two pieces of shell. */
export function stubAgent(project, agent, stream, { before = "cat >/dev/null", after = "" } = {}) {
  const lines = (events) => events.map((event) => `${JSON.stringify(event)}\n`).join("");
  project.write({
    [`../${agent}.jsonl`]: typeof stream === "string" ? stream : lines(stream),
    [`../bin/${agent}`]: `#!/bin/sh
echo call >>${project.base}/calls
${before}
cat ${project.base}/${agent}.jsonl
${after}
`,
  });
}

/** Runs an executor without the engine, to see what it reports and to give it limits. */
export async function execute(project, agent, { spec, onReport, ...given } = {}) {
  const [evidence, reports] = [{}, []];
  const abort = new AbortController();
  const outcome = await (await loadExecutor(agent))({
    spec: { stepId: "work", prompt: "Do the work.", ...spec },
    workdir: project.dir,
    writable: true,
    args: [],
    limits: {},
    env: project.env,
    signal: abort.signal,
    evidence(_role, name) {
      evidence[name] = "";
      const text = (data) => typeof data === "string" ? data : new TextDecoder().decode(data);
      return { write: (data) => evidence[name] += text(data), [Symbol.dispose]() {} };
    },
    scratch: () => project.env.TMPDIR,
    spawn: (launch) =>
      supervise({
        ...launch,
        cwd: project.dir,
        env: { ...project.env, ...launch.env },
        secrets: new Secrets(project.env),
        tree: newTree(),
        signal: AbortSignal.any([abort.signal, launch.signal]),
      }),
    report(progress) {
      reports.push({ ...reports.at(-1), ...progress });
      onReport?.(reports.at(-1), abort);
    },
    ...given,
  });
  return { ...outcome, evidence, reports };
}

export function assertCost(usage, served) {
  const expected = (served.inputTokens * PRICES.input + served.outputTokens * PRICES.output +
    served.cacheReadTokens * PRICES.cacheRead + served.cacheWriteTokens * PRICES.cacheWrite) / 1e6;
  assert.ok(Math.abs(usage.costUsd - expected) < 1e-9, `${usage.costUsd} is not ${expected}`);
}

/** Writes a loop of one step beside the workdir, as `../loop.json`. */
export function writeLoop(project, executor, step = {}) {
  const steps = [{ id: "work", executor, prompt: "Do the work.", ...step }];
  project.write({ "../loop.json": { id: "job", steps } });
}

/** Runs a loop of one step through the command line. */
export async function runStep(project, executor, step, exitCode = 0) {
  writeLoop(project, executor, step);
  const run = await project.json(["run", "../loop.json"], exitCode);
  return { run, results: journalOf(run, "step_result") };
}

export function journalOf(run, type) {
  return Deno.readTextFileSync(run.journal).trim().split("\n").map((line) => JSON.parse(line))
    .filter((entry) => entry.type === type);
}

export function evidenceOf(run, result, role) {
  const { path } = result.evidence.find((file) => file.role === role);
  return Deno.readTextFileSync(join(dirname(run.journal), path));
}
