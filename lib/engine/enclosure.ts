/**
 * Surrounds one execution: its evidence, its processes, its timers, and the trace that lets the
 * next driver clean up if this one is killed.
 */

import type { EvidenceFile, Launch, Progress } from "../agents/executor.ts";
import type { Hold } from "../budget/run_budget.ts";
import type { Evidence } from "../ledger/entries.ts";
import type { Spend } from "../ledger/usage.ts";
import type { Task } from "../loop/plan.ts";
import { stepKey, type Track } from "../loop/state.ts";
import type { Environment } from "../platform/env.ts";
import { createFile, makeFolder, writeAll } from "../platform/fs.ts";
import { join } from "../platform/path.ts";
import { findProgram, ProgramNotFound } from "../platform/process.ts";
import { newTree, withMark } from "../platform/process_tree.ts";
import { type Exit, supervise } from "../platform/supervise.ts";
import { firstBytes, plural } from "../platform/text.ts";
import { Countdown } from "../platform/time.ts";
import { requireProgram, variablesFor } from "./confine.ts";
import type { Worker } from "./executors.ts";
import { isSandboxed } from "./needs.ts";
import type { Run } from "./run.ts";
import { removeTrace, scratchOf, writeTrace } from "./trace.ts";

/** Why an execution was ended from outside. `halt` is the end of the whole drive. */
export type Cutoff = "timeout" | "idle" | "budget" | "halt";

export interface EnclosureOptions {
  readonly execution: number;
  /** None for a contract's commands. */
  readonly worker?: Worker;
  readonly hold?: Hold;
  /** Default: the track's. */
  readonly workdir?: string;
}

export class Enclosure implements Disposable {
  readonly workdir: string;
  readonly env: Environment;
  readonly hold?: Hold;
  readonly notes: string[] = [];
  /** Why the latest `timed` work was ended, if it was. */
  cutoff?: Cutoff;
  usage?: Spend;
  sessionId?: string;
  readonly #run: Run;
  readonly #track: Track;
  readonly #task: Task;
  readonly #execution: number;
  readonly #worker?: Worker;
  readonly #tree = newTree();
  readonly #evidence: Evidence[] = [];
  readonly #files = new DisposableStack();
  #stop = new AbortController();
  #idle?: Countdown;
  #metering?: Promise<void>;
  #action?: string;
  #traced = false;

