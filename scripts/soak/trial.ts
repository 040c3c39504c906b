/** One run of one loop: its drivers, the person who sees it through, and the checks at its end. */

import type { RunResult } from "../../lib/engine/result.ts";
import type { Environment } from "../../lib/platform/env.ts";
import { exists, ifPresent } from "../../lib/platform/fs.ts";
import { parseObject } from "../../lib/platform/lines.ts";
import { join } from "../../lib/platform/path.ts";
import { startProcess } from "../../lib/platform/process.ts";
import { sleep } from "../../lib/platform/time.ts";
import { checkCap, checkExecutions, checkReports, entriesOf, type Failure } from "./checks.ts";
import type { Ledger } from "./ledger.ts";
import { CAP, type LoopName, LOOPS, type SoakLoop, STRAY_FILE, TOKENS } from "./loops.ts";
import type { Fault } from "./preload.ts";
import { Scratch } from "./scratch.ts";

/** What a scenario is given. */
export interface Setting {
  /** The bundle's `main.js`. */
  readonly main: string;
  readonly ledger: Ledger;
  readonly loop: LoopName;
  readonly isShort: boolean;
  readonly signal: AbortSignal;
  /** A seeded whole number from 0 to `bound` - 1. */
  below(bound: number): number;
  /** Counts a fault that did strike. */
  count(what: string, times?: number): void;
  fail(failure: Failure): void;
}

export interface DriverOptions {
  readonly fault?: Fault;
  readonly env?: Environment;
  /** A command to run it under. */
  readonly wrapper?: readonly string[];
  /** Default: those that run the loop, or resume it. */
  readonly args?: readonly string[];
}

export interface Ending {
  readonly code: number;
  readonly wasKilled: boolean;
  readonly json?: Partial<RunResult> & { readonly error?: string; readonly type?: string };
  readonly stderr: string;
}

export interface Driver {
  readonly ended: Promise<Ending>;
  /** Resolves to true at the cue of a fault or a hanging step, and to false if it ends first. */
  cued(): Promise<boolean>;
  send(signal: Deno.Signal): void;
  /** Lets a frozen driver go on, even one that has yet to freeze, and waits for its end. */
  wake(): Promise<Ending>;
}

const PRELOAD = join(import.meta.dirname!, "preload.ts");
const MOST_DRIVES = 500;
const LONGEST_DRIVE_MS = 120_000;
const LONGEST_LINGER_MS = 5000;

export class Trial implements AsyncDisposable {
  readonly scratch: Scratch = new Scratch();
  /** The ledger root. */
  root: string = join(this.scratch.work, ".vernier");
  /** The standalone budget that it shares with other trials. */
  budget?: string;
  /** Set once a write was made to fail: a step may then fail too, and be tried again. */
  mayFail = false;
  /** Known once a driver has told it. A run that none told of may be given up. */
  runId?: string;
  readonly #setting: Setting;
  readonly #loop: SoakLoop;
  #journal = "";
  #stderr = "";
  #last?: Ending["json"];

  private constructor(setting: Setting) {
    this.#setting = setting;
    this.#loop = LOOPS[setting.loop];
  }

