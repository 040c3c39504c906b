/** Finds the budget that `--run` or `--record` names. */

import type { Store } from "../../ledger/store.ts";
import { usageError } from "../../platform/errors.ts";
import { BudgetLedger, invalidLedger } from "../ledger.ts";
import type { Block } from "../record.ts";

export interface Locator {
  readonly run?: string;
  readonly record?: string;
}

export async function findBudget(store: Store, locator: Locator): Promise<BudgetLedger> {
  const root = await rootIdOf(locator);
  if (locator.run === undefined && !(await BudgetLedger.read(store, root)).exists) {
    throw invalidLedger(root, `${locator.record} names a budget that is not in ${store.location}.`);
  }
  let ledger = await BudgetLedger.open(store, root);
  // While a child runs, the record is the child's.
  while (locator.run === undefined) {
    const { awaiting, handoffs } = ledger.state;
    const id = awaiting && handoffs.get(awaiting)!.child;
    const child = id ? await BudgetLedger.open(store, id) : undefined;
    if (!child || child.state.closed || child.state.stop) break;
    ledger = child;
  }
  return ledger;
}

export async function rootIdOf({ run, record }: Locator): Promise<string> {
  if (run !== undefined) return run;
  if (record === undefined) throw usageError("name the budget, with --run ID or --record FILE.");
  const root = await rootBlockOf(record);
  if (root) return root.run;
  throw usageError(`${record} holds no budget. Run vernier budget start --record with it first.`);
}

/** A record can outlast a budget, so it is the latest that counts. */
export async function rootBlockOf(record: string): Promise<Block | undefined> {
  const { blocksIn, readRecord } = await import("../record.ts");
  const block = blocksIn(readRecord(record) ?? "").findLast(({ isRoot }) => isRoot);
  if (block?.run !== "") return block;
  throw usageError(`${record} has a vernier-budget block with no run= line. Restore or delete it.`);
}
