/** Picks the executor of an attempt, and gives it all that it needs. */

import { runCommand, runConfigExecutor } from "../agents/commands.ts";
import type { Execution, Executor, Outcome, StepSpec } from "../agents/executor.ts";
import { type AgentId, AGENTS, isAgent, loadExecutor } from "../agents/registry.ts";
import { NO_USAGE } from "../ledger/usage.ts";
import { mayWrite, type Task } from "../loop/plan.ts";
import { hintOf, templateScope, type Track } from "../loop/state.ts";
import { namesInTemplate, render } from "../loop/template.ts";
import { isObject } from "../platform/lines.ts";
import { join, resolve } from "../platform/path.ts";
import { findRepository } from "../platform/repository.ts";
import { sleep } from "../platform/time.ts";
import { diffSoFar } from "./diff_so_far.ts";
import type { Enclosure } from "./enclosure.ts";
import type { FunctionExecutor, Run } from "./run.ts";
import { fallbackOf } from "./wiring.ts";

/** Who does an attempt's work. */
export interface Worker {
  readonly id: string;
  readonly kind: "command" | "function" | "config" | "agent" | "memory";
  /** Whether it draws on the budget. */
  readonly spends: boolean;
  readonly nativeSkills?: boolean;
  /** The variables that it needs even when the step names its own. */
  readonly variables?: readonly string[];
}

/** How long a script's executor has to return once its signal has aborted. */
const ABORT_GRACE_MS = 1000;

export function workerFor(run: Run, track: Track, task: Task): Worker {
  if (task.kind === "run") return { id: "run", kind: "command", spends: false };
  const { bindings, executors = {} } = run.state.settings;
  const id = track.visit.onFallback ? fallbackOf(task)!.executor! : bindings![task.path]!;
  if (Object.hasOwn(run.host.functions ?? {}, id)) return { id, kind: "function", spends: true };
  if (Object.hasOwn(executors, id)) return { id, kind: "config", spends: true };
  if (!isAgent(id)) return { id, kind: "memory", spends: false };
  const { nativeSkills, variables } = AGENTS[id];
  return { id, kind: "agent", spends: true, nativeSkills, variables };
}

export function specOf(run: Run, track: Track, task: Task): StepSpec {
  const { item, iteration, visit: { attempt }, values: inputs } = track;
  return {
    runId: run.id,
    stepId: task.path,
    item,
    iteration,
    attempt,
    inputs,
    retryHint: hintOf(track) ?? null,
  };
}

/** Renders the step's templates, and returns what starts its work. It throws if one is wrong. */
export async function prepare(
  run: Run,
  track: Track,
  task: Task,
  worker: Worker,
  enclosure: Enclosure,
): Promise<(signal: AbortSignal) => Promise<Outcome>> {
  const { prompt, skillsPlugin } = await composePrompt(run, track, task, worker, enclosure);
  const executor = await executorOf(run, track, task, worker, enclosure);
  const { model, args = [] } = track.visit.onFallback ? fallbackOf(task)! : task.definition;
  const { workdir, env, evidence, scratch, spawn, report, hold } = enclosure;
  const execution: Omit<Execution, "signal"> = {
    spec: { ...specOf(run, track, task), prompt, model, outputSchema: task.output?.jsonSchema },
    writable: mayWrite(task),
    sandboxed: enclosure.sandboxed,
    untrusted: run.state.settings.untrusted !== undefined,
    limits: { ...task.definition.limits, usd: hold?.remainingUsd },
    ...{ model, args, skillsPlugin, workdir, env, evidence, scratch, spawn, report },
  };
  return (signal) => {
    if (worker.kind === "agent" || worker.kind === "config") enclosure.watchForSilence();
    return executor({ ...execution, signal });
  };
}

