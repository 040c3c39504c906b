/** Resolves who does each step and with which skills, before anything runs. */

import { AGENTS, isAgent } from "../agents/registry.ts";
import type { Settings } from "../ledger/entries.ts";
import type { Config } from "../loop/config.ts";
import type { Plan, Task } from "../loop/plan.ts";
import type { Environment } from "../platform/env.ts";
import { unknownName, usageError } from "../platform/errors.ts";
import { basename, isInside, relative, resolve } from "../platform/path.ts";
import { findProgram } from "../platform/process.ts";
import type { Inventory } from "../skills/discover.ts";
import type { Base } from "../untrusted/base.ts";
import type { Host } from "./run.ts";

/** The fields that each built-in executor of memory gives. */
export const MEMORY_FIELDS: Readonly<Record<string, readonly string[]>> = {
  recall: ["rules"],
  remember: ["stored", "id"],
};

/** Roles that fall to the first agent installed when nothing binds them. */
const OPEN_ROLES = ["agent", "judge"];

export interface WiringOptions extends Pick<Host, "sandbox" | "onNote"> {
  readonly worktree?: boolean;
  readonly config: Config;
  readonly workdir: string;
  readonly env: Environment;
  readonly functions?: Readonly<Record<string, unknown>>;
  /** Each key is a step's id, or the executor that steps declare. They override the config. */
  readonly bindings?: Readonly<Record<string, string>>;
  readonly skills?: Readonly<Record<string, readonly string[]>>;
  /** On a resume, what the run was wired with. It takes the config's place. */
  readonly previous?: Settings;
  /** The checkout is not trusted, and this stands in for it. */
  readonly base?: Base;
  /** The config's skills, if they have been looked for already. */
  readonly inventory?: Inventory;
}

export interface StepWiring {
  readonly stepId: string;
  readonly declared: string;
  readonly resolved: string;
  readonly ok: boolean;
  /** `ok`, or the problem and its cure. */
  readonly why: string;
  readonly skills?: readonly { name: string; ok: boolean; detail: string }[];
}

export interface Wiring {
  readonly steps: readonly StepWiring[];
  readonly settings:
    & Required<Pick<Settings, "bindings" | "executors" | "skills">>
    & Pick<Settings, "untrusted">;
}

export function fallbackOf(
  task: Task,
): Pick<Task["definition"], "executor" | "model" | "args"> | undefined {
  const { fallback } = task.definition;
  return typeof fallback === "string" ? { executor: fallback } : fallback;
}

function firstInstalledAgent(env: Environment): string | undefined {
  return Object.entries(AGENTS).find(([, agent]) => findProgram(agent.program(env), env))?.[0];
}

/** Reports a step that cannot run, and throws only for an override that names no step. */
export async function wire(plan: Plan, options: WiringOptions): Promise<Wiring> {
  const { config, base } = options;
  if (options.previous?.untrusted && !base) {
    throw usageError("a run that was started with --untrusted goes on only with vernier resume.");
  }
  const previous = options.previous && (base?.relocated(options.previous) ?? options.previous);
  const review = base && await import("../untrusted/review.ts");
  const sandbox = options.sandbox || (previous ?? config).sandbox || plan.definition.sandbox;
  const tasks = plan.tasks.filter(({ kind }) => kind === "executor");
  const keys = new Set(tasks.flatMap(keysOf));
  for (const key of Object.keys({ ...options.bindings, ...options.skills })) {
    if (!keys.has(key)) throw usageError(unknownName("step or role", key, keys));
  }
  const known = { ...configExecutors(options), ...previous?.executors };
  const settings: Wiring["settings"] = { bindings: {}, executors: {}, skills: {} };
  let { inventory } = options;

  const steps: StepWiring[] = [];
  for (const task of tasks) {
    const declared = task.definition.executor!;
    const bound = lookUp(options.bindings, task) ?? previous?.bindings?.[task.path] ??
      lookUp(config.bindings, task) ?? declared;
    const isOpenRole = OPEN_ROLES.includes(bound) && !known[bound] && !options.functions?.[bound];
    const resolved = !isOpenRole ? bound : (bound === "judge" && config.judge?.provider) ||
      (firstInstalledAgent(options.env) ?? "claude");
    settings.bindings[task.path] = resolved;
    const fallback = fallbackOf(task)?.executor;
    for (const id of [resolved, fallback]) if (id && known[id]) settings.executors[id] = known[id];

    const names = skillNames(task, options);
    if (names?.length) {
      const { discoverSkills } = await import("../skills/discover.ts");
      inventory ??= await discoverSkills(config.folder, config.skills);
    }
    const found = names?.map((name) => findSkill(name, inventory!));
    const delivered = found?.flatMap(({ name, ok, detail }) => ok ? [{ name, dir: detail }] : []) ??
      previous?.skills?.[task.path] ?? [];
    if (delivered.length > 0) settings.skills[task.path] = delivered;

    const [own, spare] = [resolved, fallback].map((id) =>
      id && executorProblem(id, known, options)
    );
    let refusal: string | undefined;
    for (const id of review ? [resolved, fallback] : []) {
      if (!id || known[id] || !isAgent(id)) continue;
      const sandboxed = Boolean(sandbox || task.definition.sandbox);
      refusal ??= await review!.agentProblem(id, base!.checkout, options.env, sandboxed);
    }
    for (const { ok, detail } of found ?? []) if (ok) base?.requireTrusted(detail);
    const needsPrompt = (isAgent(resolved) && !known[resolved] && !options.functions?.[resolved]) ||
      delivered.length > 0;
    const problem = refusal ?? (fallback && isAgent(resolved) ? spare : own ?? spare) ??
      found?.find(({ ok }) => !ok)?.detail ??
      (needsPrompt && task.definition.prompt === undefined ? 'it needs a "prompt".' : undefined);
    const skills = found?.length ? found : undefined;
    steps.push({
      stepId: task.path,
      declared,
      resolved,
      ok: !problem,
      why: problem ?? "ok",
      skills,
    });
  }
  if (!review) return { steps, settings };
  const worktree = options.worktree || previous?.worktree;
  const warning = review.exposure(plan, { sandbox, worktree }, options.env);
  if (warning) options.onNote?.(warning);
  return {
    steps,
    settings: { ...settings, untrusted: { base: base.commit, folder: base.folder } },
  };
}

