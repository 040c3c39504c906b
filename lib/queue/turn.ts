/** A worker's turn at one run: from its lease to the time at which it is next due. */

import type { DriveOptions } from "../engine/drive.ts";
import { openRun } from "../engine/open.ts";
import { resumeRun } from "../engine/operations.ts";
import { recover } from "../engine/recover.ts";
import type { ResumeOptions } from "../engine/resume.ts";
import { readMeta } from "../ledger/journal.ts";
import type { Claim, Store } from "../ledger/store.ts";
import type { RunSummary } from "../ledger/summary.ts";
import { escalation } from "../loop/policy.ts";
import { readEnvironment } from "../platform/env.ts";
import { messageOf } from "../platform/errors.ts";
import { overriding } from "../platform/overriding.ts";
import { Secrets } from "../platform/secrets.ts";
import { Unreachable } from "../postgres/database.ts";
import type { Grant, PostgresClaim, Schedule } from "../postgres/postgres_claim.ts";
import type { PostgresStore } from "../postgres/postgres_store.ts";

export interface TurnOptions {
  /** What this worker drives every run with. */
  readonly driving: ResumeOptions & DriveOptions;
  onNote(runId: string, text: string): void;
  /** The worker has let go of a run, which stands like this. */
  onTurn(summary: RunSummary): void;
}

/** The worker's own trouble may pass, or another may not have it. After these a person is asked. */
const MOST_SETBACKS = 3;
const SETBACK_MS = 1000;

/** It never rejects: whatever is left undone is due again when the lease runs out. */
export async function takeTurn(
  store: PostgresStore,
  grant: Grant,
  token: string,
  signal: AbortSignal,
  options: TurnOptions,
): Promise<void> {
  const onNote = (text: string): void => options.onNote(grant.id, text);
  try {
    await using claim = await store.hold(grant, token, false);
    // A driver can die between a run's last entry and letting go.
    if (claim.summary?.status !== "running") return;
    const driving = { ...options.driving, waits: false, signal, onNote };
    const schedule = await driveOn(store, claim, driving).catch(async (error) => {
      claim.lost.throwIfAborted();
      if (error instanceof Unreachable || signal.aborted) throw error;
      onNote(causeOf(error));
      return await afterSetback(store, claim, error);
    });
    await claim.release(schedule);
    options.onTurn(claim.summary!);
  } catch (error) {
    onNote(causeOf(error));
  }
}

async function driveOn(
  store: Store,
  claim: PostgresClaim,
  options: ResumeOptions & DriveOptions,
): Promise<Schedule> {
  const { id } = claim.grant;
  const repo = (await readMeta(store, id)).settings?.repo;
  await using clone = repo && await (await import("./travel.ts")).Travel.begin({
    runId: id,
    repo,
    store: lending(store, claim),
    claim,
    signal: options.signal,
  });
  const { waitsUntil } = await resumeRun(lending(store, clone?.claim ?? claim), id, {
    ...options,
    workdir: clone?.workdir,
  });
  return { dueInMs: waitsUntil ? Math.max(0, Date.parse(waitsUntil) - Date.now()) : 0 };
}

async function afterSetback(store: Store, claim: PostgresClaim, error: unknown): Promise<Schedule> {
  const setbacks = claim.grant.setbacks + 1;
  if (setbacks < MOST_SETBACKS) return { setbacks, dueInMs: setbacks * SETBACK_MS };
  try {
    await using run = await openRun(lending(store, claim), claim.grant.id, { idle: true });
    if (run.tally.status !== "running") return {};
    await recover(run);
    const summary = `The worker on ${Deno.hostname()} cannot drive it: ${causeOf(error)}`;
    run.record({
      type: "decision",
      ...run.slotOf(run.state.main),
      ...escalation("failed", summary),
    });
    await run.flush();
  } catch (failure) {
    // A journal that cannot be read cannot be added to. The run stays out of the queue.
    if (failure instanceof Unreachable) throw failure;
  }
  return {};
}

/** The store as the engine sees it: the lease is taken already, and outlasts the drive. */
function lending(store: Store, claim: Claim): Store {
  const lent = overriding(claim, { [Symbol.asyncDispose]: () => Promise.resolve() });
  return overriding(store, { claim: () => Promise.resolve(lent) });
}

function causeOf(error: unknown): string {
  return new Secrets(readEnvironment()).mask(messageOf(error));
}
