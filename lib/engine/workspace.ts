/** The work tree that a track's steps run in, and its observer. */

import { type Observer, SnapshotLost } from "../effects/observer.ts";
import { type Track, tracksOf, type TreeState, workdirOf } from "../loop/state.ts";
import type { Run } from "./run.ts";

export class Workspaces {
  readonly #run: Run;
  readonly #observers = new Map<TreeState | undefined, Promise<Observer>>();
  /** The work trees that others have had no time to change since their last snapshot. */
  readonly #fresh = new Set<TreeState>();
  #vetted?: Promise<void>;

  constructor(run: Run) {
    this.#run = run;
  }

  dirOf(track: Track): string {
    return workdirOf(this.#run.state, track);
  }

  /**
   * It is opened when first needed, so a loop that starts no process pays nothing. As no process
   * starts without it, this is also where a work tree that has lost the run's work is refused.
   */
  async observerOf(track: Track): Promise<Observer> {
    const { state } = this.#run;
    const observer = await this.#open(track);
    if (track.tree !== state.main.tree) return observer;
    await (this.#vetted ??= state.executions === 0
      ? Promise.resolve()
      : import("./earlier_work.ts").then((it) => it.requireEarlierWork(this.#run, observer)));
    return observer;
  }

  /** The observer of the run's own work tree, whatever that has lost. */
  forRestoring(): Promise<Observer> {
    this.#vetted = Promise.resolve();
    return this.#open(this.#run.state.main);
  }

  #open(track: Track): Promise<Observer> {
    return this.#observers.getOrInsertComputed(track.tree, async () => {
      const { state, claim, store, tally } = this.#run;
      const workdir = this.dirOf(track);
      // A folder that the run was moved to must be a repository: it may have been named by mistake.
      const isItsOwn = track.tree?.setup || workdir === tally.meta!.workdir;
      return (await import("../effects/open_observer.ts")).openObserver({
        kind: state.settings.observer!,
        workdir,
        root: Deno.realPathSync(claim.root),
        excluded: store.localFolders(),
        watch: state.plan.tasks.flatMap(({ scope }) => scope.watch),
        earlier: isItsOwn ? tracksOf(state).find(({ origin }) => origin)?.origin : undefined,
      });
    });
  }

  /** A track's work tree as it is now; `undefined` if its group observes for it. */
  async snapshot(track: Track): Promise<string | undefined> {
    if (!track.tree) return;
    await this.noticeExternal(track);
    return track.tree.resting ??
      await (await this.observerOf(track)).snapshot(track.visit.baseline);
  }

  /** Takes in a change of vernier's own, such as a commit, so that no step is blamed for it. */
  async resnapshot(track: Track): Promise<string> {
    return await (await this.observerOf(track)).snapshot(track.tree!.resting);
  }

  markStale(): void {
    this.#fresh.clear();
  }

  /** Records what changed while nothing of the run was running, so that no step is blamed for it. */
  async noticeExternal(track: Track): Promise<void> {
    const { tree } = track;
    if (!tree || this.#fresh.has(tree)) return;
    this.#fresh.add(tree);
    if (!tree.resting) return;

    const observer = await this.observerOf(track);
    try {
      const snapshot = await observer.snapshot(tree.resting);
      if (snapshot !== tree.resting) await this.recordExternal(tree.resting, snapshot, track);
    } catch (error) {
      // Between steps nothing is judged against the old snapshot.
      if (!(error instanceof SnapshotLost) || this.#baselines(track).length > 0) throw error;
      this.#run.host.onNote?.(
        "The run's snapshots are gone, so nothing shows that the work tree has its earlier work.",
      );
      const snapshot = await observer.snapshot();
      this.#run.record({
        type: "external",
        ofLane: this.#laneOf(track),
        changed: [],
        snapshot,
        rebased: {},
      });
    }
  }

  /** Records the difference between two snapshots as no step's doing. */
  async recordExternal(
    before: string,
    snapshot: string,
    track: Track = this.#run.state.main,
  ): Promise<void> {
    const observer = await this.observerOf(track);
    const changed = (await observer.compare(before, snapshot)).changes.map(({ path }) => path);
    const rebased: Record<string, string> = {};
    for (const name of this.#baselines(track)) {
      rebased[name] ??= await observer.overlay(name, snapshot, changed);
    }
    this.#run.record({ type: "external", ofLane: this.#laneOf(track), changed, snapshot, rebased });
  }

  #laneOf({ tree, lane }: Track): string | undefined {
    return tree === this.#run.state.main.tree ? undefined : lane;
  }

  /** What the open steps in a track's work tree are judged against. */
  #baselines({ tree }: Track): string[] {
    return tracksOf(this.#run.state).filter((track) => track.tree === tree && !track.end)
      .flatMap(({ visit: { baseline, slot }, origin, lane }) => [
        baseline,
        slot.checking?.snapshot,
        lane && origin,
      ])
      .filter((name): name is string => !!name);
  }

  /** Closes one track's observer, or all. */
  async close(track?: Track): Promise<void> {
    for (const [tree, observer] of this.#observers) {
      if (track && tree !== track.tree) continue;
      this.#observers.delete(tree);
      await (await observer.catch(() => undefined))?.[Symbol.asyncDispose]();
    }
  }
}
