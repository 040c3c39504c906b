/** What a driver sends under its lease: heartbeats, appends and the release. */

import { Batches } from "./batches.ts";
import type { Query } from "./database.ts";

/** With only `id` and `token` it is a heartbeat. */
export interface Write {
  readonly id: string;
  readonly token: string;
  /** How many lines the journal has, with those of `text`. */
  readonly lines?: number;
  readonly text?: string;
  readonly loopId?: string;
  readonly started?: string;
  readonly release?: true;
  readonly summary?: string;
  readonly dueInMs?: number;
  readonly setbacks?: number;
}

/** It accepts a write, which is then on the server's disk, only if the lease is still held. */
export type Writer = Batches<Write>;

export function writerOf(query: Query): Writer {
  return new Batches(query, { name: "write", text: "SELECT vernier.write($1) AS refused" });
}