async function composePrompt(
  run: Run,
  track: Track,
  task: Task,
  worker: Worker,
  enclosure: Enclosure,
): Promise<{ prompt?: string; skillsPlugin?: string }> {
  const template = task.definition.prompt;
  if (template === undefined) return {};
  const used = namesInTemplate(template);
  const { values, facts } = templateScope(run.state, track);
  const diff = used.includes("diff") && !("diff" in values) ? await diffSoFar(run, track) : null;
  const parts = [render(template, { values, facts: { ...facts, diff } })];
  const hint = hintOf(track);
  if (hint && !used.includes("retryHint")) {
    parts.push(`## Feedback to act on\n\n${hint}`);
  }

  const names = run.state.settings.skills?.[task.path]?.map(({ name }) => name);
  const plugin = names && worker.nativeSkills ? enclosure.evidenceName("skills-plugin") : undefined;
  if (names) {
    const { deliverSkills } = await import("../skills/deliver.ts");
    parts.push(await deliverSkills(run.claim.dir, names, plugin));
  }
  if (plugin) enclosure.addEvidence({ role: "skills-plugin", path: plugin });
  const prompt = parts.join("\n\n");
  enclosure.evidence("worker-prompt", "prompt.md").write(prompt);
  return { prompt, skillsPlugin: plugin && join(run.claim.dir, plugin) };
}

async function executorOf(
  run: Run,
  track: Track,
  task: Task,
  { id, kind }: Worker,
  enclosure: Enclosure,
): Promise<Executor> {
  switch (kind) {
    case "command": {
      const scope = templateScope(run.state, track);
      const argv = task.definition.run!.map((argument) => render(argument, scope));
      return (execution) => runCommand(argv, execution);
    }
    case "config": {
      const { executors, workdir } = run.state.settings;
      const [program, ...args] = executors![id]!.run;
      // A worktree lacks a program that git ignores.
      const argv = [program!.includes("/") ? resolve(workdir!, program!) : program!, ...args];
      return (execution) => runConfigExecutor(argv, execution);
    }
    case "agent":
      return await agentExecutor(run, id as AgentId, enclosure.workdir);
    case "function":
      return contained(run.host.functions![id]!, task, enclosure);
    case "memory":
      return (execution) => useMemory(run, id, execution);
  }
}

async function agentExecutor(run: Run, agent: AgentId, workdir: string): Promise<Executor> {
  const message = run.state.settings.untrusted &&
    (await import("../untrusted/review.ts")).linkProblem(agent, findRepository(workdir)!.top);
  if (!message) return await loadExecutor(agent);
  return () =>
    Promise.resolve({ usage: NO_USAGE, failure: { kind: "missing", code: "symlink", message } });
}

/** A script's function cannot be killed, may block the thread, and may return anything. */
function contained(
  executor: FunctionExecutor,
  { timeoutMs }: Task,
  enclosure: Enclosure,
): Executor {
  return async (execution) => {
    const began = performance.now();
    const overdue = new Promise((resolve) => execution.signal.addEventListener("abort", resolve))
      .then(() => sleep(ABORT_GRACE_MS)).then((): Outcome => ({}));
    const spec = structuredClone(execution.spec);
    const outcome = await Promise.race([executor({ ...execution, spec }), overdue]);
    if (performance.now() - began > timeoutMs) enclosure.cut("timeout");
    if (execution.signal.aborted) {
      return {
        usage: outcome.usage,
        failure: { kind: "other", code: "stopped", message: "it was stopped" },
      };
    }
    if (!isObject(outcome) || !isObject(outcome.output ?? {})) {
      throw new Error("an executor must return { output: {…} }");
    }
    return JSON.parse(JSON.stringify(outcome));
  };
}

async function useMemory(
  run: Run,
  verb: string,
  { spec: { inputs } }: Execution,
): Promise<Outcome> {
  const { recall, remember } = await import("../memory/memory.ts");
  const text = (name: string): string =>
    typeof inputs[name] === "string" ? run.secrets.mask(inputs[name]) : "";
  const blank = (verb === "recall" ? ["topic"] : ["rule", "topic"]).find((name) =>
    !text(name).trim()
  );
  if (blank) {
    const message = `${verb} needs a value "${blank}" that is not blank`;
    return { usage: NO_USAGE, failure: { kind: "missing", code: "blank", message } };
  }
  if (verb === "recall") return { output: { rules: await recall(run.store, text("topic")) } };
  const lesson = { rule: text("rule"), evidence: text("evidence"), topic: text("topic") };
  const id = await remember(run.store, {
    ...lesson,
    sourceRunId: run.id,
    loopId: run.state.plan.id,
  });
  return { output: { stored: true, id } };
}
