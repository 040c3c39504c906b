/**
 * Takes a run's files from worker to worker. Each append is preceded by a push, and names the
 * checkpoint that it pushed, so the next worker starts from just what the journal knows of.
 */

import type { Observer } from "../effects/observer.ts";
import { openObserver } from "../effects/open_observer.ts";
import { openRun } from "../engine/open.ts";
import { leaseTtlMs } from "../lease/lease.ts";
import type { Entry, Settings } from "../ledger/entries.ts";
import type { Claim, Store } from "../ledger/store.ts";
import { type RunState, tracksOf } from "../loop/state.ts";
import { removeIfPresent } from "../platform/fs.ts";
import { GitFailed } from "../platform/git.ts";
import { parseObject } from "../platform/lines.ts";
import { overriding } from "../platform/overriding.ts";
import { basename, dirname } from "../platform/path.ts";
import { sleep } from "../platform/time.ts";
import type { PostgresClaim } from "../postgres/postgres_claim.ts";
import { RunRepository } from "./run_repository.ts";

export interface TravelOptions {
  readonly runId: string;
  readonly repo: NonNullable<Settings["repo"]>;
  /** It lends out `claim`. */
  readonly store: Store;
  readonly claim: PostgresClaim;
  readonly signal?: AbortSignal;
}

/** A step whose work cannot be pushed must run again, so pushing is tried for this many TTLs. */
const PUSH_PATIENCE = 4;

export class Travel implements AsyncDisposable {
  readonly workdir: string;
  /** The claim for the engine to drive with. */
  readonly claim: Claim;
  readonly #options: TravelOptions;
  readonly #repository: RunRepository;
  readonly #observer: Observer;
  #cleanup?: AsyncDisposableStack;
  #snapshot?: string;

  private constructor(options: TravelOptions, repository: RunRepository, observer: Observer) {
    [this.#options, this.#repository, this.#observer] = [options, repository, observer];
    this.workdir = repository.workdir;
    this.claim = overriding<Claim>(options.claim, {
      root: repository.root,
      append: (entries) => this.#append(entries),
    });
  }

  /** Makes a clone that holds the run's files and snapshots. */
  static async begin(options: TravelOptions): Promise<Travel> {
    const { runId, repo, store } = options;
    await using run = await openRun(store, runId, { idle: true });
    const { settings, plan } = run.state;
    await using cleanup = new AsyncDisposableStack();
    const prefix = `vernier-clone-${runId.slice(-21)}-`;
    const folder = cleanup.adopt(Deno.realPathSync(Deno.makeTempDirSync({ prefix })), removeClone);
    // What a worker that died on this machine left goes last, once its processes have been ended.
    const previous = dirname(settings.workdir!);
    if (basename(previous).startsWith(prefix)) cleanup.adopt(previous, removeClone);

    const repository = new RunRepository(folder, repo.url, runId, run.env);
    const pushed = await repository.checkOut(repo.ref, await lastCheckpoint(store, runId));
    const observer = cleanup.use(
      await openObserver({
        kind: settings.observer!,
        workdir: repository.workdir,
        root: repository.root,
        excluded: [],
        watch: plan.tasks.flatMap(({ scope }) => scope.watch),
      }),
    );
    const travel = new Travel(options, repository, observer);
    travel.#snapshot = pushed;
    // At rest the engine itself records what differs, as it does after any pause.
    if (pushed && !run.state.main.tree!.resting) await travel.#excuseLosses(run.state, pushed);
    travel.#cleanup = cleanup.move();
    return travel;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#cleanup?.disposeAsync();
  }

  /**
   * Hooks, git's config and ignored files do not travel, and the open step must not be blamed for
   * their loss. But what that step itself did to them is still to be judged: there the baseline
   * takes the step's version, so that it goes on differing from the work tree.
   */
  async #excuseLosses(state: RunState, pushed: string): Promise<void> {
    const observer = this.#observer;
    const differing = async (before: string, after: string): Promise<Set<string>> =>
      new Set((await observer.compare(before, after)).changes.map(({ path }) => path));
    const snapshot = await observer.snapshot(pushed);
    const lost = await differing(pushed, snapshot);
    if (lost.size === 0) return;

    const rebased: Record<string, string> = {};
    const open = tracksOf(state).filter(({ tree, end }) => tree === state.main.tree && !end);
    for (const { visit: { baseline, slot, lanes }, origin, lane } of open) {
      if (lane && origin) rebased[origin] ??= await observer.overlay(origin, snapshot, [...lost]);
      if (!baseline) continue;
      const own = slot.result || lanes ? lost.intersection(await differing(baseline, pushed)) : [];
      const excused = await observer.overlay(baseline, snapshot, [...lost]);
      rebased[baseline] = await observer.overlay(excused, pushed, [...own]);
    }
    const at = new Date().toISOString();
    await this.#append([{ type: "external", changed: [...lost], snapshot, rebased, at }]);
  }

  async #append(entries: readonly Entry[]): Promise<void> {
    const pushed = await this.#push(entries.map(acceptanceIn).findLast(Boolean));
    await this.#options.claim.append(
      entries.with(-1, { ...entries.at(-1)!, ...pushed && { pushed } }),
    );
  }

  async #push(accepted: string | undefined): Promise<string | undefined> {
    const { claim, signal } = this.#options;
    const deadline = performance.now() + PUSH_PATIENCE * leaseTtlMs();
    for (let failures = 0;; failures++) {
      try {
        // In this order, a worker that has lost the run never builds on its successor's push.
        if (failures > 0) await this.#repository.refresh();
        await claim.confirm();
        this.#snapshot = await this.#observer.snapshot(this.#snapshot);
        return await this.#repository.push(this.#snapshot, accepted);
      } catch (error) {
        const isOver = failures > 0 && (signal?.aborted || performance.now() > deadline);
        if (!(error instanceof GitFailed) || isOver) throw error;
        await sleep(Math.min(100 * 2 ** failures, 10_000), signal);
      }
    }
  }
}

/** A commit's message, if the entry accepts a step. A group's work is accepted with the group. */
function acceptanceIn(entry: Entry): string | undefined {
  if (entry.type !== "decision" || entry.lane !== undefined) return;
  const { kind, classification, summary } = entry.decision;
  return classification === "success" || kind === "iterate" ? `${summary}\n` : undefined;
}

async function lastCheckpoint(store: Store, runId: string): Promise<string | undefined> {
  let commit: string | undefined;
  await store.readLines(runId, (text) => {
    commit = /^[0-9a-f]{40}$/.exec(String(parseObject(text)?.pushed))?.[0] ?? commit;
  });
  return commit;
}

/** A folder that cannot be removed is no reason to drive a run again. */
function removeClone(folder: string): void {
  try {
    removeIfPresent(folder);
  } catch { /* It stays in the temp folder. */ }
}
