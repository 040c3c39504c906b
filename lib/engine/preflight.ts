/** Finds what would stop a run, while stopping is still free. */

import { isAgent } from "../agents/registry.ts";
import type { Settings } from "../ledger/entries.ts";
import type { Store } from "../ledger/store.ts";
import { branchesOut, type Plan, type Task } from "../loop/plan.ts";
import type { Environment } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { exists, ifPresent } from "../platform/fs.ts";
import { resolve } from "../platform/path.ts";
import { findProgram } from "../platform/process.ts";
import { helperEnvironment } from "../platform/process_tree.ts";
import { findRepository } from "../platform/repository.ts";
import { requireCosts } from "./spending.ts";
import { fallbackOf, MEMORY_FIELDS, type Wiring } from "./wiring.ts";

export function realWorkdir(path: string): string {
  const real = ifPresent(() => Deno.realPathSync(resolve(path)));
  if (real && Deno.statSync(real).isDirectory) return real;
  throw usageError(`the workdir ${path} is not a folder. Name one with --workdir.`);
}

/** A worker removes its clone after each turn. */
export function requireClone({ repo }: Settings, workdir: string): void {
  if (!repo || exists(workdir)) return;
  throw usageError(
    `this run worked in a clone. Its work is on its vernier/ branch in ${repo.url}.`,
  );
}

export function requireActive(id: string, trust: unknown): void {
  if (trust !== "draft") return;
  throw usageError(`the loop "${id}" is a draft. Set "trust" to "active" once it is ready to run.`);
}

/** Worktrees, of the run or of branches that write side by side, are git's. */
export async function requireWorktrees(
  plan: Plan,
  { workdir, worktree, observer }: Settings,
): Promise<void> {
  const group = plan.steps.find(branchesOut);
  if (!group && !worktree) return;
  const who = group ? `step "${group.path}", which writes side by side,` : "--worktree";
  const repository = findRepository(workdir!);
  if (!repository || observer !== "git") {
    throw usageError(`${who} needs a git repository and the git observer.`);
  }
  if (!group) return;
  const { git } = await import("../platform/git.ts");
  const [major = 0, minor = 0] = (await git(repository, ["version"])).text().match(/\d+/g)!.map(
    Number,
  );
  if (major === 2 && minor < 38) {
    throw usageError(`${who} needs git 2.38 or later to merge. Upgrade git.`);
  }
}

export function chooseObserver(plan: Plan, workdir: string): "git" | "hash" {
  return plan.definition.observer ?? (findRepository(workdir) ? "git" : "hash");
}

/** What this machine lacks for `tasks`, each with its cure. */
function machineProblems(
  tasks: readonly Task[],
  settings: Settings,
  env: Environment,
): string[] {
  const problems: string[] = [];
  if (settings.observer === "git" && !findRepository(settings.workdir!)) {
    problems.push(
      `${settings.workdir} is not in a git repository. Run git init, or set "observer" to "hash".`,
    );
  }
  if (tasks.every(({ kind, contract }) => kind === "set" && contract.length === 0)) return problems;
  if (settings.observer === "git" && !findProgram("git", env)) {
    problems.push('"git" is not on PATH, and the git observer needs it. Install git.');
  }
  const missing = ["ps", "kill"].find((program) => !findProgram(program, helperEnvironment()));
  if (missing) {
    problems.push(
      `"${missing}" is not on PATH, and vernier ends a step's processes with it. Install procps.`,
    );
  }
  return problems;
}

/** `tasks` are those that may still run. */
export async function preflight(
  store: Store,
  tasks: readonly Task[],
  wiring: Wiring,
  settings: Settings,
  env: Environment,
): Promise<void> {
  const paths = new Set(tasks.map(({ path }) => path));
  const problems = [
    ...wiring.steps.filter(({ ok, stepId }) => !ok && paths.has(stepId))
      .map(({ stepId, why }) => `step "${stepId}": ${why}`),
    ...machineProblems(tasks, settings, env),
  ];
  if (problems.length > 0) throw usageError(problems.join("\n"));

  if (settings.prices) await (await import("../budget/prices.ts")).loadPrices(settings.prices);
  let capsDollars = settings.cap?.usd !== undefined;
  if (settings.budget && (settings.budget.home ?? store.location) === store.location) {
    const { BudgetLedger } = await import("../budget/ledger.ts");
    const { state } = await BudgetLedger.open(store, settings.budget.id);
    if (state.closed) throw usageError(`the budget ${settings.budget.id} is closed.`);
    capsDollars ||= state.cap.usd !== null;
  }
  const executors = tasks.flatMap((
    task,
  ) => [settings.bindings?.[task.path], fallbackOf(task)?.executor]);
  const builtIn = executors.filter((id): id is string => !!id && !settings.executors?.[id]);
  if (capsDollars) requireCosts(builtIn, settings);
}

/** The fields that a task's executor gives when the task declares no output. */
export function defaultFields(
  id: string,
  settings: Settings,
  functions: object = {},
): readonly string[] | undefined {
  if (settings.executors?.[id] || id in functions) return;
  return isAgent(id) ? ["text"] : MEMORY_FIELDS[id];
}
