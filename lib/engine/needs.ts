/** All that a run of a loop uses, and who uses it: the basis of checking grants and of listing them. */

import { foldersOf } from "../agents/folders.ts";
import { AGENTS, isAgent } from "../agents/registry.ts";
import type { Settings } from "../ledger/entries.ts";
import { branchesOut, isGroup, mayWrite, type Plan, type Task } from "../loop/plan.ts";
import { type Environment, OWN_VARIABLES, pick } from "../platform/env.ts";
import type { GrantKind } from "../platform/grants.ts";
import { join, resolve } from "../platform/path.ts";
import { findRepository } from "../platform/repository.ts";
import { credentialPaths } from "../sandbox/credentials.ts";
import { worktreesFolder } from "../worktree/folder.ts";
import { fallbackOf } from "./wiring.ts";

export interface Need {
  readonly kind: GrantKind;
  /** `undefined` stands for all of a kind, as when a step asks for the network. */
  readonly value: string | undefined;
  /** `step "build"`, or what vernier needs it for. */
  readonly by: string;
  /**
   * A `granted` need must be in the run's grants. vernier's `own` needs always are, so only Deno
   * can refuse them. A `wanted` one is vernier's own too, and a run can do without it.
   */
  readonly standing: "granted" | "own" | "wanted";
  /** Only the step's process uses it, so Deno's permissions do not bear on it. */
  readonly childOnly?: true;
}

export interface Circumstances {
  readonly plan: Plan;
  readonly settings: Settings;
  readonly env: Environment;
  /** The ledger roots that it writes to. */
  readonly roots: readonly string[];
  /** Sandboxes every step. */
  readonly sandbox: boolean;
}

export function isSandboxed(task: Task, everywhere: boolean): boolean {
  return everywhere || task.definition.sandbox === true;
}

/** The paths outside its scope that a step lists for its sandbox. */
export function writablePaths({ definition }: Task, workdir: string, env: Environment): string[] {
  return (definition.writable ?? []).map((path) =>
    resolve(workdir, path.replace(/^~(?=\/|$)/, () => env.HOME ?? "~"))
  );
}

/** A loop's `setup` takes a command in two spellings. */
export function setupCommand(command: string[] | { run: string[] }): string[] {
  return Array.isArray(command) ? command : command.run;
}

export function needsOf(circumstances: Circumstances): Need[] {
  return [
    ...ownNeeds(circumstances),
    ...circumstances.plan.tasks.flatMap((task) => taskNeeds(task, circumstances)),
  ];
}

function needs(
  by: string,
  standing: Need["standing"],
  kind: GrantKind,
  values: readonly (string | undefined)[],
): Need[] {
  return values.map((value) => ({ kind, value, by, standing }));
}

function ownNeeds({ plan, settings, env, roots, sandbox }: Circumstances): Need[] {
  const workdir = settings.workdir!;
  const repository = findRepository(workdir);
  const gitDirs = repository ? [repository.gitDir, repository.commonDir] : [];
  const tree = settings.observer === "git" && repository ? repository.top : workdir;
  const usesWorktrees = settings.worktree || plan.steps.some(branchesOut);
  const worktrees = usesWorktrees ? [worktreesFolder(), ...gitDirs] : [];
  const startsProcesses = usesWorktrees ||
    plan.tasks.some(({ kind, contract }) => kind !== "set" || contract.some(({ run }) => run));
  const sandboxes = plan.tasks.some((task) => isSandboxed(task, sandbox));
  const setsAside = !settings.worktree &&
    plan.steps.some((step) => isGroup(step) && step.kind === "forEach" && mayWrite(step));
  const setup = (usesWorktrees ? plan.definition.setup ?? [] : []).map(setupCommand);
  const runsGit = startsProcesses && settings.observer === "git";
  const gitSettings = startsProcesses && repository && env.HOME
    ? [join(env.HOME, ".gitconfig"), join(env.HOME, ".config/git")]
    : [];
  const excludes = repository ? [join(repository.commonDir, "info")] : [];
  return [
    ...needs("the ledger", "granted", "read", roots),
    ...needs("the ledger", "granted", "write", roots),
    ...needs("observing the workdir", "granted", "read", [tree]),
    ...needs("observing git's hooks and config", "own", "read", gitDirs),
    ...needs("the prices", "granted", "read", settings.prices ? [settings.prices] : []),
    ...needs("worktrees", "granted", "read", worktrees),
    ...needs("worktrees", "granted", "write", worktrees),
    ...needs("putting back a failed item", "granted", "write", setsAside ? [tree] : []),
    ...needs("the worktree's setup", "granted", "run", setup.map(([program]) => program)),
    ...needs("worktrees", "own", "run", usesWorktrees ? ["cp"] : []),
    ...needs("ending a step's processes", "own", "run", startsProcesses ? ["ps", "kill"] : []),
    ...needs("the git observer", "own", "run", runsGit ? ["git"] : []),
    ...needs("the sandbox", "own", "run", sandboxes ? ["bwrap"] : []),
    ...needs("the sandbox, to hide them", "own", "read", sandboxes ? credentialPaths(env) : []),
    ...needs("vernier", "wanted", "env", OWN_VARIABLES),
    ...needs("your ignore rules", "wanted", "read", gitSettings),
    ...needs("hiding the ledger from git", "wanted", "write", excludes),
  ];
}

function taskNeeds(task: Task, { settings, env, sandbox }: Circumstances): Need[] {
  const { definition, path, contract } = task;
  const by = `step "${path}"`;
  const executors = [settings.bindings?.[path], fallbackOf(task)?.executor]
    .filter((id) => id !== undefined);
  const agents = executors.filter((id) => !settings.executors?.[id]).filter(isAgent);
  const agentVariables = pick(env, agents.flatMap((id) => AGENTS[id].variables));
  const commands = [
    definition.run,
    ...contract.map(({ run }) => run),
    ...executors.map((id) => settings.executors?.[id]?.run),
  ];
  // A program that a template names is checked when it is known.
  const programs = [
    ...commands.flatMap((argv) => argv?.[0] ?? []),
    ...agents.map((id) => AGENTS[id].program(env)),
  ]
    .filter((program) => !program.includes("{"))
    .map((program) => program.includes("/") ? resolve(settings.workdir!, program) : program);
  const enclosed = isSandboxed(task, sandbox)
    ? [
      ...needs(by, "granted", "write", writablePaths(task, settings.workdir!, env)),
      ...needs(by, "granted", "net", definition.network ? [undefined] : []),
    ]
    : [];
  return [
    ...needs(by, "granted", "run", programs),
    ...needs(by, "granted", "env", definition.env ?? []),
    ...needs(by, "wanted", "env", Object.keys(agentVariables)),
    ...needs(by, "wanted", "read", agents.flatMap((id) => foldersOf(id, env))),
    ...enclosed.map((need): Need => ({ ...need, childOnly: true })),
  ];
}
