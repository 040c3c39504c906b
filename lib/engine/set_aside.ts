/** Takes a failed item's work out of the tree and keeps it as a patch, so that the rest can go on. */

import type { Observer } from "../effects/observer.ts";
import type { Evidence, Reason } from "../ledger/entries.ts";
import { stepOf, type Track } from "../loop/state.ts";
import { savePatch } from "./patch.ts";
import type { Run } from "./run.ts";

/** The item's own failures. A bad key would meet the next item too, and a stray file may be a person's. */
const ITEM_FAILURES: readonly (Reason | undefined)[] = [
  "contract",
  "stalled",
  "iterations",
  "failed",
];

export async function canSetAside(run: Run, lane: Track): Promise<boolean> {
  const { result, effects } = lane.visit.slot;
  if (lane.end || !effects || !ITEM_FAILURES.includes(lane.pause?.decision.reason)) return false;
  if (result?.output.error && result.output.kind !== "other" && result.output.kind !== "limit") {
    return false;
  }
  if (lane.changed.size === 0) return true;
  const observer = await run.workspaces.observerOf(lane);
  if (!observer.content) return false;
  if (!lane.entangled) await reverseUnrecordedUndo(observer, lane);
  await run.workspaces.noticeExternal(lane);
  return !lane.entangled;
}

/**
 * A driver can die between taking an item's work out and recording that. Put the work back, or its
 * absence would be taken for a person's edit, which no undo may touch.
 */
async function reverseUnrecordedUndo(observer: Observer, lane: Track): Promise<void> {
  const [{ origin }, resting] = [lane, lane.tree?.resting];
  if (!origin || !resting) return;
  const now = await observer.snapshot(resting);
  const changedSince = async (snapshot: string): Promise<string[]> =>
    (await observer.compare(snapshot, now)).changes.map(({ path }) => path);
  const moved = now === resting ? [] : await changedSince(resting);
  if (!moved.some((path) => lane.changed.has(path))) return;
  const undone = new Set(moved).difference(new Set(await changedSince(origin)));
  if (moved.some((path) => lane.changed.has(path) && !undone.has(path))) return;
  await observer.content!.restore(now, await observer.overlay(now, resting, [...undone]));
}

export async function setAside(run: Run, lane: Track): Promise<void> {
  const evidence: Evidence[] = [];
  let snapshot: string | undefined;
  let left: string[] = [];
  const failed = lane.visit.slot.effects?.snapshot ?? lane.tree?.resting;
  if (lane.origin && failed && lane.origin !== failed) {
    const observer = await run.workspaces.observerOf(lane);
    const current = await run.workspaces.snapshot(lane);
    const key = run.slotOf(lane).key.slice(0, 6);
    const name = `${stepOf(run.state.main).path}-item-${lane.item! + 1}-${key}.patch`;
    evidence.push(...await savePatch(run, observer, lane.origin, failed, name));
    await run.claim.confirm();
    left = (await observer.content!.restore(current!, lane.origin)).map(({ path }) => path);
    snapshot = await observer.snapshot(lane.origin);
  }
  run.record({ type: "set_aside", ...run.slotOf(lane), evidence, snapshot, left });
  await run.flush();
}
