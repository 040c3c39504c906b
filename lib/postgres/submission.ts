/** A run for workers, stored whole by one commit. It needs no lease, as none can see it before. */

import type { Entry } from "../ledger/entries.ts";
import { IdTaken } from "../ledger/run_id.ts";
import { Skimmer } from "../ledger/skim.ts";
import type { Claim, RunLocation } from "../ledger/store.ts";
import { toLines } from "../platform/log.ts";
import { Batches } from "./batches.ts";
import type { Database, Query } from "./database.ts";
import { partsAt } from "./evidence.ts";
import { visitRow } from "./journal_rows.ts";

export interface NewRun {
  readonly id: string;
  /** With `null`, each driver keeps the snapshots in its own root. */
  readonly root: string | null;
  /** Tells this submission, when its statement is sent again, from another that drew its id. */
  readonly token: string;
  readonly lines: number;
  readonly text: string;
  readonly summary: string;
  readonly loopId: string;
  readonly started: string;
  readonly pinned: Readonly<Record<string, string>>;
}

const SUBMIT = {
  name: "submit",
  text: `
    WITH given AS (
      SELECT * FROM json_to_recordset($1) AS (
        place integer, id text, root text, token uuid, lines integer, text text, summary text,
        "loopId" text, started text, pinned json)
    ), made AS (
      INSERT INTO vernier.runs
        (id, root, submission, lines, summary, loop_id, started_at, submitted, due_at)
      SELECT id, root, token, lines, summary, "loopId", started, true, clock_timestamp() FROM given
      ON CONFLICT DO NOTHING RETURNING submission
    ), ours AS (SELECT * FROM given WHERE token IN (TABLE made)),
    journal AS (INSERT INTO vernier.journal SELECT id, lines, text FROM ours),
    evidence AS (
      INSERT INTO vernier.evidence
      SELECT id, key, 0, false, true, convert_to(value, 'UTF8') FROM ours, json_each_text(pinned)
    )
    SELECT ARRAY(SELECT place FROM given WHERE token NOT IN (TABLE made)) AS refused`,
};
const ADD_PART = "INSERT INTO vernier.evidence VALUES ($1, $2, $3, $4, false, $5)";
const IS_OURS = "SELECT FROM vernier.runs WHERE id = $1 AND submission = $2";

export function submitter(query: Query): Batches<NewRun> {
  return new Batches(query, SUBMIT);
}

/** It collects a new run's files, and its one append stores them with the first entries. */
export class Submission implements Claim {
  readonly journal: string;
  readonly dir: string;
  readonly root: string;
  readonly lost: AbortSignal = new AbortController().signal;
  readonly notes: readonly string[] = [];
  readonly #run: Pick<NewRun, "id" | "root">;
  readonly #database: Database;
  readonly #submitter: Batches<NewRun>;
  readonly #pinned: Record<string, string> = {};
  readonly #kept = new Set<string>();

  constructor(
    run: Pick<NewRun, "id" | "root">,
    location: RunLocation,
    database: Database,
    submitter: Batches<NewRun>,
  ) {
    ({ journal: this.journal, dir: this.dir, root: this.root } = location);
    [this.#run, this.#database, this.#submitter] = [run, database, submitter];
  }

  pin(path: string, text: string): Promise<void> {
    this.#pinned[path] = text;
    return Promise.resolve();
  }

  keep(paths: readonly string[]): Promise<void> {
    for (const path of paths) this.#kept.add(path);
    return Promise.resolve();
  }

  async append(entries: readonly Entry[]): Promise<void> {
    const [text, lines, skimmer] = [toLines(entries), entries.length, new Skimmer("summary")];
    visitRow(text, lines, 0, skimmer.visit);
    const summary = skimmer.finish(this.#run.id)!;
    const run: NewRun = {
      ...this.#run,
      token: crypto.randomUUID(),
      lines,
      text,
      summary: JSON.stringify(summary),
      loopId: summary.loopId,
      started: summary.startedAt,
      pinned: this.#pinned,
    };
    if (await (this.#kept.size === 0 ? this.#submitter.send(run) : this.#sendWithFiles(run))) {
      return;
    }
    if ((await this.#database.query(IS_OURS, [run.id, run.token])).length === 0) {
      throw new IdTaken(run.id);
    }
  }

  async confirm(): Promise<void> {}

  audit(): Promise<string[]> {
    return Promise.resolve([]);
  }

  async beatFromWorker(): Promise<void> {}

  async [Symbol.asyncDispose](): Promise<void> {}

  #sendWithFiles(run: NewRun): Promise<boolean> {
    return this.#database.transaction(async (query) => {
      if (!await submitter(query).send(run)) return false;
      for (const { path, part, executable, data } of partsAt(this.dir, this.#kept)) {
        await query(ADD_PART, [run.id, path, part, executable, data]);
      }
      return true;
    });
  }
}
