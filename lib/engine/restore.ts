/** Turns a run's work tree back, or forward, into one of its snapshots. */

import type { Change, Observer } from "../effects/observer.ts";
import { isGitControl } from "../effects/scope.ts";
import type { Entry } from "../ledger/entries.ts";
import { readJournal } from "../ledger/journal.ts";
import type { Store } from "../ledger/store.ts";
import { nameOf, tracksOf } from "../loop/state.ts";
import { readEnv } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { exists } from "../platform/fs.ts";
import { findRepository } from "../platform/repository.ts";
import { whoAmI } from "./answer.ts";
import { isUnobserved, readTrail, trackAtWork } from "./earlier_work.ts";
import { openRun } from "./open.ts";
import { savePatch } from "./patch.ts";
import { realWorkdir, requireClone } from "./preflight.ts";
import { recover } from "./recover.ts";
import type { Run } from "./run.ts";

export interface Restoration {
  /** The changes that were undone. */
  readonly changes: readonly Change[];
  /** What could not be, as its content is never stored. */
  readonly left: readonly Change[];
  /** The patch that holds what was replaced. */
  readonly saved: string | null;
}

export interface RestoreOptions {
  /**
   * `start`, the default, is the work tree before the run, and `undo` the one before the last
   * restore. `forward` is the one that the run last saw, for a resume in a fresh checkout.
   * `as-is` changes no file, and lets the run go on although its work is gone.
   */
  readonly to?: "start" | "undo" | "forward" | "as-is";
  /** Where the work tree is now, if it has moved. The run goes on there. */
  readonly workdir?: string;
}

/** Turns the work tree into one of the run's snapshots, and keeps what that replaces. */
export async function restoreRun(
  store: Store,
  runId: string,
  { to = "start", workdir }: RestoreOptions = {},
): Promise<Restoration> {
  if (readEnv("VERNIER_STEP_KEY")) throw usageError("restore is refused from inside a step.");
  await using run = await openRun(store, runId, { idle: true });
  await recover(run);
  const restores: Entry<"restored">[] = [];
  await readJournal(store, runId, (entry) => {
    if (entry?.type === "restored") restores.push(entry);
  });
  if (to === "undo" && restores.length === 0) throw usageError(`${runId} has not been restored.`);
  const { first, last } = await readTrail(run);
  const target = to === "undo" ? restores.at(-1)!.from : to === "start" ? first : last;
  const nothing = { changes: [], left: [], saved: null };
  if (!target) return nothing;

  const observer = await observerIn(run, workdir, to === "forward");
  const current = await observer.snapshot(target);
  if (to === "as-is") {
    run.record({ type: "restored", from: current, to: current, by: whoAmI(), evidence: [] });
    await run.flush();
    return nothing;
  }
  const { changes } = await observer.compare(target, current);
  const needsContent = to !== "forward" || changes.some(({ path }) => !isGitControl(path));
  if (!observer.content && needsContent) {
    throw usageError(
      `${runId} used the hash observer, which keeps no content to restore. Only the git observer does.`,
    );
  }
  let [left, saved]: [readonly Change[], string | null] = [changes, null];
  if (observer.content && changes.length > 0) {
    const name = `replaced-${restores.length + 1}.patch`;
    const evidence = await savePatch(run, observer, target, current, name);
    run.record({ type: "restored", from: current, to: target, by: whoAmI(), evidence });
    await run.flush();
    left = await observer.content.restore(current, target);
    saved = evidence[0] ? `${run.claim.dir}/${name}` : null;
  }
  if (to === "forward") await takeUp(run, target, await observer.snapshot(target));
  await run.flush();
  const isLeft = new Set(left.map(({ path }) => path));
  return { changes: changes.filter(({ path }) => !isLeft.has(path)), left, saved };
}

/** Moves the run to `workdir`, if that is given. `goesOn` needs its open worktrees too. */
function observerIn(run: Run, workdir: string | undefined, goesOn: boolean): Promise<Observer> {
  const { state, workspaces } = run;
  for (const { tree, merged } of goesOn ? tracksOf(state) : []) {
    if (!tree?.setup || merged || exists(tree.setup.dir)) continue;
    throw usageError(
      `${run.id} works in ${tree.setup.dir}, a worktree that is not here. Start a new run.`,
    );
  }
  const folder = workdir ?? workspaces.dirOf(state.main);
  requireClone(state.settings, folder);
  const real = realWorkdir(folder);
  if (workdir !== undefined && real !== state.settings.workdir) {
    // A move is on record before the observer could refuse it.
    if (state.settings.observer === "git" && !findRepository(real)) {
      throw usageError(`${real} is not in a git repository. Name the run's checkout.`);
    }
    // On record, a move would count as going on, which a cancelled run never does.
    if (state.cancelled) state.settings = { ...state.settings, workdir: real };
    else run.record({ type: "resumed", settings: { workdir: real } });
  }
  return workspaces.forRestoring();
}

/** Lets the run go on from `now`, which is `last` but for what no snapshot holds. */
async function takeUp(run: Run, last: string, now: string): Promise<void> {
  await run.workspaces.recordExternal(last, now);
  const track = trackAtWork(run.state);
  const { checking, effects } = track.visit.slot;
  if (checking && !effects) run.record({ ...checking, snapshot: now });
  if (track.end || !isUnobserved(track)) return;
  const summary = `What ${nameOf(track)} wrote was lost before a snapshot held it.`;
  const decision = { kind: "retry", classification: "failure", summary } as const;
  run.record({ type: "decision", ...run.slotOf(track), decision });
}
