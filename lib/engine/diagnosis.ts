/** Whether each registered loop could run here, by the very checks that `run` makes. */

import { AGENTS, isAgent } from "../agents/registry.ts";
import { type Config, loopFiles } from "../loop/config.ts";
import { registeredLoops, type Registration } from "../loop/load.ts";
import { checkNames } from "../loop/names.ts";
import type { Task } from "../loop/plan.ts";
import { messageOf } from "../platform/errors.ts";
import { matcher } from "../platform/glob.ts";
import { relative, resolve } from "../platform/path.ts";
import { findProgram } from "../platform/process.ts";
import type { Environment } from "../platform/env.ts";
import { discoverSkills } from "../skills/discover.ts";
import { chooseObserver, defaultFields, preflight, requireActive } from "./preflight.ts";
import type { Store } from "../ledger/store.ts";
import {
  configExecutors,
  executorProblem,
  MEMORY_FIELDS,
  type StepWiring,
  wire,
  type WiringOptions,
} from "./wiring.ts";

export interface Diagnosis {
  readonly executors: readonly {
    id: string;
    ok: boolean;
    requires: string | null;
    detail: string;
  }[];
  readonly skills: readonly { name: string | null; ok: boolean; origin: string; detail: string }[];
  readonly loops: readonly LoopDiagnosis[];
  readonly warnings: readonly string[];
  readonly ok: boolean;
}

export interface LoopDiagnosis {
  readonly loopId: string | null;
  readonly source: string;
  readonly runnable: boolean;
  readonly steps: readonly StepWiring[];
  /** What is wrong apart from the steps. */
  readonly error?: string;
}

export async function diagnose(
  store: Store,
  config: Config,
  workdir: string,
  env: Environment,
): Promise<Diagnosis> {
  const options = { config, workdir, env };
  const own = configExecutors(options);
  const executors = [...new Set([AGENTS, MEMORY_FIELDS, own].flatMap(Object.keys))].map((id) => {
    const requires = own[id]?.run[0] ?? (isAgent(id) ? AGENTS[id].program(env) : null);
    const found = requires && findProgram(requires, env, workdir);
    // A name that comes back as it went was not looked up.
    const unseen = found && !found.includes("/")
      ? "PATH may not be read, so it is unknown."
      : undefined;
    const problem = executorProblem(id, own, options) ?? unseen;
    return {
      id,
      ok: !problem,
      requires,
      detail: problem ?? (found || "built in"),
    };
  });
  const inventory = await discoverSkills(config.folder, config.skills);
  const skills = [
    ...inventory.skills.map(({ name, origin, dir }) => ({ name, ok: true, origin, detail: dir })),
    ...inventory.invalid.map(({ origin, reason }) => ({
      name: null,
      ok: false,
      origin,
      detail: reason,
    })),
  ];
  const loops: LoopDiagnosis[] = [];
  for (const registration of await registeredLoops(config)) {
    loops.push(await diagnoseLoop(store, registration, { ...options, inventory }));
  }
  const warnings = loops.length > 0 ? [] : ["No loop is registered. Start with: vernier init"];
  for (const pattern of config.loops) {
    if ((await loopFiles({ ...config, loops: [pattern] })).length > 0) continue;
    warnings.push(`"${pattern}" in ${config.file} matches no file.`);
  }
  return { executors, skills, loops, warnings, ok: loops.every(({ runnable }) => runnable) };
}

async function diagnoseLoop(
  store: Store,
  { source, loop, error }: Registration,
  options: WiringOptions,
): Promise<LoopDiagnosis> {
  if (!loop) return { loopId: null, source, runnable: false, steps: [], error: error.message };
  const { plan } = loop;
  const { workdir, env, config } = options;
  const wiring = await wire(plan, options);
  const steps = plan.tasks.map((task, index): StepWiring => {
    const { path: stepId, kind, definition } = task;
    const wired = wiring.steps.find((step) => step.stepId === stepId) ??
      { stepId, declared: kind, resolved: definition.run?.[0] ?? kind, ok: true, why: "ok" };
    const why = wired.ok ? missingProgram(task, plan.tasks.slice(0, index), options) : undefined;
    return why ? { ...wired, ok: false, why } : wired;
  });
  const diagnosis = { loopId: plan.id, source, runnable: steps.every(({ ok }) => ok), steps };
  try {
    requireActive(plan.id, plan.definition.trust);
    const observer = chooseObserver(plan, workdir);
    const settings = {
      ...wiring.settings,
      workdir,
      observer,
      cap: plan.definition.budget,
      prices: config.prices,
    };
    await preflight(store, plan.tasks, { ...wiring, steps: [] }, settings, env);
    const problems = checkNames(plan, {
      fieldsOf: ({ path }) => defaultFields(settings.bindings[path]!, settings),
    });
    if (problems.length > 0) throw loop.document.reject(problems);
    return diagnosis;
  } catch (problem) {
    return { ...diagnosis, runnable: false, error: messageOf(problem) };
  }
}

/** A template is not known yet, and a file may be made by a step that comes first. */
function missingProgram(
  task: Task,
  earlier: readonly Task[],
  { env, workdir }: WiringOptions,
): string | undefined {
  const commands = [
    { program: task.definition.run?.[0], before: earlier },
    ...task.contract.filter(({ advisory }) => !advisory)
      .map(({ run }) => ({ program: run?.[0], before: [...earlier, task] })),
  ];
  for (const { program, before } of commands) {
    if (program === undefined || program.includes("{") || findProgram(program, env, workdir)) {
      continue;
    }
    if (!program.includes("/")) return `"${program}" is not on PATH. Install it.`;
    const path = relative(workdir, resolve(workdir, program));
    // An ignored or unobserved file, such as a build's, needs no scope.
    const mayBeMade = before.some(({ kind, scope }) =>
      kind === "run" || matcher(scope.allow)(path)
    );
    if (!mayBeMade) return `"${program}" is missing or not executable. Create it, and chmod +x it.`;
  }
}
