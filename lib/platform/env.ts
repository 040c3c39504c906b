/** The one place that reads the environment. */

import { denoAllows } from "./permissions.ts";

export type Environment = Readonly<Record<string, string>>;

/** What vernier reads for itself, whatever else a run is granted. */
export const OWN_VARIABLES: readonly string[] = [
  "PATH",
  "HOME",
  "TMPDIR",
  "TERM",
  "USER",
  "VERNIER_*",
  "GITHUB_ACTIONS",
  "GITHUB_STEP_SUMMARY",
];

/**
 * Under a scoped `--allow-env` Deno refuses to list variables, unless it is told to ignore one:
 * then it lists those that are granted.
 */
export const IGNORED_VARIABLE = "VERNIER";

/** What is asked for by name where Deno lists nothing. */
let knownNames: readonly string[] = OWN_VARIABLES;

/** A variable's value; `undefined` if it is unset, empty or not ours to read. */
export function readEnv(name: string): string | undefined {
  return (denoAllows("env", name) && Deno.env.get(name)) || undefined;
}

/** Every variable that vernier may read, as its caller set it. Children get no others. */
export function readEnvironment(): Environment {
  const { VERNIER_CALLER_DENO_DIR: callers, ...variables } = listed() ?? named();
  // The offline executable points DENO_DIR at its own cache, which is no place for a step's.
  if (callers === "") delete variables.DENO_DIR;
  else if (callers !== undefined) variables.DENO_DIR = callers;
  // Under a scoped `--allow-run`, Deno starts nothing that is given a loader's variables.
  if (denoAllows("run")) return variables;
  return Object.fromEntries(
    Object.entries(variables).filter(([name]) => !/^(LD|DYLD)_/.test(name)),
  );
}

/** Changes what vernier, and all that it starts from now on, will read. */
export function setEnv(name: string, value: string): void {
  Deno.env.set(name, value);
}

export function canListVariables(): boolean {
  return denoAllows("env") || listed() !== undefined;
}

export function learnVariableNames(names: readonly string[]): void {
  knownNames = [...knownNames, ...names];
}

/** What a program that is started under a grant of these `names` gets. */
export function grantedVariables(
  env: Environment,
  names: readonly string[] | undefined,
): Environment {
  return names ? pick(env, [...names, ...OWN_VARIABLES]) : env;
}

/** Those of `env` that `names` cover. A name may end in `*`. */
export function pick(env: Environment, names: readonly string[]): Environment {
  if (names.length === 0) return {};
  const isNamed = (name: string): boolean =>
    names.some((wanted) =>
      wanted.endsWith("*") ? name.startsWith(wanted.slice(0, -1)) : name === wanted
    );
  return Object.fromEntries(Object.entries(env).filter(([name]) => isNamed(name)));
}

function listed(): Record<string, string> | undefined {
  try {
    return Deno.env.toObject();
  } catch (error) {
    if (!(error instanceof Deno.errors.NotCapable)) throw error;
  }
}

function named(): Record<string, string> {
  const values = knownNames.map((
    name,
  ) => [name, denoAllows("env", name) ? Deno.env.get(name) : undefined]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

/** Where vernier keeps what belongs to a user and to no project. */
export function stateFolder(): string {
  return `${readEnv("XDG_STATE_HOME") ?? `${readEnv("HOME") ?? "/tmp"}/.local/state`}/vernier`;
}
