/** Freezes a variant as a loop that stands alone: its agents, models, skills and limits filled in. */

import type { Values } from "../agents/executor.ts";
import { isSandboxed } from "../engine/needs.ts";
import { defaultFields, requireActive } from "../engine/preflight.ts";
import { MEMORY_FIELDS, wire } from "../engine/wiring.ts";
import type { Settings } from "../ledger/entries.ts";
import type { Config } from "../loop/config.ts";
import type { LoopDefinition } from "../loop/format.ts";
import { checkNames } from "../loop/names.ts";
import { isGroup, type Plan, type Sequence } from "../loop/plan.ts";
import { readEnvironment } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { makeFolder } from "../platform/fs.ts";
import { join } from "../platform/path.ts";
import type { Draft } from "./draft.ts";
import { copyFolder, hashFile, hashFolder } from "./files.ts";
import type { VariantName } from "./format.ts";
import { mapTasks, Pins } from "./pins.ts";
import type { Layout, Limits, Variant } from "./protocol.ts";
import { anchored, findSources, isFile, type Sources, withSkillsOf } from "./sources.ts";
import { sum } from "./statistics.ts";

export interface FrozenVariant {
  readonly variant: Variant;
  /** Equal for two variants that would do the same. */
  readonly identity: unknown;
  /** What the loop allows itself, within the pilot's limits. */
  readonly bounds: Pick<Limits, "turns" | "outputTokens" | "timeoutMs">;
  /** What this machine lacks for it. */
  readonly problems: readonly string[];
}

export async function freezeVariant(
  name: VariantName,
  draft: Draft,
  layout: Layout,
  scratch: string,
): Promise<FrozenVariant> {
  const { definition: { variants, cases, limits }, folder, config, confinement } = draft;
  const own = { ...variants[name], loop: variants[name].loop ?? variants.baseline.loop };
  const sources = await findSources(own, folder, config, join(scratch, name));
  const { plan } = sources.loop;
  requireUnattended(plan);

  const tasks = plan.tasks.filter(({ kind, definition: { executor } }) =>
    kind === "executor" && !Object.hasOwn(MEMORY_FIELDS, executor!)
  );
  const forEachTask = <T>(value: T): Record<string, T> =>
    Object.fromEntries(tasks.map(({ path }) => [path, value]));
  const { settings, steps } = await wire(plan, {
    config: {
      ...await withSkillsOf(sources, config),
      executors: await executorsOf(sources, draft, join(layout.variant(name), "programs")),
    },
    workdir: layout.cells,
    env: readEnvironment(),
    bindings: own.agent === undefined ? undefined : forEachTask(own.agent),
    skills: Array.isArray(own.skills) ? forEachTask(own.skills) : own.skills,
  });
  const inputs = cases.map((_, index) => inputOf(index, name, draft, plan, settings));
  const pins = new Pins(settings, limits);
  for (const task of tasks) await pins.add(task, own.model);

  const skills = new Map(Object.values(settings.skills).flat().map(({ name, dir }) => [name, dir]));
  for (const [skill, dir] of skills) await copyFolder(dir, layout.skill(name, skill), [".git"]);
  // A cell's run belongs in the pilot's folder, wherever the loop keeps its others.
  const loop = { ...pins.appliedTo(plan.definition), ledger: undefined, $schema: undefined };
  makeFolder(layout.variant(name));
  Deno.writeTextFileSync(layout.loop(name), `${JSON.stringify(loop, null, 2)}\n`);

  const files = Object.values(settings.executors).flatMap(({ run }) => run)
    .filter((word) => word.startsWith("/") && isFile(word));
  const programs = Object.fromEntries(files.map((path) => [path, hashFile(path)]));
  const unwired = steps.filter(({ ok }) => !ok).map(({ stepId, why }) =>
    `step "${stepId}": ${why}`
  );
  const sandbox = Boolean(confinement.sandbox || plan.definition.sandbox);
  const variant: Variant = {
    loop: own.loop,
    revision: sources.revision?.commit ?? null,
    input: own.input,
    bindings: settings.bindings,
    executors: settings.executors,
    programs,
    models: pins.models,
    skills: [...skills.keys()],
    boundSteps: pins.boundSteps,
    sandboxed: plan.tasks.some((task) => isSandboxed(task, sandbox)),
    budget: loop.budget ?? null,
  };
  return {
    variant,
    identity: [behaviourOf(loop, plan, variant), hashFolder(layout.skill(name, ".")), inputs],
    bounds: { ...pins.loosest, timeoutMs: longestMs(plan) },
    problems: [...unwired, ...pins.problems],
  };
}

/** A loop without its labels, with its defaults spelt out and its executors known by content. */
function behaviourOf(loop: LoopDefinition, plan: Plan, variant: Variant): unknown {
  const { bindings, executors, programs } = variant;
  const steps = mapTasks(loop.steps, (step, path) => {
    const { maxAttempts, timeoutMs } = plan.tasks.find((task) => task.path === path)!;
    const id = bindings[path] ?? "";
    const command = executors[id]?.run.map((word) => programs[word] ?? word) ?? [id];
    const executor = JSON.stringify(command);
    return { ...step, description: "", executor, maxAttempts, timeout: `${timeoutMs}ms` };
  });
  return { ...loop, id: null, version: null, description: null, trust: null, steps };
}

/** What the loop makes of one case's input. It throws what the run itself would. */
function inputOf(
  index: number,
  name: VariantName,
  { definition: { cases, variants }, document }: Draft,
  plan: Plan,
  settings: Settings,
): Values {
  const input = { ...cases[index]!.input, ...variants[name].input };
  const parsed = plan.input?.parse(input) ?? { value: input };
  const problems = "problems" in parsed ? parsed.problems : checkNames(plan, {
    inputs: Object.keys(parsed.value),
    fieldsOf: ({ path }) => defaultFields(settings.bindings![path]!, settings),
  }).map(({ message }) => ({ message, path: [] }));
  if ("value" in parsed && problems.length === 0) return parsed.value;
  throw document.reject(problems.map(({ path, message }) => ({
    path: Object.hasOwn(variants[name].input, path[0] ?? "")
      ? ["variants", name, "input", ...path]
      : ["cases", index, "input", ...path],
    message: `for the ${name}: ${message}`,
  })));
}

function requireUnattended({ id, definition, steps, tasks }: Plan): void {
  requireActive(id, definition.trust);
  const waiting = [...steps, ...tasks].find(({ approval }) => approval);
  if (!waiting) return;
  throw usageError(
    `the step "${waiting.path}" of "${id}" waits for approval, which no cell can get.`,
  );
}

async function executorsOf(
  sources: Sources,
  { config: { executors, folder }, fixtures }: Draft,
  keep: string,
): Promise<Config["executors"]> {
  const found: Config["executors"] = {};
  for (const [index, [id, { run }]] of Object.entries(executors).entries()) {
    const places = {
      folder,
      fixtures: fixtures.filter((one) => one !== undefined),
      keep: join(keep, `${index}`),
    };
    found[id] = { run: await anchored(run, sources, places) };
  }
  return found;
}

/** Every attempt of every iteration at its timeout. A list that only a run can know counts once. */
function longestMs({ steps, until }: Sequence): number {
  const once = steps.map((step) =>
    isGroup(step)
      ? sum(step.lanes.map(longestMs)) * (Array.isArray(step.items) ? step.items.length : 1)
      : step.timeoutMs * step.maxAttempts * (1 + step.contract.filter(({ run }) => run).length)
  );
  return sum(once) * (until?.maxIterations ?? 1);
}