/** Why an executor cannot run here, with the cure. A program is looked up, never started. */
export function executorProblem(
  id: string,
  executors: Config["executors"],
  { functions = {}, env, workdir }: Pick<WiringOptions, "functions" | "env" | "workdir">,
): string | undefined {
  if (Object.hasOwn(functions, id)) return;
  if (Object.hasOwn(executors, id)) {
    const program = executors[id]!.run[0]!;
    if (findProgram(program, env, workdir)) return;
    return `the executor "${id}" needs "${program}", which is missing or not executable.`;
  }
  if (isAgent(id)) {
    const { program, install } = AGENTS[id];
    return findProgram(program(env), env)
      ? undefined
      : `"${program(env)}" is not on PATH. Install it: ${install}`;
  }
  if (Object.hasOwn(MEMORY_FIELDS, id)) return;
  const known = [functions, executors, AGENTS, MEMORY_FIELDS].flatMap(Object.keys);
  return `${
    unknownName("executor", id, [...known, ...OPEN_ROLES])
  } Bind a role with --executor ${id}=AGENT.`;
}

/** A program beside the config is named from the workdir if it can be, so that both may move. */
export function configExecutors(
  { config, workdir, base }: Pick<WiringOptions, "config" | "workdir" | "base">,
): Config["executors"] {
  const anchored = (program: string): string => {
    const path = resolve(config.folder, program);
    return !program.includes("/")
      ? program
      : isInside(workdir, path)
      ? `./${relative(workdir, path)}`
      : path;
  };
  return Object.fromEntries(
    Object.entries(config.executors).map(([id, { run: [program, ...args] }]) => {
      const run = [anchored(program!), ...args];
      return [id, { run: base?.command(run, workdir) ?? run }];
    }),
  );
}

function keysOf({ path, definition }: Task): string[] {
  return [path, definition.id, definition.executor!];
}

function lookUp<T>(layer: Readonly<Record<string, T>> = {}, task: Task): T | undefined {
  const key = keysOf(task).find((key) => Object.hasOwn(layer, key));
  return key === undefined ? undefined : layer[key];
}

/** `undefined` keeps the skills that the run already has. */
function skillNames(task: Task, { skills, config, previous }: WiringOptions): string[] | undefined {
  const names = lookUp(skills, task) ??
    (previous ? undefined : lookUp(config.skillBindings, task) ?? task.definition.skills);
  if (names === undefined) return;
  return [...new Set([names].flat().flatMap((list) => list.split(",")).map((name) => name.trim()))]
    .filter(Boolean);
}

/** `detail` is the skill's folder, or what is wrong. */
function findSkill(
  name: string,
  { skills, invalid }: Inventory,
): { name: string; ok: boolean; detail: string } {
  const skill = skills.find((skill) => skill.name === name);
  const detail = skill?.dir ?? invalid.find(({ dir }) => basename(dir) === name)?.reason ??
    unknownName("skill", name, skills.map(({ name }) => name));
  return { name, ok: skill !== undefined, detail };
}