  constructor(
    run: Run,
    track: Track,
    task: Task,
    { execution, worker, hold, workdir }: EnclosureOptions,
  ) {
    [this.#run, this.#track, this.#task] = [run, track, task];
    [this.#execution, this.#worker, this.hold] = [execution, worker, hold];
    this.workdir = workdir ?? run.workspaces.dirOf(track);
    this.env = {
      ...variablesFor(run, task, worker),
      ...run.spending.variables(hold && execution),
      PWD: this.workdir,
      VERNIER_RUN_ID: run.id,
      VERNIER_STEP_KEY: stepKey(run.id, track),
    };
  }

  get sandboxed(): boolean {
    return isSandboxed(this.#task, this.#run.sandboxesAll);
  }

  /** Runs `work`, whose signal aborts on any cutoff. */
  async timed<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    [this.#stop, this.cutoff] = [new AbortController(), undefined];
    const { signal } = this.#run;
    const halt = (): void => this.cut("halt");
    using _timeout = new Countdown(timeoutMs, () => this.cut("timeout"));
    signal.addEventListener("abort", halt);
    if (signal.aborted) halt();
    try {
      return await work(this.#stop.signal);
    } finally {
      signal.removeEventListener("abort", halt);
      this.#idle?.[Symbol.dispose]();
      await this.#metering;
    }
  }

  /** The variables by which the next driver finds a helper that outlives this one, and ends it. */
  marks(): Environment {
    this.#trace();
    return withMark({}, this.#tree.mark);
  }

  /** From now on, silence ends the work too. */
  watchForSilence(): void {
    const { idleTimeoutMs } = this.#task;
    if (idleTimeoutMs) this.#idle = new Countdown(idleTimeoutMs, () => this.cut("idle"));
  }

  cut(cutoff: Cutoff): void {
    this.cutoff ??= cutoff;
    this.#stop.abort();
  }

  readonly spawn = async (launch: Launch): Promise<Exit> => {
    const heard = (deliver: Launch["onStdout"]) => (chunk: Uint8Array): void => {
      this.#idle?.restart();
      deliver(chunk);
    };
    const { workdir } = this;
    const [env, program] = [{ ...this.env, ...launch.env }, launch.argv[0]!];
    requireProgram(this.#run.grants, program, `step "${this.#task.path}"`, env, workdir);
    let { argv } = launch;
    if (this.sandboxed) {
      if (!findProgram(program, env, workdir)) throw new ProgramNotFound(program);
      // An untrusted check must plant nothing for an agent that is at work in the same folder.
      const besideAgents = !this.#track.tree && this.#run.state.settings.untrusted;
      argv = (await import("./sandbox.ts")).enclose(this.#run, this.#task, launch, {
        workdir,
        env,
        scratch: this.scratch(),
        isExecutor: this.#worker?.spends ?? false,
        leavesByproducts: !this.#worker && !besideAgents,
      });
    }
    this.#trace();
    await this.#run.claim.confirm();
    const exit = await supervise({
      ...launch,
      argv,
      env,
      cwd: workdir,
      wrapped: this.sandboxed,
      secrets: this.#run.secrets,
      tree: this.#tree,
      signal: AbortSignal.any([this.#stop.signal, ...launch.signal ? [launch.signal] : []]),
      onStdout: heard(launch.onStdout),
      onStderr: heard(launch.onStderr),
      onTreeChange: () => this.#trace(),
    });
    if (exit.leftovers > 0) {
      this.notes.push(`It left ${plural(exit.leftovers, "program")} running, now ended.`);
    }
    return exit;
  };

  readonly report = (progress: Progress): void => {
    this.#idle?.restart();
    const action = progress.action && this.#run.secrets.mask(progress.action);
    this.#run.host.onProgress?.(
      this.#run.slotOf(this.#track),
      action ? { ...progress, action } : progress,
    );
    this.#action = action ?? this.#action;
    if (!progress.usage && !progress.sessionId) return action ? this.#trace() : undefined;
    this.usage = progress.usage ?? this.usage;
    this.sessionId = progress.sessionId ?? this.sessionId;
    this.#metering ??= this.#meter().catch((error) => this.#run.halt(error));
  };

  /** The file appears with its first byte, so a silent stream leaves none. */
  readonly evidence = (role: string, name: string): EvidenceFile => {
    const path = this.evidenceName(name);
    let file: Deno.FsFile | undefined;
    const write = (data: string | Uint8Array): void => {
      if (!file) {
        makeFolder(this.#run.claim.dir);
        file = this.#files.use(createFile(join(this.#run.claim.dir, path)));
        this.addEvidence({ role, path });
      }
      writeAll(file, typeof data === "string" ? this.#run.secrets.mask(data) : data);
    };
    return { write, [Symbol.dispose]: () => {} };
  };

  readonly scratch = (): string => {
    const folder = scratchOf(this.#run.claim.dir, this.#execution);
    makeFolder(folder);
    return folder;
  };

  /** The execution's number makes the name its own, whatever the step is called. */
  evidenceName(name: string): string {
    const { iteration, visit: { attempt } } = this.#track;
    const prefix = (iteration > 1 ? `iter-${iteration}-` : "") +
      (attempt > 1 ? `retry-${attempt}-` : "");
    // A file's name has at most 255 bytes, and the execution's number tells steps apart.
    const step = firstBytes(this.#task.path.replace("/", "."), 160);
    return `${prefix}${step}-${this.#execution}-${name.replace(/[^\w.-]+/g, "_")}`;
  }

  addEvidence(evidence: Evidence): void {
    this.#evidence.push(evidence);
    if (this.#traced) this.#trace();
  }

  async keepEvidence(): Promise<Evidence[]> {
    await this.#run.claim.keep(this.#evidence.map(({ path }) => path));
    return this.#evidence;
  }

  [Symbol.dispose](): void {
    this.#files.dispose();
    // Spend that a fault kept out of the journal is left for the next driver.
    const isUnrecorded = this.usage && !this.#run.spent.has(this.#execution);
    if (this.#traced && !isUnrecorded) removeTrace(this.#run.claim.dir, this.#execution);
  }

  /** Stores the latest usage and checks it against the cap, once for each burst of reports. */
  async #meter(): Promise<void> {
    await Promise.resolve();
    for (let metered: Spend | undefined | null = null; metered !== this.usage;) {
      metered = this.usage;
      this.#trace();
      if (metered && await this.hold?.overspent(metered)) this.cut("budget");
    }
    this.#metering = undefined;
  }

  #trace(): void {
    this.#traced = true;
    const { usage, sessionId } = this;
    const action = this.#action;
    const trace = { tree: this.#tree, evidence: this.#evidence, usage, sessionId, action };
    writeTrace(this.#run.claim.dir, this.#execution, trace);
  }
}
