/** Drives a run: the one place that orders effects. It records first, and acts second. */

import { SnapshotLost } from "../effects/observer.ts";
import { accepts } from "../loop/moves.ts";
import { isGroup, mayWrite } from "../loop/plan.ts";
import { acceptance, afterAttempt, beforeStart, escalation, type Verdict } from "../loop/policy.ts";
import { nameOf, stepOf, type Track, tracksOf } from "../loop/state.ts";
import { usageError } from "../platform/errors.ts";
import { exists } from "../platform/fs.ts";
import { shellLine } from "../platform/text.ts";
import { sleep } from "../platform/time.ts";
import { attempt } from "./attempt.ts";
import { requireGrants, withheldKeys } from "./confine.ts";
import { advanceGroup } from "./group.ts";
import { recover } from "./recover.ts";
import type { Run } from "./run.ts";
import { verify } from "./verify.ts";

export interface DriveOptions {
  /** Returns after one decision of the loop's own sequence. */
  readonly once?: boolean;
  /** Whether to sit out a usage limit or a backoff, instead of returning. Default: true. */
  readonly waits?: boolean;
}

const DEFAULT_BACKOFF_MS = 2000;

/** Returns when the run has ended or paused, or the host's signal has aborted. */
export async function drive(run: Run, options: DriveOptions = {}): Promise<void> {
  try {
    await confine(run);
    if (run.host.functions) await run.claim.beatFromWorker();
    await recover(run);
    await run.flush();
    await requireWork(run);
    await run.spending.open();
    await follow(run, run.state.main, options);
  } catch (error) {
    if (error !== run.host.signal?.reason) {
      // The fault may be a successor's doing, or a step's: then only this driver can put files back.
      await run.claim.confirm().then(() => run.claim.audit()).catch(() => {});
      throw run.claim.lost.reason ?? error;
    }
  }
  await run.flush();
  for (const track of tracksOf(run.state).toReversed()) await rest(run, track);
  await run.flush();
}

/** Without a snapshot at a pause, what a person then changes would be blamed on the open step. */
async function rest(run: Run, track: Track): Promise<void> {
  if (track.end || !track.visit.baseline || track.tree?.resting) return;
  run.record({
    type: "rested",
    ...run.slotOf(track),
    snapshot: (await run.workspaces.snapshot(track))!,
  });
}

/** A work tree that is gone, or has lost the run's work, would give a wrong result. */
async function requireWork({ state, workspaces }: Run): Promise<void> {
  for (const { tree, end } of tracksOf(state)) {
    const worktree = tree?.setup?.worktree;
    if (!worktree || end || exists(worktree.top)) continue;
    const cure = shellLine(["git", "worktree", "add", "--force", worktree.top, worktree.branch]);
    throw usageError(`this run's worktree is gone. Make it again, in the repository: ${cure}`);
  }
  const { isWorktree, setup } = state.main.tree!;
  // The observer looks for that work as it opens.
  if (state.executions > 0 && (setup || !isWorktree)) await workspaces.observerOf(state.main);
}

async function confine(run: Run): Promise<void> {
  const { state: { plan, settings }, grants, env, claim: { root } } = run;
  // Its ledger has been opened, wherever that has moved to.
  const circumstances = { plan, settings, env, roots: [], sandbox: run.sandboxesAll };
  const own = await requireGrants(grants, circumstances);
  const withheld = withheldKeys(grants, circumstances);
  if (withheld) run.host.onNote?.(withheld);
  const roots = [root, ...run.store.localFolders(), settings.budget?.home ?? []].flat();
  run.host.onGrants?.(grants, { read: [...own.read!, ...roots], write: [...own.write!, ...roots] });
}

/** Advances a track until it ends, pauses or has to wait. */
async function follow(run: Run, track: Track, options: DriveOptions): Promise<void> {
  while (!track.end && !track.pause) {
    run.signal.throwIfAborted();
    const verdict = await advance(run, track, options).catch((error) => {
      if (!(error instanceof SnapshotLost)) throw error;
      const summary = `The snapshot that ${nameOf(track)} is judged against is gone or altered. ` +
        "Nothing can tell what it changed, and retry takes the work tree as it is.";
      return escalation("tampered", summary, { baselineLost: true });
    });
    if (!verdict) return;
    await decide(run, track, verdict);
    if (options.once) return;
    await run.breathe();
  }
}

/** Does whatever the track's open slot still lacks. There is no verdict if it has to wait. */
async function advance(
  run: Run,
  track: Track,
  options: DriveOptions,
): Promise<Verdict | undefined> {
  const { state } = run;
  const { visit } = track;
  const step = stepOf(track);
  if (visit.acceptedBy) {
    // The person may have mended it by hand first.
    if (visit.baseline) await run.workspaces.noticeExternal(track);
    return acceptance(state, track);
  }
  if (track.tree?.isWorktree && !track.tree.setup) {
    const failure = await (await import("./worktrees.ts")).setUpWorktree(run, track);
    if (failure) return failure;
  }

  if (!visit.slot.result && !visit.lanes) {
    const obstacle = beforeStart(state, track, Date.now());
    if (obstacle) return obstacle;
    if (!await sitOut(run, track, options)) return;
  }
  if (isGroup(step)) {
    return await advanceGroup(
      run,
      track,
      step,
      (lane) => follow(run, lane, { ...options, once: false }),
    );
  }

  if (!visit.slot.result) {
    const refusal = await attempt(run, track, step);
    if (refusal) return refusal;
  }
  if (!visit.slot.effects) await verify(run, track);
  const backoffMs = Number(run.env.VERNIER_BACKOFF_MS) || DEFAULT_BACKOFF_MS;
  return afterAttempt(state, track, { now: Date.now(), jitter: Math.random(), backoffMs });
}

async function decide(run: Run, track: Track, { decision, output }: Verdict): Promise<void> {
  if (decision.reason && !decision.baselineLost) await rest(run, track);
  const { tree, visit } = track;
  let snapshot: string | undefined;
  if (
    accepts(decision) && tree?.setup &&
    (mayWrite(stepOf(track)) || visit.slot.effects?.observation.changed.length)
  ) {
    await run.flush();
    const notes = await (await import("./worktrees.ts")).commitStep(run, track);
    decision = { ...decision, notes };
    snapshot = await run.workspaces.resnapshot(track);
  }
  const texts = run.secrets.maskAll({ summary: decision.summary, retryHint: decision.retryHint });
  run.record({
    type: "decision",
    ...run.slotOf(track),
    decision: { ...decision, ...texts },
    snapshot,
    output: run.secrets.maskAll(output),
  });
  await run.flush();
}

/** Waits by the wall clock, which is what a provider's reset goes by. Returns whether it is over. */
async function sitOut(
  run: Run,
  { visit }: Track,
  { waits = true }: DriveOptions,
): Promise<boolean> {
  const until = Date.parse(visit.wait?.until ?? "");
  while (Date.now() < until) {
    if (!waits) return false;
    await sleep(Math.min(1000, until - Date.now()), run.signal);
    run.signal.throwIfAborted();
    run.workspaces.markStale();
  }
  return true;
}
