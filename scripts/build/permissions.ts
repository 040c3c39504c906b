/** The permissions that are built into an executable. No flag or config can widen them. */

import { IGNORED_VARIABLE, OWN_VARIABLES } from "../../lib/platform/env.ts";
import type { Grants } from "../../lib/platform/grants.ts";

/** Never `--allow-all`, and `/` rather than a bare flag, which Deno could not narrow later. */
export function permissionFlags({ read, write, run, env, net }: Grants): string[] {
  const list = (name: string, values: readonly string[]): string =>
    `--allow-${name}=${[...new Set(values)].join(",")}`;
  return [
    "--no-prompt",
    list("read", read ? [...read, ".vernier", ".git"] : ["/"]),
    list("write", write ? [...write, ".vernier", ".git/info"] : ["/"]),
    run ? list("run", [...run, "git", "ps", "kill", "cp"]) : "--allow-run",
    ...env
      ? [list("env", [...env, ...OWN_VARIABLES]), `--ignore-env=${IGNORED_VARIABLE}`]
      : ["--allow-env"],
    ...net?.length === 0 ? [] : [net ? list("net", net) : "--allow-net"],
    "--allow-sys",
  ];
}
