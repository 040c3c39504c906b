/** A run's files in the database, in parts, so that one of any size takes little memory. */

import type { EvidenceFile } from "../ledger/store.ts";
import { leaseLost } from "../lease/lease.ts";
import { chunksOf, ifPresent, namesIn } from "../platform/fs.ts";
import { join } from "../platform/path.ts";
import type { Database } from "./database.ts";

const PUT = {
  name: "put evidence",
  text: `
    WITH held AS (SELECT id FROM vernier.runs WHERE id = $1 AND holder = $2 FOR SHARE),
    cut AS (
      DELETE FROM vernier.evidence
      WHERE run_id = $1 AND path = $3 AND part > $4 AND EXISTS (SELECT FROM held)
    )
    INSERT INTO vernier.evidence SELECT id, $3, $4, $5, $6, $7 FROM held
    ON CONFLICT (run_id, path, part) DO UPDATE SET executable = $5, pinned = $6, data = $7
    RETURNING part`,
};

interface Part extends EvidenceFile {
  readonly part: number;
  readonly pinned: boolean;
  readonly data: Uint8Array;
}

export class StoredEvidence {
  readonly #database: Database;
  readonly #runId: string;

  constructor(database: Database, runId: string) {
    this.#database = database;
    this.#runId = runId;
  }

  list(): Promise<EvidenceFile[]> {
    return this.#database.query(
      "SELECT path, executable FROM vernier.evidence WHERE run_id = $1 AND part = 0 ORDER BY path",
      [this.#runId],
    );
  }

  async read(path: string): Promise<ReadableStream<Uint8Array> | undefined> {
    const partAt = async (part: number): Promise<Uint8Array | undefined> =>
      (await this.#database.query<{ data: Uint8Array }>(
        "SELECT data FROM vernier.evidence WHERE run_id = $1 AND path = $2 AND part = $3",
        [this.#runId, path, part],
      ))[0]?.data;
    let data = await partAt(0);
    return data && ReadableStream.from(async function* () {
      for (let next = 1; data; data = await partAt(next++)) yield data;
    }());
  }

  /** A pinned file comes with the lease from then on. */
  pin(token: string, path: string, text: string): Promise<void> {
    const data = new TextEncoder().encode(text);
    return this.#put(token, { path, part: 0, executable: false, pinned: true, data });
  }

  async upload(token: string, dir: string, paths: readonly string[]): Promise<void> {
    for (const part of partsAt(dir, paths)) await this.#put(token, part);
  }

  async #put(token: string, { path, part, executable, pinned, data }: Part): Promise<void> {
    const values = [this.#runId, token, path, part, executable, pinned, data];
    if ((await this.#database.query(PUT, values)).length === 0) throw leaseLost();
  }
}

/** Reads files and folders. A link is left out, as a step may have aimed it at anything. */
export function* partsAt(dir: string, paths: Iterable<string>): Generator<Part> {
  for (const path of paths) {
    const info = ifPresent(() => Deno.lstatSync(join(dir, path)));
    if (info?.isDirectory) {
      yield* partsAt(dir, namesIn(join(dir, path)).map((name) => join(path, name)));
    }
    if (!info?.isFile) continue;
    using file = Deno.openSync(join(dir, path));
    const about = { path, executable: Boolean(info.mode! & 0o100), pinned: false };
    let part = 0;
    for (const data of info.size > 0 ? chunksOf(file) : [new Uint8Array()]) {
      yield { ...about, part: part++, data };
    }
  }
}
