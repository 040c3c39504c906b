/** The logs that hold a store's budgets. */

import { isDatabase } from "../ledger/location.ts";
import { FileLog, type LogVisitor } from "../ledger/shared_log.ts";
import type { Store } from "../ledger/store.ts";
import { isError } from "../platform/errors.ts";
import { removeIfPresent } from "../platform/fs.ts";
import type { PostgresStore } from "../postgres/postgres_store.ts";

/** By a budget's id, the names of its logs. One that was rebuilt has `ID~2` besides `ID`. */
export async function budgetLogs(store: Store): Promise<Map<string, string[]>> {
  const names = (await store.logNames("budgets")).sort().map((name) => `budgets/${name}`);
  return Map.groupBy(names, (name) => name.slice("budgets/".length).replace(/~\d+$/, ""));
}

/** Visits a log, and the file that `budget start --ledger` made it point to, up to any damage. */
export async function readBudgetLog(store: Store, name: string, visit: LogVisitor): Promise<void> {
  let file: unknown;
  try {
    await store.log(name, (entry) => {
      file ??= entry.keptAt;
      visit(entry);
    }).refresh();
    if (typeof file === "string") await new FileLog(file, visit).refresh();
  } catch (error) {
    if (!isError(error, "ledger_damaged")) throw error;
  }
}

export async function removeLog(store: Store, name: string): Promise<void> {
  if (isDatabase(store.location)) await (store as PostgresStore).removeLog(name);
  else removeIfPresent(store.log(name, () => {}).location);
}
