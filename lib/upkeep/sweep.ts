/** Frees what this machine's ledger roots hold for no run: snapshots, and exported base commits. */

import { SnapshotLost } from "../effects/observer.ts";
import { sweepSnapshots } from "../effects/store_upkeep.ts";
import { isDatabase } from "../ledger/location.ts";
import { hasOtherDatabase, snapshotStore } from "../ledger/root.ts";
import type { Store } from "../ledger/store.ts";
import { exists, ifPresent, namesIn, removeIfPresent } from "../platform/fs.ts";
import { GitFailed } from "../platform/git.ts";
import { budgetLogs, readBudgetLog } from "./budget_logs.ts";

export interface Swept {
  /** What the snapshot stores shrank by. */
  readonly snapshotBytes: number;
  /** The size of the base commits that `--untrusted` had written out. */
  readonly baseBytes: number;
  readonly notes: readonly string[];
}

export async function sweep(store: Store): Promise<Swept> {
  const notes: string[] = [];
  const swept = { snapshotBytes: 0, baseBytes: 0, notes };
  for (const root of store.localFolders().filter((root) => exists(snapshotStore(root)))) {
    swept.baseBytes += freeBases(`${root}/bases`, notes);
    swept.snapshotBytes += await freeSnapshots(store, root, notes);
  }
  return swept;
}

/** A resume writes its base out again, so only a living driver needs one. Each shares this lock. */
function freeBases(bases: string, notes: string[]): number {
  using folder = ifPresent(() => Deno.openSync(bases));
  if (!folder) return 0;
  if (!folder.tryLockSync(true)) {
    notes.push(`The base commits in ${bases} stay, as an untrusted run is being driven.`);
    return 0;
  }
  const bytes = sizeOf(bases);
  for (const name of namesIn(bases)) {
    // Half a base must never be found under its commit's name.
    const doomed = `${bases}/${crypto.randomUUID()}.tmp`;
    Deno.renameSync(`${bases}/${name}`, doomed);
    removeIfPresent(doomed);
  }
  return bytes;
}

async function freeSnapshots(store: Store, root: string, notes: string[]): Promise<number> {
  const theirs = await othersRunsIn(store, root);
  if (theirs) {
    notes.push(`The snapshots in ${root} stay, as another store has runs in ${theirs}.`);
    return 0;
  }
  const before = sizeOf(snapshotStore(root));
  try {
    await sweepSnapshots(root, () => hashesIn(store));
  } catch (error) {
    if (!(error instanceof SnapshotLost || error instanceof GitFailed)) throw error;
    notes.push(`The snapshots in ${root} stay: ${error.message} See vernier verify.`);
  }
  return Math.max(0, before - sizeOf(snapshotStore(root)));
}

/** The folder in which another store has runs, whose snapshots lie in this root too. */
async function othersRunsIn(store: Store, root: string): Promise<string | undefined> {
  const [runs, evidence] = [`${root}/runs`, `${root}/evidence`];
  if (!isDatabase(store.location)) return namesIn(evidence).length > 0 ? evidence : undefined;
  if (namesIn(runs).length > 0) return runs;
  // With one database, a folder that it does not know is of a run that another machine pruned.
  const strangers = new Set(namesIn(evidence)).difference(new Set(await store.runIds("")));
  return strangers.size > 0 && hasOtherDatabase(root, store.location) ? evidence : undefined;
}

/**
 * What journals name, and budgets, whose handoffs pin a snapshot. Lines are searched as text, so
 * that a damaged or newer journal keeps its snapshots too.
 */
async function hashesIn(store: Store): Promise<Set<string>> {
  const hashes = new Set<string>();
  const search = (text: string): void => {
    for (const [hash] of text.matchAll(/\b[0-9a-f]{64}\b/g)) hashes.add(hash);
  };
  for (const runId of await store.runIds("")) await store.readLines(runId, search);
  for (const name of [...(await budgetLogs(store)).values()].flat()) {
    await readBudgetLog(store, name, (entry) => search(JSON.stringify(entry)));
  }
  return hashes;
}

export function sizeOf(path: string): number {
  const info = ifPresent(() => Deno.lstatSync(path));
  if (!info?.isDirectory) return info?.size ?? 0;
  return namesIn(path).reduce((sum, name) => sum + sizeOf(`${path}/${name}`), 0);
}
