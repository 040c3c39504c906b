/** Runs a command under bubblewrap: everything read-only, but for what it is given. */

import type { Environment } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { namesIn } from "../platform/fs.ts";
import { isInside, join } from "../platform/path.ts";
import { denoAllows } from "../platform/permissions.ts";
import { capture, findProgram } from "../platform/process.ts";
import { helperEnvironment } from "../platform/process_tree.ts";
import { oneLine } from "../platform/text.ts";

/** Mounts are laid over each other in the order of these fields. All paths are absolute. */
export interface Enclosed {
  readonly writable: readonly string[];
  readonly readOnly: readonly string[];
  /** Each looks empty, and cannot be written. */
  readonly hidden: readonly string[];
  /** What shows, read-only, at a path that may be hidden. */
  readonly shown: readonly (readonly [source: string, path: string])[];
  /** The program's own folders, which are writable even inside a hidden one. */
  readonly own: readonly string[];
  readonly network: boolean;
  /** The program makes a sandbox of its own. */
  readonly nests?: boolean;
}

const ISOLATED = [
  ...["--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"],
  ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
  // Sockets lie in these two, and a read-only mount does not stop a connection.
  ...["--tmpfs", "/tmp", "--tmpfs", "/run"],
];

/** Root cannot make a user namespace once it has no capabilities, and any other user can. */
const NESTABLE = ["--unshare-user", "--uid", "65534", "--gid", "65534"];

/** What resolving names, and NixOS's programs, need from /run. */
const KEPT_FROM_RUN = [
  "/run/systemd/resolve",
  "/run/resolvconf",
  "/run/NetworkManager",
  "/run/current-system",
];

let probe: Promise<string | undefined> | undefined;

/** Rejects unless a sandbox can really be made here. */
export async function requireSandbox(): Promise<void> {
  const problem = await (probe ??= sandboxProblem());
  if (problem) throw usageError(`a sandbox was asked for, and none can be made: ${problem}`);
}

/** Why no sandbox can be made inside another. */
export function nestingProblem(): Promise<string | undefined> {
  const inner = ["bwrap", "--unshare-user", "--unshare-pid", "--ro-bind", "/", "/"];
  return sandboxProblem([...NESTABLE, ...inner]);
}

async function sandboxProblem(inner: readonly string[] = []): Promise<string | undefined> {
  if (Deno.build.os !== "linux") return "it needs Linux and bubblewrap.";
  const env = helperEnvironment();
  if (!findProgram("bwrap", env)) return '"bwrap" is not on PATH. Install bubblewrap.';
  const { code, stderr } = await capture({
    argv: ["bwrap", ...ISOLATED, "--unshare-net", ...inner, "true"],
    env,
  });
  if (code !== 0) return `${oneLine(stderr)} Allow unprivileged user namespaces on this machine.`;
}

/** The command that runs `argv` in `cwd`, enclosed. */
export function sandboxed(
  argv: readonly string[],
  cwd: string,
  env: Environment,
  enclosed: Enclosed,
): string[] {
  const bind = (option: string, paths: readonly string[]): string[] =>
    paths.flatMap((path) => [option, path, path]);
  const hidden = enclosed.hidden.flatMap((path) => inspect(path) ?? []);
  const folders = hidden.filter(({ isFolder }) => isFolder).map(({ path }) => path).sort()
    .filter((path, index, all) => all.findIndex((other) => isInside(other, path)) === index);
  const { writable, readOnly, own, shown } = enclosed;
  return [
    findProgram("bwrap", helperEnvironment())!,
    ...ISOLATED,
    ...enclosed.nests ? NESTABLE : [],
    ...enclosed.network ? [] : ["--unshare-net"],
    ...bind("--ro-bind-try", [...KEPT_FROM_RUN, ...usedUnderTmp([cwd, ...argv, ...readOnly], env)]),
    ...bind("--bind-try", writable),
    ...bind("--ro-bind-try", readOnly),
    ...hidden.flatMap(({ path, isFolder }) => isFolder ? [] : ["--dev-bind", "/dev/null", path]),
    ...folders.flatMap((path) => ["--tmpfs", path]),
    ...shown.flatMap(([source, path]) => ["--ro-bind-try", source, path]),
    ...bind("--bind-try", own),
    ...folders.filter((path) => !own.some((mine) => isInside(mine, path)))
      .flatMap((path) => ["--remount-ro", path]),
    ...["TMPDIR", "CLAUDE_CODE_TMPDIR"].flatMap((name) => ["--setenv", name, "/tmp"]),
    ...["--chdir", cwd, "--", ...argv],
  ];
}

/** Bubblewrap can mount only over what exists, and must be told which kind it is. */
function inspect(path: string): { path: string; isFolder: boolean } | undefined {
  try {
    return { path: Deno.realPathSync(path), isFolder: Deno.statSync(path).isDirectory };
  } catch (error) {
    // What vernier may not look at would stay open without a word.
    if (error instanceof Deno.errors.NotCapable) throw error;
  }
}

/** /tmp is private, but a workdir, a HOME or programs that lie in the real one must still show. */
function usedUnderTmp(paths: readonly string[], env: Environment): string[] {
  const { TMPDIR: _temp, SSH_AUTH_SOCK: _agent, TMUX: _tmux, ...rest } = env;
  const programs = (env.PATH ?? "").split(":")
    .filter((folder) => isInside("/tmp", folder) && denoAllows("read", folder))
    .flatMap((folder) => namesIn(folder).map((name) => inspect(join(folder, name))?.path ?? ""));
  const mentioned = [
    ...paths,
    ...programs,
    ...Object.values(rest).flatMap((value) => value.split(":")),
  ];
  return [...new Set(mentioned.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []))];
}
