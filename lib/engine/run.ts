/** A run that this process holds the lease of: its state, and the only way to add to its journal. */

import type { Execution, Outcome, Progress } from "../agents/executor.ts";
import type { Draft, Entry, Slot } from "../ledger/entries.ts";
import type { Claim, Store } from "../ledger/store.ts";
import { Tally } from "../ledger/summary.ts";
import type { Spend } from "../ledger/usage.ts";
import { apply } from "../loop/fold.ts";
import type { Plan } from "../loop/plan.ts";
import { initialState, type RunState, slotOf, type Track } from "../loop/state.ts";
import type { Environment } from "../platform/env.ts";
import { type Grants, intersect } from "../platform/grants.ts";
import { isInside } from "../platform/path.ts";
import type { Secrets } from "../platform/secrets.ts";
import { sleep } from "../platform/time.ts";
import { Spending } from "./spending.ts";
import { Workspaces } from "./workspace.ts";

const LONGEST_BUSY_MS = 50;

/** An executor that a script supplies. Usage that it leaves out is unknown. */
export type FunctionExecutor = (execution: Execution) => Outcome | Promise<Outcome>;

/** What the caller of a drive supplies, and hears. */
export interface Host {
  /** Executors that a script supplies, by id. They come before config executors and agents. */
  readonly functions?: Readonly<Record<string, FunctionExecutor>>;
  /** The environment that steps start from. Default: vernier's own. */
  readonly env?: Environment;
  /** Secrets that no variable holds, by a label. They are masked like the others. */
  readonly secrets?: Environment;
  /** Narrows what the run may use. A new run keeps these for its resumes. */
  readonly grants?: Grants;
  /** Runs every step and check under bubblewrap. A new run keeps this too. */
  readonly sandbox?: boolean;
  /** The real paths of files that the caller writes to as the run goes. No step is blamed for them. */
  readonly logs?: readonly string[];
  /** Told the grants in force, and the paths that vernier needs besides, before any step starts. */
  onGrants?(grants: Grants, own: Grants): void;
  /** Ends the running steps and the drive. The run can be resumed. */
  readonly signal?: AbortSignal;
  /** Gets each new entry once it is stored. */
  onEntry?(entry: Entry): void;
  onProgress?(slot: Slot, progress: Progress): void;
  /** Gets what a person should hear and the journal does not hold. */
  onNote?(text: string): void;
}

export interface RunParts {
  readonly store: Store;
  readonly claim: Claim;
  readonly host: Host;
  readonly env: Environment;
  readonly secrets: Secrets;
}

export class Run implements RunParts, AsyncDisposable {
  readonly store: Store;
  readonly claim: Claim;
  readonly host: Host;
  readonly env: Environment;
  readonly secrets: Secrets;
  readonly state: RunState;
  readonly tally: Tally = new Tally();
  /** What each execution spent, by its number. */
  readonly spent: Map<number, Spend> = new Map();
  /** What a step has damaged besides the claim's files, until its slot has recorded that. */
  readonly damaged: string[] = [];
  readonly workspaces: Workspaces = new Workspaces(this);
  readonly spending: Spending = new Spending(this);
  /** Aborts when the drive must end: on the host's signal, a lost lease, or a fault in any lane. */
  readonly signal: AbortSignal;
  readonly #fault = new AbortController();
  #executions = 0;
  #yieldedAt = performance.now();
  #pending: Entry[] = [];
  #stored: Promise<void> = Promise.resolve();

  constructor(parts: RunParts, plan: Plan, meta: Entry<"meta">) {
    ({
      store: this.store,
      claim: this.claim,
      host: this.host,
      env: this.env,
      secrets: this.secrets,
    } = parts);
    this.state = initialState(plan, meta);
    this.tally.add(meta);
    const signals = [this.claim.lost, this.#fault.signal, this.host.signal];
    this.signal = AbortSignal.any(signals.filter((signal) => signal !== undefined));
  }

  get id(): string {
    return this.state.runId;
  }

  /** What both the run and its host allow. Paths in its workdir have moved if that has. */
  get grants(): Grants {
    const { grants = {}, workdir } = this.state.settings;
    const first = this.tally.meta!.workdir!;
    const moved = (path: string): string =>
      isInside(first, path) ? workdir + path.slice(first.length) : path;
    const lists = Object.entries(grants).map(([kind, list]) => [kind, list.map(moved)]);
    return intersect(Object.fromEntries(lists), this.host.grants);
  }

  get sandboxesAll(): boolean {
    return Boolean(this.state.settings.sandbox || this.host.sandbox);
  }

  /** Takes in an entry that is stored already. Returns false if it names no open slot. */
  replay(entry: Entry): boolean {
    if (!apply(this.state, entry)) return false;
    this.tally.add(entry);
    if ("usage" in entry && entry.usage && entry.execution) {
      this.spent.set(entry.execution, entry.usage as Spend);
    }
    return true;
  }

  /** Adds an entry to the state at once, and to the journal at the next `flush`. */
  record(draft: Draft): void {
    const entry = { ...draft, at: new Date().toISOString() } as Entry;
    if (!this.replay(entry)) {
      throw new Error(`a ${entry.type} entry cannot come next in ${this.id}.`);
    }
    this.#pending.push(entry);
  }

  /** Stores what was recorded. Call it before any effect that an entry announces. */
  flush(): Promise<void> {
    return this.#stored = this.#stored.then(async () => {
      const entries = this.#pending;
      if (entries.length === 0) return;
      this.#pending = [];
      await this.claim.append(entries);
      for (const entry of entries) this.host.onEntry?.(entry);
    });
  }

  slotOf(track: Track): Slot {
    const { started } = track.visit.slot;
    if (!started) return slotOf(this.id, track);
    // The key is a hash, which need not be worked out again.
    const { key, stepId, lane, item, attempt, iteration } = started;
    return { key, stepId, lane, item, attempt, iteration };
  }

  nextExecution(): number {
    return this.#executions = Math.max(this.#executions, this.state.executions) + 1;
  }

  /** Steps that start no process never yield by themselves, and signals must be heard. */
  async breathe(): Promise<void> {
    if (performance.now() - this.#yieldedAt < LONGEST_BUSY_MS) return;
    await sleep(0);
    this.#yieldedAt = performance.now();
  }

  /** Ends the drive in every lane. */
  halt(fault: unknown): void {
    this.#fault.abort(fault);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _claim = this.claim;
    await this.workspaces.close();
  }
}
