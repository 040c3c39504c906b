/** A track that has a worktree of its own: setting it up, committing its steps, merging it back. */

import { isGitControl } from "../effects/scope.ts";
import { readJournal } from "../ledger/journal.ts";
import type { Task } from "../loop/plan.ts";
import { escalation, type Verdict } from "../loop/policy.ts";
import { nameOf, stepOf, type Track } from "../loop/state.ts";
import { messageOf } from "../platform/errors.ts";
import { exists } from "../platform/fs.ts";
import { sha256 } from "../platform/hash.ts";
import { join, relative, resolve } from "../platform/path.ts";
import { findRepository, type Repository } from "../platform/repository.ts";
import { parseDuration } from "../platform/time.ts";
import {
  addWorktree,
  commit,
  mergeInto,
  removeWorktree,
  sortOut,
  untrackedIn,
} from "../worktree/worktree.ts";
import { copyMatches, replace } from "../worktree/copy.ts";
import { checkCommand } from "./contract.ts";
import { Enclosure } from "./enclosure.ts";
import { setupCommand } from "./needs.ts";
import type { Run } from "./run.ts";

const SETUP: Task = {
  kind: "run",
  path: "setup",
  definition: { id: "setup", network: true },
  approval: false,
  scope: { allow: ["**"], protect: [], ignore: [], watch: [] },
  contract: [],
  maxAttempts: 1,
  timeoutMs: parseDuration("30m")!,
};

/** Returns a verdict only if the worktree could not be made ready. */
export async function setUpWorktree(run: Run, track: Track): Promise<Verdict | undefined> {
  const { main, settings, plan: { definition: { setup = [], copy = [] } } } = run.state;
  const from = track === main ? settings.workdir! : run.workspaces.dirOf(main);
  const checkout = findRepository(from)!;
  const execution = run.nextExecution();
  const slot = run.slotOf(track);
  run.record({ type: "setup_started", ...slot, execution });
  await run.flush();

  try {
    using making = new Enclosure(run, track, SETUP, { execution, workdir: from });
    const name = track === main
      ? run.id
      : `${run.id}-${track.lane}-${sha256(slot.key).slice(0, 6)}`;
    // Not all that an id may hold can be in a branch's name.
    const safeName = name.replace(/[~^?*[]|\.\.|@\{/g, "_");
    const worktree = await addWorktree(checkout, safeName, making.marks());
    const dir = join(worktree.top, relative(checkout.top, from));
    Deno.mkdirSync(dir, { recursive: true });
    await copyMatches(copy, from, dir);

    using enclosure = new Enclosure(run, track, SETUP, { execution, workdir: dir });
    for (const [index, argv] of setup.map(setupCommand).entries()) {
      const { passed, detail } = await checkCommand(enclosure, {
        role: "setup",
        name: `${index + 1}.log`,
        argv,
        timeoutMs: SETUP.timeoutMs,
        secrets: run.secrets,
      });
      if (!passed) throw new Error(detail);
    }
    const leftovers = setup.length + copy.length > 0 ? await untrackedIn(worktree) : [];
    const byproducts = leftovers.map((path) => relative(dir, join(worktree.top, path)));
    const evidence = await enclosure.keepEvidence();
    run.record({ type: "setup", ...slot, worktree, dir, byproducts, evidence });
    await run.flush();
  } catch (error) {
    run.signal.throwIfAborted();
    const summary = `The worktree for ${nameOf(track)} could not be set up: ${messageOf(error)}`;
    return escalation("failed", summary);
  }
}

/** What was done in a track's worktree, from its top. By-products and set-up are no part of it. */
function workOf({ tree }: Track): Promise<{ taken: string[]; left: string[] }> {
  const { worktree, dir } = tree!.setup!;
  const paths = [...tree!.work].filter((path) => !isGitControl(path));
  return sortOut(worktree, paths.map((path) => relative(worktree.top, resolve(dir, path))));
}

/** Returns a note on work that is in the worktree and not on its branch. */
export async function commitStep(run: Run, track: Track): Promise<string[]> {
  const { worktree } = track.tree!.setup!;
  const { taken, left } = await workOf(track);
  const message = `${nameOf(track)}\n\nRun: ${run.id}\nIteration: ${track.iteration}\n`;
  await run.claim.confirm();
  await commit(worktree, taken, message);
  const kept = track.tree === run.state.main.tree
    ? left.filter((path) => exists(join(worktree.top, path)))
    : [];
  return kept.length > 0
    ? [`Only in the worktree, as git ignores them or they hold secrets: ${kept.join(", ")}`]
    : [];
}

/** Merges a lane's branch, and copies the work that git leaves out. Returns what conflicts. */
async function merge(run: Run, checkout: Repository, group: Track, lane: Track): Promise<string[]> {
  const { worktree, dir } = lane.tree!.setup!;
  const { left } = await workOf(lane);
  const earlier = group.visit.lanes!.filter(({ merged, end }) => merged && end === "accepted");
  const clashes = left.filter((path) =>
    earlier.some(({ tree }) => tree!.work.has(relative(dir, join(worktree.top, path))))
  );
  if (clashes.length > 0) return clashes;
  // A driver that was frozen meanwhile must not write into its successor's work tree.
  const conflicts = await mergeInto(checkout, worktree, () => run.claim.confirm());
  if (conflicts.length === 0) {
    for (const path of left) await replace(join(worktree.top, path), join(checkout.top, path));
  }
  return conflicts;
}

/** A lane also counts as merged once a person has gone on without it, and its worktree must stay. */
async function stoppedAfterMerging(run: Run, lane: Track): Promise<boolean> {
  let merged: string | undefined;
  await readJournal(run.store, run.id, (entry) => {
    if (entry?.type === "merged") merged = entry.from;
    if (entry?.type === "decision") merged = undefined;
  });
  return merged === lane.lane;
}

/** Merges a group's branches in order. Returns a verdict only for a conflict. */
export async function mergeLanes(run: Run, track: Track): Promise<Verdict | undefined> {
  const checkout = findRepository(run.workspaces.dirOf(track))!;
  for (const lane of track.visit.lanes!) {
    const worktree = lane.tree === track.tree ? undefined : lane.tree?.setup?.worktree;
    if (!worktree) continue;
    if (lane.merged) {
      if (await stoppedAfterMerging(run, lane)) await removeWorktree(checkout, worktree);
      continue;
    }
    await run.workspaces.noticeExternal(track);
    // If the group were observed again after a crash, the merge would look like its trespass.
    await run.flush();
    const conflicts = lane.end === "accepted" ? await merge(run, checkout, track, lane) : [];
    if (conflicts.length > 0) {
      const paths = conflicts.join(", ");
      const summary = `${nameOf(lane)} conflicts with the work tree in ${paths}. ` +
        `Its side is kept on the branch ${worktree.branch}, in ${worktree.top}.`;
      const retryHint = `Another part of ${stepOf(track).path} has changed ${paths} meanwhile.`;
      return escalation("conflict", summary, { conflict: lane.lane, retryHint });
    }
    const snapshot = await run.workspaces.resnapshot(track);
    run.record({ type: "merged", ...run.slotOf(track), from: lane.lane!, snapshot });
    await run.flush();
    await run.workspaces.close(lane);
    await removeWorktree(checkout, worktree);
  }
}
