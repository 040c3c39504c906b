/** Drives the lanes of a `parallel` or `forEach` step, and then judges them together. */

import { MOST_ITEMS } from "../loop/limits.ts";
import { branchesOut, type Group, takesTurns } from "../loop/plan.ts";
import { afterGroup, escalation, trespass, type Verdict } from "../loop/policy.ts";
import { templateScope, type Track } from "../loop/state.ts";
import { evaluate, renderValue, templateProblem } from "../loop/template.ts";
import { formatCount } from "../platform/text.ts";
import type { Run } from "./run.ts";
import { canSetAside, setAside } from "./set_aside.ts";
import { verify } from "./verify.ts";

/** Advances a lane until it ends, pauses or has to wait. */
type Follow = (lane: Track) => Promise<void>;

/** There is no verdict while a lane has to wait. */
export async function advanceGroup(
  run: Run,
  track: Track,
  group: Group,
  follow: Follow,
): Promise<Verdict | undefined> {
  const { visit } = track;
  if (!visit.slot.effects) {
    let items: unknown[] | undefined;
    try {
      items = visit.lanes ? undefined : itemsOf(run, track, group);
    } catch (error) {
      return escalation(
        "failed",
        `${group.path} has no list to work through: ${templateProblem(error)}`,
      );
    }
    const snapshot = takesTurns(group) ? undefined : await run.workspaces.snapshot(track);
    run.record({
      type: "step_started",
      ...run.slotOf(track),
      executorId: group.kind,
      snapshot,
      items,
    });
    await followLanes(run, group, visit.lanes!, follow);
    const open = visit.lanes!.filter((lane) => !lane.end).slice(
      0,
      takesTurns(group) ? 1 : undefined,
    );
    if (open.some((lane) => !lane.pause)) return;
    if (!takesTurns(group)) await verify(run, track);
  }
  if (branchesOut(group) && !trespass(track) && visit.lanes!.every(({ end }) => end)) {
    const conflict = await (await import("./worktrees.ts")).mergeLanes(run, track);
    if (conflict) return conflict;
  }
  return afterGroup(run.state, track);
}

async function followLanes(
  run: Run,
  group: Group,
  lanes: readonly Track[],
  follow: Follow,
): Promise<void> {
  const queue = lanes.values().filter((lane) => !lane.end);
  const work = async (): Promise<void> => {
    for (let next; !(next = queue.next()).done;) {
      const lane = next.value;
      await follow(lane);
      if (group.kind === "forEach" && await canSetAside(run, lane)) await setAside(run, lane);
      // The next item must not start on top of one that is unfinished.
      if (takesTurns(group) && !lane.end) return;
    }
  };
  const workers = Array.from({ length: Math.min(group.concurrency, lanes.length) }, work);
  await Promise.all(workers.map((worker) => worker.catch((error) => run.halt(error))));
  run.signal.throwIfAborted();
}

function itemsOf(run: Run, track: Track, { items }: Group): unknown[] | undefined {
  if (items === undefined) return;
  const scope = templateScope(run.state, track);
  const list = typeof items === "string" ? evaluate(items, scope) : renderValue(items, scope);
  if (!Array.isArray(list)) throw new Error(`"${items}" is of type ${typeof list}, not a list`);
  if (list.length > MOST_ITEMS) {
    throw new Error(
      `${formatCount(list.length)} items are over the limit of ${formatCount(MOST_ITEMS)}`,
    );
  }
  return run.secrets.maskAll(list);
}
