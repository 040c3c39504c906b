/** Holds a run to its grants: all of the loop before its first step, and each program as it starts. */

import type { Task } from "../loop/plan.ts";
import { type Environment, grantedVariables, OWN_VARIABLES, pick } from "../platform/env.ts";
import { VernierError } from "../platform/errors.ts";
import { type Grants, permits } from "../platform/grants.ts";
import { resolve } from "../platform/path.ts";
import { denoAllows } from "../platform/permissions.ts";
import { findProgram } from "../platform/process.ts";
import { isSecretName } from "../platform/secrets.ts";
import { someOf } from "../platform/text.ts";
import { WARY_GIT, withoutSecrets } from "../untrusted/variables.ts";
import type { Worker } from "./executors.ts";
import { type Circumstances, isSandboxed, type Need, needsOf } from "./needs.ts";
import type { Run } from "./run.ts";

/** Returns the paths that vernier itself goes on needing, besides those that are granted. */
export async function requireGrants(grants: Grants, circumstances: Circumstances): Promise<Grants> {
  const { plan, env, settings, sandbox } = circumstances;
  const needs = needsOf(circumstances);
  const missing = needs.filter((need) => !isMet(need, grants, env, settings.workdir!));
  if (missing.length > 0) {
    throw new VernierError("permission_denied", [...new Set(missing.map(describeLack))].join("\n"));
  }
  if (plan.tasks.some((task) => isSandboxed(task, sandbox))) {
    await (await import("../sandbox/bubblewrap.ts")).requireSandbox();
  }
  const own = (kind: "read" | "write"): string[] =>
    needs.filter((need) => need.kind === kind && need.standing !== "granted")
      .map(({ value }) => value!);
  return { read: own("read"), write: own("write") };
}

/** Else an agent would say only that it is not logged in. */
export function withheldKeys(grants: Grants, circumstances: Circumstances): string | undefined {
  if (!grants.env) return;
  const names = needsOf(circumstances).filter(({ kind, standing, value }) =>
    kind === "env" && standing === "wanted" && isSecretName(value!) &&
    !permits(grants, kind, value!)
  ).map(({ value }) => value!);
  if (names.length === 0) return;
  return `Agents do not get ${
    someOf([...new Set(names)])
  }, which this run's --allow-env leaves out. ` +
    "Only a new run can be granted more.";
}

/** The one check on what a step may start. A sandbox or a template gets no program past it. */
export function requireProgram(
  grants: Grants,
  program: string,
  by: string,
  env: Environment,
  workdir: string,
): void {
  const value = program.includes("/") ? resolve(workdir, program) : program;
  const need: Need = { kind: "run", value, by, standing: "granted" };
  if (!isMet(need, grants, env, workdir)) {
    throw new VernierError("permission_denied", describeLack(need));
  }
}

/** What any program needs, and what a step that names its variables still gets. */
const BASIC_VARIABLES = [
  "PATH",
  "HOME",
  "TMPDIR",
  "USER",
  "LOGNAME",
  "SHELL",
  "LANG",
  "LC_*",
  "TZ",
  "VERNIER_MARKS",
];

/** The one place that decides which variables a step's processes get. */
export function variablesFor(run: Run, task: Task, worker: Worker | undefined): Environment {
  const { untrusted } = run.state.settings;
  const granted = grantedVariables(run.env, run.grants.env);
  const named = task.definition.env;
  if (!named && !untrusted) return granted;
  if (untrusted && !worker?.spends) {
    // What an executor's step names is for the executor, and its checks run the checkout's code.
    const asked = task.kind === "executor" ? [] : named ?? [];
    return withoutSecrets(pick(granted, [...BASIC_VARIABLES, "CI", ...asked]), run.secrets);
  }
  const own = pick(granted, [...BASIC_VARIABLES, ...named ?? [], ...worker?.variables ?? []]);
  return untrusted ? { ...own, ...WARY_GIT } : own;
}

function isMet(
  { kind, value, standing, childOnly }: Need,
  grants: Grants,
  env: Environment,
  workdir: string,
): boolean {
  if (standing === "wanted") return true;
  if (value === undefined) return grants[kind] === undefined;
  // Deno knows a program by where PATH led when it started.
  if (!childOnly && !denoAllows(kind, value.replace(/\*$/, ""))) return false;
  if (standing === "own" || permits(grants, kind, value)) return true;
  if (kind === "env") return permits({ env: [...OWN_VARIABLES] }, kind, value);
  return kind === "run" && permits(grants, kind, findProgram(value, env, workdir) ?? value);
}

export function describeLack({ kind, value, by }: Pick<Need, "kind" | "value" | "by">): string {
  const flag = value === undefined ? `--allow-${kind}` : `--allow-${kind}=${value}`;
  return `${by} needs ${flag}, which is not granted.`;
}