  static async open(setting: Setting): Promise<Trial> {
    await using cleanup = new AsyncDisposableStack();
    const trial = cleanup.use(new Trial(setting));
    await trial.scratch.prepare({ id: setting.loop, ...trial.#loop.definition });
    cleanup.move();
    return trial;
  }

  /** The key of each execution, as the steps themselves listed them. */
  get executions(): string[] {
    return Deno.readTextFileSync(this.scratch.path("executions")).split("\n").slice(0, -1);
  }

  start({ fault, env, wrapper = [], args = this.#nextArgs() }: DriverOptions = {}): Driver {
    const { main, ledger, signal } = this.#setting;
    signal.throwIfAborted();
    // A step that outlives its driver must not give the next one's cue.
    const cue = this.scratch.path(`cue-${crypto.randomUUID()}`);
    const deno = [Deno.execPath(), "run", "-A", "--no-config", "--no-lock"];
    const child = startProcess({
      argv: [...wrapper, ...deno, ...fault ? ["--preload", PRELOAD] : [], main, ...args, "--json"],
      cwd: this.scratch.work,
      env: {
        ...this.scratch.env,
        ...ledger.env,
        ...env,
        // Deno caches the bundle's code, and that should go when the bundle does.
        DENO_DIR: join(main, "../cache"),
        VERNIER_HOME: this.root,
        SOAK_CUE: cue,
        SOAK_FAULT: JSON.stringify(fault ?? null),
      },
    });
    let isOver = false;
    const send = (name: Deno.Signal): void => {
      try {
        child.kill(name);
      } catch {
        // It has ended.
      }
    };
    const limit = AbortSignal.any([signal, AbortSignal.timeout(LONGEST_DRIVE_MS)]);
    limit.onabort = () => send("SIGKILL");
    const status = child.status.finally(() => isOver = true);
    const ended = Promise.all([status, ...[child.stdout, child.stderr].map(textOf)]).then(
      ([{ code, signal: cause }, stdout, stderr]) => {
        if (limit.aborted) throw new Error(`a driver did not end: ${stderr}`);
        this.#hear(stderr!);
        return {
          code,
          wasKilled: cause === "SIGKILL",
          json: parseObject(stdout!),
          stderr: stderr!,
        };
      },
    );
    // A scenario that has failed no longer waits for it.
    ended.catch(() => {});
    const cued = async (): Promise<boolean> => {
      while (!isOver && !exists(cue)) await sleep(4);
      return !isOver;
    };
    const wake = (): Promise<Ending> => {
      const timer = setInterval(() => send("SIGCONT"), 10);
      return ended.finally(() => clearInterval(timer));
    };
    return { ended, cued, send, wake };
  }

  /** Learns the run's id from a driver that ends after the run's first entry. */
  async begin(): Promise<void> {
    const driver = this.start({ fault: { act: "freeze", at: 1 } });
    await driver.cued();
    driver.send("SIGKILL");
    await this.#afterDrive(await driver.ended);
    if (!this.runId) throw new Error(`no run began: ${this.#stderr}`);
  }

  /** Calls `drive` until the run is at its end, and answers `retry` where a person would. */
  async seeThrough(drive: () => Promise<Ending> = () => this.start().ended): Promise<void> {
    for (let drives = 0; drives < MOST_DRIVES; drives++) {
      const ending = await drive();
      await this.#afterDrive(ending);
      const { status, reason, type, error } = ending.json ?? {};
      if (ending.wasKilled || type === "lease_held" || status === "running") continue;
      if (!status) throw new Error(`a driver exited ${ending.code}: ${error ?? ending.stderr}`);
      this.#last = ending.json;
      const isExcused = this.mayFail && reason !== "scope" && !this.#isAtItsEnd();
      if (status !== "needs_human" || (reason !== "interrupted" && !isExcused)) {
        return await this.#checkEnd();
      }
      this.mayFail &&= !isExcused;
      await this.start({ args: ["retry", this.runId!] }).ended;
    }
    throw new Error(`the run had not ended after ${MOST_DRIVES} drivers`);
  }

  /** Takes in what a driver has left, so that the next can start at once. */
  async #afterDrive({ wasKilled, json }: Ending): Promise<void> {
    if (!this.runId) return;
    await this.#readJournal();
    if (wasKilled || !json?.status) await this.#setting.ledger.outlast(this.runId, false);
  }

  /** The checks that hold for every loop. Call it once no driver is left. */
  async audit(): Promise<void> {
    const { fail, loop, count } = this.#setting;
    const entries = entriesOf(await this.#readJournal());
    const { executions } = this;
    checkReports(entries, this.#stderr).forEach(fail);
    checkExecutions(entries, executions).forEach(fail);
    if (loop === "capped") checkCap(executions.length).forEach(fail);
    // A git that a killed driver had started is left to finish.
    const deadline = performance.now() + LONGEST_LINGER_MS;
    while (this.scratch.processes().length > 0 && performance.now() < deadline) await sleep(50);
    for (const { command } of this.scratch.processes()) {
      fail({ kind: "process left", detail: command });
    }
    count("runs checked");
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.scratch[Symbol.asyncDispose]();
  }

  #nextArgs(): string[] {
    if (this.runId) return ["resume", this.runId];
    return ["run", "loop.json", ...this.budget ? ["--budget", this.budget] : []];
  }

  #hear(stderr: string): void {
    this.#stderr += `${stderr}\n`;
    this.runId ??= /^Run (\S+)$/m.exec(stderr)?.[1];
  }

  async #readJournal(): Promise<string> {
    const journal = await this.#setting.ledger.read(this.root, this.runId!);
    if (!journal.startsWith(this.#journal)) {
      this.#setting.fail({ kind: "entry lost", detail: "the journal no longer begins as it did" });
    }
    return this.#journal = journal;
  }

  #standing(): string {
    const { status, reason, decision } = this.#last!;
    return `${status}${reason ? `/${reason}` : ""}: ${decision?.summary}`;
  }

  #isAtItsEnd(): boolean {
    const [standing, words] = this.#loop.end;
    return this.#standing().startsWith(`${standing}:`) && this.#standing().includes(words);
  }

  async #checkEnd(): Promise<void> {
    const { fail, loop } = this.#setting;
    const wrong = (detail: string): void => fail({ kind: "wrong end", detail });
    const read = (name: string): string | null =>
      ifPresent(() => Deno.readTextFileSync(join(this.scratch.work, name))) ?? null;
    if (!this.#isAtItsEnd()) {
      const isMissed = read(STRAY_FILE) !== null;
      return fail({ kind: isMissed ? "violation missed" : "wrong end", detail: this.#standing() });
    }
    for (const [name, text] of Object.entries(this.#loop.files)) {
      if (read(name) !== text) wrong(`${name} holds ${JSON.stringify(read(name))}`);
    }
    const branches = await this.scratch.sh("git branch --list 'vernier/*'");
    if (branches) wrong(`merged branches are left: ${branches.trim()}`);
    const starts = entriesOf(this.#journal).filter((it) =>
      it.type === "step_started" && it.execution
    );
    if (loop === "capped" && !this.budget && (starts.length + 1) * TOKENS <= CAP) {
      wrong(`it stopped after ${starts.length} starts, with room for another`);
    }
  }
}

function textOf(stream: ReadableStream<Uint8Array>): Promise<string> {
  return new Response(stream).text();
}
