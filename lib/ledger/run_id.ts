/** Run ids: how they are made, and how a person may shorten them. */

import { unknownName, usageError, VernierError } from "../platform/errors.ts";
import { randomHex } from "../platform/hash.ts";
import type { Store } from "./store.ts";

/** Of a few thousand runs in one second, two are likely to draw the same id. Nothing was stored. */
export class IdTaken extends VernierError {
  constructor(runId: string) {
    super("lease_held", `there is a run ${runId} already.`);
  }
}

export function newRunId(loopId: string): string {
  const time = new Date().toISOString().replace(/\D/g, "").slice(0, 14);
  return `${loopId}-${time}-${randomHex(6)}`;
}

/** Takes a whole id, a unique prefix of one, or `latest`. */
export async function findRun(store: Store, name: string): Promise<string> {
  if (/^\.{0,2}$|[/\\\0]/.test(name)) throw usageError(`"${name}" is not a run id.`);
  const matches = name === "latest"
    ? (await store.standings({ last: 1 })).map(({ runId }) => runId)
    : await store.runIds(name);
  if (matches.includes(name)) return name;
  if (matches.length === 1) return matches[0]!;
  if (matches.length > 1) {
    const some = matches.sort().slice(-10).join(", ");
    throw usageError(`"${name}" begins ${matches.length} run ids, among them: ${some}.`);
  }
  const known = (await store.runIds("")).sort().reverse();
  throw usageError(
    known.length > 0 ? unknownName("run", name, known) : `there are no runs in ${store.location}.`,
  );
}
