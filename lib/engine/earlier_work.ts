/** Whether a work tree still holds what a run has done, as a fresh checkout does not. */

import { type Observer, SnapshotLost } from "../effects/observer.ts";
import { isGitControl } from "../effects/scope.ts";
import { readJournal } from "../ledger/journal.ts";
import { isGroup, mayWrite } from "../loop/plan.ts";
import { type RunState, stepOf, type Track, tracksOf } from "../loop/state.ts";
import { usageError } from "../platform/errors.ts";
import { shellLine } from "../platform/text.ts";
import type { Run } from "./run.ts";

/** The snapshots of a run's own work tree, as its journal names them. */
export interface Trail {
  readonly first?: string;
  readonly last?: string;
  /** Paths that a person or a check changed, or a step that had no right to. */
  readonly foreign: ReadonlySet<string>;
  /** A person has since said, by `restore --as-is`, that the work is not wanted. */
  readonly givenUp: boolean;
}

export async function readTrail({ store, id }: Run): Promise<Trail> {
  let [first, last, givenUp]: [string?, string?, boolean?] = [];
  const [foreign, apart] = [new Set<string>(), new Set<string>()];
  await readJournal(store, id, (entry) => {
    if (entry?.type === "restored") givenUp = entry.to === entry.from;
    if (entry?.type === "setup" && entry.lane !== undefined) apart.add(entry.lane);
    if (entry?.type === "step_started" && entry.lane === undefined) apart.clear();
    if (!entry || !("snapshot" in entry) || !entry.snapshot) return;
    if (("lane" in entry && apart.has(entry.lane!)) || ("ofLane" in entry && entry.ofLane)) return;
    [first, last, givenUp] = [first ?? entry.snapshot, entry.snapshot, false];
    if (entry.type === "external") entry.changed.forEach((path) => foreign.add(path));
    if (entry.type !== "effects") return;
    const { observation: { changed, unexpected }, byproducts = [], ignored = [] } = entry;
    for (const path of changed) foreign.delete(path);
    for (const path of [...unexpected, ...byproducts, ...ignored]) foreign.add(path);
  });
  return { first, last, foreign, givenUp: givenUp ?? false };
}

/** The track whose step was the last to have the run's own work tree. */
export function trackAtWork(state: RunState): Track {
  return tracksOf(state).slice(1).find(({ tree, end }) => tree === state.main.tree && !end) ??
    state.main;
}

/** Whether a step has its result on record, and no snapshot of what it wrote. */
export function isUnobserved(track: Track): boolean {
  const { result, checking, effects } = track.visit.slot;
  const step = stepOf(track);
  return Boolean(result && !checking && !effects && !isGroup(step) && mayWrite(step));
}

/** Rejects if none of the run's work is left. Edits to a part of it are a person's own business. */
export async function requireEarlierWork(run: Run, observer: Observer): Promise<void> {
  const lost = await lostWork(run, observer).catch((error) => {
    // Whatever needs that snapshot next will say so.
    if (!(error instanceof SnapshotLost)) throw error;
  });
  if (!lost) return;
  const [workdir, folder] = [run.state.settings.workdir!, run.workspaces.dirOf(run.state.main)];
  const restore = (flag: string): string =>
    shellLine(["vernier", "restore", run.id, flag, "--workdir", workdir]);
  throw usageError(
    [
      `${folder} has none of the run's work${lost[0] ? `, such as ${lost[0]}` : ""}.`,
      observer.content && `Bring it back with: ${restore("--forward")}`,
      `To go on without it: ${restore("--as-is")}`,
    ].filter(Boolean).join("\n"),
  );
}

/** If the run's work is lost, those of its paths that are known. */
async function lostWork(run: Run, observer: Observer): Promise<string[] | undefined> {
  const { first, last, foreign, givenUp } = await readTrail(run);
  if (!first || !last || givenUp) return;
  const changed = async (before: string, after: string): Promise<Set<string>> => {
    const changes = before === after ? [] : (await observer.compare(before, after)).changes;
    const paths = changes.map(({ path }) => path);
    return new Set(paths.filter((path) => !isGitControl(path) && !foreign.has(path)));
  };
  const track = trackAtWork(run.state);
  // A step that will run again needs nothing of its own earlier tries.
  const own = track.visit.slot.result ? last : track.visit.baseline;
  // Nor does a failed item, whose work a killed driver may have taken out already.
  const needed = (track.item !== undefined && track.pause ? track.origin : own) ?? last;
  const work = await changed(first, needed);
  const mayLackUnseen = isUnobserved(track) &&
    run.state.settings.workdir !== run.tally.meta!.workdir;
  if (work.size === 0 && !mayLackUnseen) return;

  const now = await observer.snapshot(last);
  const differing = await changed(needed, now);
  const isLost = work.size === 0
    ? differing.size === 0
    : work.isSubsetOf(differing) && !work.isSubsetOf(await changed(first, now));
  return isLost ? [...work] : undefined;
}
