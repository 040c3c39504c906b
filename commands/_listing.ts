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
}

export async function listingOf(store: Store, run: RunStanding): Promise<Listing> {
  const { runId, loopId, loopVersion, status, reason, lastStep, startedAt } = run;
  const driver = status === "running" ? await store.driverOf(runId) : undefined;
  const [live, crashed] = [driver?.alive === true, driver?.alive === false];
  return { runId, loopId, loopVersion, status, lastStep, startedAt, reason, live, crashed };
}

export function describeStatus({ status, reason, live, crashed }: Listing): string {
  const driver = status !== "running"
    ? undefined
    : live
    ? "live"
    : crashed
    ? "crashed"
    : "no driver";
  const details = [driver, reason].filter(Boolean).join(", ");
  return details ? `${status} (${oneLine(details)})` : status;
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
