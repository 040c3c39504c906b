/** A run as `runs` lists it and `show` heads it. */

import type { Store } from "../lib/ledger/store.ts";
import type { RunStanding } from "../lib/ledger/summary.ts";
import { stderr } from "../lib/platform/terminal.ts";
import { oneLine } from "../lib/platform/text.ts";

export interface Listing extends Omit<RunStanding, "damagedLine"> {
  /** A driver holds its lease now. */
  readonly live: boolean;
  /** Its driver died, or fell silent, without letting go. */
  readonly crashed: boolean;
  /** It waits for a worker. */
  readonly queued?: true;
}

export async function listingOf(store: Store, run: RunStanding): Promise<Listing> {
  const { runId, loopId, loopVersion, status, reason, lastStep, startedAt } = run;
  const driver = status === "running" ? await store.driverOf(runId) : undefined;
  const [live, crashed] = [driver?.alive === true, driver?.alive === false];
  const queued = (status === "running" && !live && await store.isDue?.(runId)) || undefined;
  return { runId, loopId, loopVersion, status, lastStep, startedAt, reason, live, crashed, queued };
}

export function describeStatus(run: Listing): string {
  const driver = (["live", "queued", "crashed"] as const).find((state) => run[state]) ??
    "no driver";
  const details = [run.status === "running" && driver, run.reason].filter(Boolean).join(", ");
  return details ? `${run.status} (${oneLine(details)})` : run.status;
}

export function noRuns({ location }: Store, loop: string | undefined): string {
  return loop === undefined
    ? `No runs in ${location}.`
    : `No runs of "${oneLine(loop)}" in ${location}. See: vernier runs`;
}

export async function warnOfDamage(store: Store, runs: readonly RunStanding[]): Promise<void> {
  for (const { runId, damagedLine } of runs) {
    if (damagedLine === undefined) continue;
    const { journal } = await store.locate(runId);
    stderr.line(
      oneLine(`warning: ${journal}:${damagedLine}: this line is damaged, and is left out.`, 1000),
    );
  }
}
