/** What the ledger knows of the outcome of a run's task. */

import { Documents } from "../effects/documents.ts";
import type { Manifest } from "../effects/git/manifest.ts";
import { headCommit } from "../effects/git_control.ts";
import { SnapshotLost } from "../effects/observer.ts";
import { readRun, type RunRecord } from "../ledger/read_run.ts";
import { snapshotStore } from "../ledger/root.ts";
import type { Store } from "../ledger/store.ts";
import { totalTokens } from "../ledger/usage.ts";
import type { Outcome } from "./outcome.ts";

const REJECTIONS: readonly unknown[] = ["contract", "scope", "iterations", "stalled"];

export async function outcomeOfRun(
  store: Store,
  name: string,
): Promise<Pick<Outcome, "task"> & Partial<Outcome>> {
  const run = await readRun(store, name);
  const { runId, loopId, loopVersion, status, reason, totals, entries } = run;
  const task = entries.find((entry) => entry.type === "meta")?.inputs?.task;
  const acceptance = acceptanceOf(run);
  const retries = entries.filter((entry) => entry.type === "answer" && entry.verb === "retry");
  const isCosted = totals.unknownCost === 0 && totals.unknownTokens === 0;
  // A run that nothing checked is only finished.
  const isAccepted = status === "done" && acceptance !== null;
  return {
    task: (typeof task === "string" && task.trim()) || loopId,
    revision: await revisionOf(store, run),
    variant: `${loopId}@${loopVersion}`,
    acceptance,
    outcome: isAccepted ? "accepted" : REJECTIONS.includes(reason) ? "rejected" : "unknown",
    // A person may have corrected the work where no ledger sees it, so none on record is not 0.
    humanCorrections: retries.length || null,
    durationMs: run.wallMs,
    tokens: totals.unknownTokens === 0 ? totalTokens(totals) : null,
    cost: isCosted ? Number(totals.reportedCostUsd.toFixed(9)) : null,
    runId,
  };
}

/** The checks that each step ended on. Advisory ones, such as the baseline of `do`, accept nothing. */
function acceptanceOf({ entries }: RunRecord): Outcome["acceptance"] {
  const contracts = new Map(
    entries.filter((entry) => entry.type === "contract")
      .map(({ stepId, item, result }) => [`${stepId} ${item}`, result.checks]),
  );
  const checks = [...contracts.values()].flat().filter(({ advisory }) => !advisory);
  return checks.length > 0 ? checks.map(({ label, passed }) => ({ command: label, passed })) : null;
}

/** The commit that the run began on. Today's HEAD may be another, so its first snapshot is asked. */
async function revisionOf(store: Store, { runId, entries }: RunRecord): Promise<string | null> {
  const first = entries.filter((entry) => entry.type === "step_started")
    .find(({ snapshot }) => snapshot)?.snapshot;
  if (!first) return null;
  const documents = new Documents(snapshotStore((await store.locate(runId)).root));
  try {
    const { control } = await documents.get<Partial<Manifest>>(first);
    return (control && headCommit(control)) ?? null;
  } catch (error) {
    if (error instanceof SnapshotLost) return null;
    throw error;
  }
}
