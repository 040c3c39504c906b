/** Keeps Codex from obeying an untrusted checkout, and its commands from reaching a key. */

import { makeFolder } from "../../platform/fs.ts";
import { ancestors, dirname, isInside } from "../../platform/path.ts";
import { findProgram } from "../../platform/process.ts";
import { findRepository } from "../../platform/repository.ts";
import type { Assignment } from "../adapter.ts";
import { foldersOf } from "../folders.ts";

/** Each of these acts from Codex's own process, which holds the key. */
const FEATURES_OFF = ["hooks", "plugins", "apps", "view_image", "shell_snapshot"];

export function distrusting({ workdir, writable, env, scratch }: Assignment): string[] {
  const temp = `${scratch()}/tmp`;
  makeFolder(temp);
  const { top, gitDir, commonDir } = findRepository(workdir)!;
  const folders = [...ancestors(workdir)].filter((folder) => isInside(top, folder));
  const readable = [":minimal", top, gitDir, commonDir, installation(env), ...env.PATH!.split(":")];
  const settings = {
    projects: table(folders.map((folder) => [folder, '{trust_level="untrusted"}'])),
    project_doc_max_bytes: "0",
    web_search: '"disabled"',
    allow_login_shell: "false",
    "shell_environment_policy.inherit": '"core"',
    "shell_environment_policy.set.TMPDIR": JSON.stringify(temp),
    default_permissions: '"vernier-untrusted"',
    "permissions.vernier-untrusted.filesystem": table([
      ...readable.map((path) => [path, '"read"']),
      ...[...writable ? [workdir] : [], temp].map((path) => [path, '"write"']),
      ...foldersOf("codex", env).map((path) => [path, '"deny"']),
    ]),
  };
  return [
    "--ignore-rules",
    ...FEATURES_OFF.flatMap((feature) => ["--disable", feature]),
    ...Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${value}`]),
  ];
}

/** Its sandbox starts each command by way of its own binary. */
function installation(env: Assignment["env"]): string {
  const program = Deno.realPathSync(findProgram("codex", env)!);
  return /^.*?\/node_modules(?=\/)/.exec(program)?.[0] ?? dirname(program);
}

/** An inline TOML table. Of two entries with one key, the later counts. */
function table(entries: readonly string[][]): string {
  const fields = Object.entries(Object.fromEntries(entries));
  return `{${fields.map(([key, value]) => `${JSON.stringify(key)}=${value}`).join(",")}}`;
}
