/** The one place that starts processes. */

import { type Environment, readEnvironment } from "./env.ts";
import { VernierError } from "./errors.ts";
import { concatBytes } from "./lines.ts";
import { resolve } from "./path.ts";

export interface ProcessOptions {
  /** The program and its arguments. No shell reads them. */
  readonly argv: readonly string[];
  readonly cwd?: string;
  /** The child's whole environment. Default: all that vernier may read. */
  readonly env?: Environment;
  /** Written to the child's stdin, which is then closed. A child never gets vernier's own. */
  readonly stdin?: string | Uint8Array;
  /** `"null"` discards both outputs, for a child that outlives vernier. Default: `"piped"`. */
  readonly output?: "piped" | "null";
}

export class ProgramNotFound extends VernierError {
  constructor(program: string) {
    super("usage_error", `cannot start "${program}": it is not installed, or not on PATH.`);
  }
}

/** Starts a child in a session of its own, so that Ctrl-C reaches vernier alone. */
export function startProcess(options: ProcessOptions): Deno.ChildProcess {
  return spawn(options, true);
}

function spawn(options: ProcessOptions, detached: boolean): Deno.ChildProcess {
  const { argv: [program = "", ...args], cwd, env = readEnvironment(), stdin } = options;
  const path = findProgram(program, env, cwd);
  if (path === undefined) throw new ProgramNotFound(program);
  const command = new Deno.Command(path, {
    args,
    cwd,
    env: { ...env },
    clearEnv: true,
    detached,
    stdin: stdin === undefined ? "null" : "piped",
    stdout: options.output ?? "piped",
    stderr: options.output ?? "piped",
  });
  let child: Deno.ChildProcess;
  try {
    child = command.spawn();
  } catch (error) {
    const isMissing = error instanceof Deno.errors.NotFound && !/cwd/.test(error.message);
    throw isMissing ? new ProgramNotFound(program) : error;
  }
  if (stdin !== undefined) {
    const writer = child.stdin.getWriter();
    const bytes = typeof stdin === "string" ? new TextEncoder().encode(stdin) : stdin;
    // A child is free to exit without reading.
    writer.write(bytes).then(() => writer.close()).catch(() => {});
  }
  return child;
}

export interface Captured {
  readonly code: number;
  readonly stdout: Uint8Array;
  readonly stderr: string;
  /** `stdout` as UTF-8. */
  text(): string;
}

/** Runs one of vernier's own helpers, such as git, to its end. */
export function capture(options: ProcessOptions): Promise<Captured> {
  return outputOf(startProcess(options));
}

/**
 * As `capture`, for a helper that changes nothing. It starts in a third of the time without a
 * session of its own, and is run again if a signal that was meant for vernier ends it.
 */
export async function ask(options: ProcessOptions): Promise<Captured> {
  const answer = await outputOf(spawn(options, false));
  // Some catch the signal, and exit as they would on any failure.
  return answer.code === 0 ? answer : await capture(options);
}

async function outputOf(child: Deno.ChildProcess): Promise<Captured> {
  const [{ code }, stdout, stderr] = await Promise.all([
    child.status,
    Array.fromAsync(child.stdout).then(concatBytes),
    Array.fromAsync(child.stderr).then(concatBytes),
  ]);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  return { code, stdout, stderr: decoder.decode(stderr), text: () => decoder.decode(stdout) };
}

/** Looks a program up as a shell would, without starting it. */
export function findProgram(program: string, env: Environment, cwd = "."): string | undefined {
  const folders = program.includes("/") ? ["."] : (env.PATH ?? "/usr/bin:/bin").split(":");
  for (const folder of folders) {
    const path = resolve(cwd, folder, program);
    try {
      const { isFile, mode } = Deno.statSync(path);
      if (isFile && (mode ?? 0) & 0o111) return path;
    } catch (error) {
      // Without a grant to look, leave the search to the spawn.
      if (error instanceof Deno.errors.NotCapable) return program.includes("/") ? path : program;
    }
  }
}
