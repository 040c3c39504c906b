/** Chooses old finished runs, deletes them, and frees what only they needed. */

import { BudgetLedger } from "../budget/ledger.ts";
import { readMeta } from "../ledger/journal.ts";
import type { Store } from "../ledger/store.ts";
import type { RunSummary, Status } from "../ledger/summary.ts";
import { isError } from "../platform/errors.ts";
import { budgetLogs, removeLog } from "./budget_logs.ts";
import { sizeOf, sweep } from "./sweep.ts";
import { hasUnmergedWork, removeMerged, worktreesOf } from "./worktrees.ts";

export interface PruneOptions {
  /** Only runs whose last entry is from before this time. */
  readonly before: Date;
  /** Spares each loop's newest finished runs. Default: none. */
  readonly keep?: number;
  readonly loop?: string;
  /** Without it, nothing is changed. */
  readonly deletes?: boolean;
}

export interface PrunedRun {
  readonly runId: string;
  readonly status: Status;
  readonly endedAt: string;
  /** The size of its folder on this machine. */
  readonly bytes: number;
  /** Its merged worktrees, which go with it. */
  readonly worktrees: readonly string[];
}

export interface Pruning {
  readonly deleted: boolean;
  readonly runs: readonly PrunedRun[];
  /** Old runs that stay. */
  readonly kept: readonly { runId: string; why: string }[];
  /** What the sweep freed; `null` in a listing. */
  readonly snapshotBytes: number | null;
  readonly baseBytes: number | null;
  readonly notes: readonly string[];
}

export async function prune(store: Store, options: PruneOptions): Promise<Pruning> {
  const all = await store.summaries();
  const old = oldAmong(all, options);
  const whys = new Map<string, string>();
  for (const run of old) {
    const why = await reasonToKeep(store, run);
    if (why) whys.set(run.runId, why);
  }
  const going = new Set(old.map(({ runId }) => runId)).difference(whys);
  for (const [runId, why] of await drawnOn(store, all, going)) whys.set(runId, why);

  const runs: PrunedRun[] = [];
  const logs = await budgetLogs(store);
  // Newest first, so that a run never outlives the budget that it drew on.
  for (const run of old.filter(({ runId }) => !whys.has(runId)).reverse()) {
    const { runId, status } = run;
    const [worktrees, { dir }] = [await worktreesOf(store, runId), await store.locate(runId)];
    const [endedAt, bytes] = [new Date(endOf(run)).toISOString(), sizeOf(dir)];
    if (options.deletes) {
      if (!await remove(store, runId)) {
        whys.set(runId, "a driver holds it");
        continue;
      }
      for (const worktree of worktrees) await removeMerged(worktree);
      for (const name of logs.get(runId) ?? []) await removeLog(store, name);
    }
    runs.push({ runId, status, endedAt, bytes, worktrees: worktrees.map(({ top }) => top) });
  }
  const kept = Array.from(whys, ([runId, why]) => ({ runId, why }));
  const freed = options.deletes
    ? await sweep(store)
    : { snapshotBytes: null, baseBytes: null, notes: [] };
  return { deleted: options.deletes ?? false, runs: runs.reverse(), kept, ...freed };
}

function endOf({ startedAt, wallMs }: RunSummary): number {
  return Date.parse(startedAt) + wallMs;
}

/** A run that a cap or a deadline stopped can go on. */
function isFinished({ status, reason }: RunSummary): boolean {
  return status === "done" || (status === "stopped" && (reason ?? "cancelled") === "cancelled");
}

function oldAmong(
  all: readonly RunSummary[],
  { before, keep = 0, loop }: PruneOptions,
): RunSummary[] {
  const spared = Map.groupBy(all.filter(isFinished), ({ loopId }) => loopId).values()
    .flatMap((runs) => runs.slice(Math.max(0, runs.length - keep)));
  return [...new Set(all).difference(new Set(spared))].filter((run) =>
    endOf(run) <= before.getTime() && (loop === undefined || run.loopId === loop)
  );
}

async function reasonToKeep(store: Store, run: RunSummary): Promise<string | undefined> {
  if (run.damagedLine !== undefined) return "its journal is damaged";
  if (!isFinished(run)) return "it is unfinished";
  if ((await store.driverOf(run.runId))?.alive) return "a driver holds it";
  for (const worktree of await worktreesOf(store, run.runId)) {
    if (await hasUnmergedWork(worktree)) return `${worktree.top} holds unmerged work`;
  }
}

/** Those of `going` whose budget something that stays draws on, at whatever remove. */
async function drawnOn(
  store: Store,
  all: readonly RunSummary[],
  going: ReadonlySet<string>,
): Promise<Map<string, string>> {
  const whys = new Map<string, string>();
  const budgets = await budgetLogs(store);
  if (going.isDisjointFrom(budgets)) return whys;
  const parents = new Map<string, string | undefined>();
  for (const id of budgets.keys()) {
    const ledger = await BudgetLedger.probe(store, id).catch(() => undefined);
    parents.set(id, ledger?.state.parent?.id);
  }
  // A run that has not been driven yet has no budget of its own to say so.
  for (const { runId } of all.filter((run) => !isFinished(run) && !parents.get(run.runId))) {
    parents.set(runId, (await readMeta(store, runId).catch(() => undefined))?.settings?.budget?.id);
  }
  const staying = [...parents.keys().filter((id) => !going.has(id))];
  for (const id of staying) {
    const parent = parents.get(id);
    if (parent === undefined || !going.has(parent) || whys.has(parent)) continue;
    whys.set(parent, `${id} draws on its budget`);
    staying.push(parent);
  }
  return whys;
}

/** Answers false if a driver has taken the run since it was chosen. */
async function remove(store: Store, runId: string): Promise<boolean> {
  try {
    await store.remove(runId);
    return true;
  } catch (error) {
    if (isError(error, "lease_held")) return false;
    throw error;
  }
}
