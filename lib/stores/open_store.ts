/** Chooses the store, and loads the database's driver only for a database. */

import { usageError } from "../platform/errors.ts";
import { resolve } from "../platform/path.ts";
import { FileStore } from "../ledger/file_store.ts";
import { isDatabase } from "../ledger/location.ts";
import { defaultRoot } from "../ledger/root.ts";
import type { Store } from "../ledger/store.ts";

/** Opens a `postgres://` URL or a ledger root; by default `$VERNIER_HOME`, else `./.vernier`. */
export async function openStore(location: string = defaultRoot()): Promise<Store> {
  if (isDatabase(location)) {
    return await (await import("../postgres/postgres_store.ts")).PostgresStore.open(location);
  }
  // Taken for a path, a mistyped URL would become a folder with a password in its name.
  if (/:\/\/|^\W*postgres(ql)?:|(^|\W)password=/i.test(location)) {
    throw usageError("a store is a folder, or a URL that starts with postgres://.");
  }
  return new FileStore(resolve(location));
}
