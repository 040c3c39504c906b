/** A case's fresh repository, and the commands that a case runs in it. */

import { type Environment, grantedVariables, readEnvironment } from "../platform/env.ts";
import { VernierError } from "../platform/errors.ts";
import { ifPresent, makeFolder } from "../platform/fs.ts";
import { git } from "../platform/git.ts";
import type { Grants } from "../platform/grants.ts";
import { dirname, join } from "../platform/path.ts";
import { findProgram, ProgramNotFound } from "../platform/process.ts";
import { newTree } from "../platform/process_tree.ts";
import { Secrets } from "../platform/secrets.ts";
import { supervise } from "../platform/supervise.ts";
import { Tail } from "../platform/tail.ts";
import { shellLine } from "../platform/text.ts";
import { Countdown, parseDuration } from "../platform/time.ts";
import { sandboxed } from "../sandbox/bubblewrap.ts";
import { copyFolder, copyInto, removeFolder } from "./files.ts";
import type { CaseCommand, CaseDefinition } from "./format.ts";
import type { Place } from "./place.ts";

const DEFAULT_TIMEOUT = "10m";
/** How far stdout may run past what is expected, in white space, and still be compared. */
const SLACK_BYTES = 2 ** 16;

const GIT_CONFIG = `[core]
\trepositoryformatversion = 0
\thooksPath = /dev/null
[user]
\tname = vernier
\temail = vernier@localhost
[commit]
\tgpgSign = false
[tag]
\tgpgSign = false
[maintenance]
\tauto = false
`;

/** One pack in place of a file for each object, which would each be searched, copied and removed. */
const ONE_PACK = { "core.bigFileThreshold": "1", "core.compression": "1", "core.fsync": "none" };

const NO_REFLOG = { "core.logAllRefUpdates": "false" };

export interface CommandResult {
  readonly passed: boolean;
  /** `null` if it could not start, or timed out. */
  readonly exitCode: number | null;
  readonly stdout: string;
  /** How it ended, and the last that it printed. */
  readonly detail: string;
}

export class Workbench {
  readonly #place: Place;
  readonly #grants: Grants;
  readonly #secrets: Secrets;
  readonly #signal: AbortSignal;

  constructor(
    place: Place,
    grants: Grants | undefined,
    signal: AbortSignal,
    credentials?: Environment,
  ) {
    [this.#place, this.#grants, this.#signal] = [place, grants ?? {}, signal];
    this.#secrets = new Secrets(readEnvironment(), credentials);
  }

  /** Copies the fixture in, runs the case's setup, and commits the result. */
  async prepare(definition: CaseDefinition, fixture: string): Promise<void> {
    const top = this.#place.workdir;
    const gitDir = join(top, ".git");
    await copyFolder(fixture, top);
    // Unlike `git init`, this takes no template and no process.
    for (const folder of ["objects", "refs/heads"]) makeFolder(join(gitDir, folder));
    Deno.writeTextFileSync(join(gitDir, "HEAD"), "ref: refs/heads/main\n");
    Deno.writeTextFileSync(join(gitDir, "config"), GIT_CONFIG);

    // No agent has been here yet, so setup may use the caller's caches and registry logins.
    const own = Object.entries(readEnvironment()).filter(([name]) => !name.startsWith("GIT_"));
    for (const command of definition.setup) {
      const result = await this.run(command, this.#place.marked(Object.fromEntries(own)));
      if (result.passed) continue;
      const cause = `${shellLine(command.run)}: ${result.detail}`;
      throw new VernierError(
        "config_error",
        `the setup of case "${definition.id}" failed: ${cause}`,
      );
    }
    await git({ gitDir, top }, ["add", "--all"], { config: ONE_PACK });
    await git({ gitDir, top }, ["commit", "--quiet", "--allow-empty", "--message=Start"], {
      config: NO_REFLOG,
    });
  }

  /** Puts the scorer's files back as they were frozen, whatever is in their way. */
  async restore(paths: readonly string[], fixture: string): Promise<void> {
    for (const path of paths) {
      let current = this.#place.dir;
      for (const part of join("work", dirname(path)).split("/")) {
        current = join(current, part);
        if (!ifPresent(() => Deno.lstatSync(current))?.isDirectory) await removeFolder(current);
      }
      await removeFolder(join(this.#place.workdir, path).replace(/\/$/, ""));
      await copyInto(current, [join(fixture, path).replace(/\/$/, "")]);
    }
  }

  /** With `hidden`, it runs in a sandbox that hides those. Rejects only on an interruption. */
  async run(
    command: CaseCommand,
    env: Environment,
    hidden?: readonly string[],
  ): Promise<CommandResult> {
    const { run: argv, stdout: expected, timeout = DEFAULT_TIMEOUT } = command;
    const late = new AbortController();
    using _countdown = new Countdown(parseDuration(timeout)!, () => late.abort());
    const [stdout, all] = [new Tail(3 * (expected?.length ?? 0) + SLACK_BYTES), new Tail(1000)];
    const { workdir } = this.#place;
    const wrapped = hidden !== undefined && findProgram(argv[0]!, env, workdir) !== undefined;
    const reach = {
      writable: [workdir],
      own: [env.HOME!],
      readOnly: [],
      shown: [],
      network: false,
    };
    const exit = await supervise({
      argv: wrapped ? sandboxed(argv, workdir, env, { ...reach, hidden }) : argv,
      wrapped,
      cwd: workdir,
      env: { ...grantedVariables(env, this.#grants.env), PWD: workdir },
      secrets: this.#secrets,
      tree: newTree(),
      signal: AbortSignal.any([late.signal, this.#signal]),
      onStdout: (chunk) => [stdout, all].forEach((tail) => tail.push(chunk)),
      onStderr: (chunk) => all.push(chunk),
    }).catch((error) => {
      if (error instanceof ProgramNotFound) return error;
      throw error;
    });
    this.#signal.throwIfAborted();

    const printed = stdout.text();
    const result = (exitCode: number | null, passed: boolean, how: string): CommandResult => (
      { passed, exitCode, stdout: printed, detail: [how, all.text()].filter(Boolean).join(": ") }
    );
    if (exit instanceof ProgramNotFound) return result(null, false, exit.message);
    if (exit.stopped) return result(null, false, `no result within ${timeout}`);
    return exit.code === 0 && expected !== undefined && printed !== expected.trim()
      ? result(0, false, `it should print ${JSON.stringify(expected)}`)
      : result(exit.code, exit.code === 0, `exit ${exit.code}`);
  }
}
