/** Checks a store's runs, their snapshots, its budgets and its other logs. It changes nothing. */

import { BudgetLedger } from "../budget/ledger.ts";
import { Documents } from "../effects/documents.ts";
import { snapshotDamage } from "../effects/store_upkeep.ts";
import { isDatabase } from "../ledger/location.ts";
import { snapshotStore } from "../ledger/root.ts";
import type { Store } from "../ledger/store.ts";
import { isError, messageOf } from "../platform/errors.ts";
import { plural } from "../platform/text.ts";
import { budgetLogs } from "./budget_logs.ts";
import { type Finding, findingOf } from "./finding.ts";
import { type RunCheck, verifyRun } from "./verify_run.ts";

export interface Verification {
  readonly ok: boolean;
  readonly checked: Record<"runs" | "evidenceFiles" | "snapshots" | "budgets", number>;
  readonly damage: readonly Finding[];
  /** What is odd, and stops nothing. */
  readonly notes: readonly Finding[];
}

/** What one journal names in its root's snapshot store. */
interface Named extends Pick<RunCheck, "snapshots" | "repo"> {
  readonly runId: string;
  readonly file: string;
}

/** With `runId`, only that run and its own budget. */
export async function verifyStore(store: Store, runId?: string): Promise<Verification> {
  const [damage, notes]: [Finding[], Finding[]] = [[], []];
  const checked = { runs: 0, evidenceFiles: 0, snapshots: 0, budgets: 0 };
  const byRoot = new Map<string, Named[]>();
  // A run that is pruned meanwhile is not damaged.
  const isThere = async (id: string): Promise<boolean> => (await store.runIds(id)).includes(id);

  for (const id of runId ? [runId] : (await store.runIds("")).sort()) {
    const { journal: file, root } = await store.locate(id);
    checked.runs++;
    try {
      const run = await verifyRun(store, id);
      if (run.damage.length > 0 && await isThere(id)) damage.push(...run.damage);
      notes.push(...run.notes);
      checked.evidenceFiles += run.evidenceFiles;
      byRoot.getOrInsert(root, []).push({
        runId: id,
        file,
        snapshots: run.snapshots,
        repo: run.repo,
      });
    } catch (error) {
      if (error instanceof Deno.errors.NotCapable) throw error;
      if (await isThere(id)) damage.push({ file, line: null, message: messageOf(error) });
    }
  }

  for (const [root, runs] of byRoot) {
    const names = new Set(runs.flatMap(({ snapshots }) => [...snapshots.keys()]));
    // A database's runs leave their snapshots on whichever machine drove them.
    const here = isDatabase(store.location)
      ? names.intersection(new Set(new Documents(snapshotStore(root)).names()))
      : names;
    const causes = await snapshotDamage(root, here);
    checked.snapshots += here.size;
    for (const { runId, file, snapshots, repo } of runs) {
      const [first, ...more] = snapshots.entries().filter(([name]) => causes.has(name));
      if (first && await isThere(runId)) {
        const others = more.length > 0 ? ` (and ${more.length} more)` : "";
        damage.push({ file, line: first[1], message: causes.get(first[0]) + others });
      }
      const away = [...snapshots].filter(([name]) => !here.has(name));
      if (away.length === 0) continue;
      const home = repo
        ? `The run keeps its snapshots in ${repo}.`
        : "Verify where the run was driven.";
      const message = `did not check ${
        plural(away.length, "snapshot")
      } that this machine does not have. ${home}`;
      notes.push({ file, line: away[0]![1], message });
    }
  }

  for (const id of (await budgetLogs(store)).keys()) {
    if (runId && id !== runId) continue;
    checked.budgets++;
    // A stray file among the budgets has no id, so nothing ever reads it.
    const ledger = await BudgetLedger.probe(store, id).catch((error) => {
      if (!isError(error, "usage_error")) throw error;
    });
    if (!ledger?.damage) continue;
    const { message } = ledger.damage;
    const finding = findingOf(/^.*?(?=:\d+: )/s.exec(message)![0], message);
    if (!ledger.exists) damage.push(finding);
    else notes.push({ ...finding, message: `${finding.message} Rebuilt in ${ledger.location}.` });
  }

  for (const name of runId ? [] : await store.allLogNames()) {
    if (name.startsWith("budgets/")) continue;
    const log = store.log(name, () => {});
    await log.refresh().catch((error) => damage.push(findingOf(log.location, messageOf(error))));
  }
  return { ok: damage.length === 0, checked, damage, notes };
}
