/** What commands ask of the store that they are given. */

import { isDatabase } from "../../lib/ledger/location.ts";
import type { Store } from "../../lib/ledger/store.ts";
import { usageError } from "../../lib/platform/errors.ts";
import { ifPresent } from "../../lib/platform/fs.ts";
import type { PostgresStore } from "../../lib/postgres/postgres_store.ts";

export function requireDatabase(command: string, store: Store): PostgresStore {
  if (isDatabase(store.location)) return store as PostgresStore;
  throw usageError(
    `vernier ${command} needs a Postgres store. Set VERNIER_STORE, or --store, to a postgres:// URL.`,
  );
}

/** A mistyped path must not pass for an empty ledger. */
export function requirePresent({ location }: Store): void {
  if (isDatabase(location) || ifPresent(() => Deno.statSync(location))?.isDirectory) return;
  throw usageError(`there is no ledger root at ${location}.`);
}
