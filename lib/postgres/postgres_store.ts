/** The store that many machines share. Only snapshots and working copies of evidence are local. */

import { type Driver, leaseHeld, leaseTtlMs } from "../lease/lease.ts";
import { saveEvidence } from "../ledger/evidence.ts";
import { defaultRoot, noteDatabase, prepareRoot } from "../ledger/root.ts";
import { IdTaken } from "../ledger/run_id.ts";
import type { LogVisitor, SharedLog } from "../ledger/shared_log.ts";
import { Skimmer } from "../ledger/skim.ts";
import type { EvidenceFile, RunFilter, RunLocation, Store } from "../ledger/store.ts";
import type { RunStanding, RunSummary } from "../ledger/summary.ts";
import { readEnvironment } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { exists, makeFolder, removeIfPresent } from "../platform/fs.ts";
import { LOG_START, type LogEnd, type LogPosition } from "../platform/log.ts";
import { Address } from "./address.ts";
import type { Batches } from "./batches.ts";
import { Database, type Query } from "./database.ts";
import { StoredEvidence } from "./evidence.ts";
import { type LineVisitor, readRows, visitRow } from "./journal_rows.ts";
import { type Grant, PostgresClaim } from "./postgres_claim.ts";
import { PostgresLog } from "./postgres_log.ts";
import { migrate } from "./schema.ts";
import { type NewRun, Submission, submitter } from "./submission.ts";
import { type Writer, writerOf } from "./writer.ts";

const CLAIM = { name: "claim", text: "SELECT vernier.claim($1, $2, $3, $4, $5, $6) AS grant" };
const CREATE = {
  name: "create",
  text: `
    INSERT INTO vernier.runs (id, holder, pid, host, ttl, heartbeat_at, root)
    VALUES ($1, $2, $3, $4, $5 * interval '1 ms', now(), $6)
    ON CONFLICT DO NOTHING RETURNING id`,
};
const IS_TAKEN = `
  SELECT FROM vernier.runs
  WHERE id = $1 AND (lines > 0 OR (vernier.is_held(runs) AND holder <> $2))`;
const NEW_RUN = {
  taken: true,
  lines: 0,
  submitted: false,
  setbacks: 0,
  driver: null,
  journal: null,
  pinned: null,
  hasSkills: false,
};
/** It sorts after whatever else can follow a prefix. */
const LAST_CHARACTER = "\u{10ffff}";

export class PostgresStore implements Store {
  readonly location: string;
  readonly privateVariables: readonly string[];
  readonly database: Database;
  readonly #writer: Writer;
  readonly #submitter: Batches<NewRun>;
  readonly #ttlMs = leaseTtlMs();
  readonly #ownRoot = defaultRoot();
  /** The real path of each root that has been made ready. */
  readonly #roots = new Map<string, string>();
  readonly #held = new Map<string, PostgresClaim>();

  private constructor(database: Database) {
    this.database = database;
    this.location = database.address.location;
    this.privateVariables = database.address.privateVariables(readEnvironment());
    this.#writer = writerOf(database.query);
    this.#submitter = submitter(database.query);
  }

  static async open(url: string): Promise<PostgresStore> {
    await using cleanup = new AsyncDisposableStack();
    const store = new PostgresStore(cleanup.use(new Database(new Address(url))));
    await migrate(store.database);
    cleanup.move();
    return store;
  }

  localFolders(): string[] {
    const own = isHere(this.#ownRoot) ? Deno.realPathSync(this.#ownRoot) : this.#ownRoot;
    return [...new Set([own, ...this.#roots.values()])];
  }

  async runIds(prefix: string): Promise<string[]> {
    const rows = await this.database.query<{ id: string }>(
      "SELECT id FROM vernier.runs WHERE id >= $1 AND id < $2 AND lines > 0",
      [prefix, prefix + LAST_CHARACTER],
    );
    return rows.map(({ id }) => id);
  }

  standings(filter?: RunFilter): Promise<RunStanding[]> {
    return this.summaries(filter);
  }

  async summaries({ loop, last }: RunFilter = {}): Promise<RunSummary[]> {
    const rows = await this.database.query<{ id: string; summary: string | null }>(
      `SELECT id, summary FROM vernier.runs
      WHERE started_at IS NOT NULL AND ($1::text IS NULL OR loop_id = $1)
      ORDER BY started_at DESC, id DESC LIMIT $2`,
      [loop, Number.isFinite(last) ? last : null],
    );
    const summaries: RunSummary[] = [];
    for (const { id, summary } of rows.reverse()) {
      const found = summary === null ? await this.#skim(id) : JSON.parse(summary);
      if (found) summaries.push(found);
    }
    return summaries;
  }

  async locate(runId: string): Promise<RunLocation> {
    const held = this.#held.get(runId);
    if (held) return { root: held.root, dir: held.dir, journal: held.journal };
    const [run] = await this.database.query<Pick<Grant, "root">>(
      "SELECT root FROM vernier.runs WHERE id = $1",
      [runId],
    );
    return this.#locationOf(runId, run?.root);
  }

  async readLines(
    runId: string,
    visit: LineVisitor,
    from: LogPosition = LOG_START,
  ): Promise<LogEnd> {
    const held = this.#held.get(runId);
    return held?.knownJournal
      ? visitRow(held.knownJournal, held.grant.lines, from.line, visit)
      : await readRows(this.database, runId, from.line, visit);
  }

  evidenceFiles(runId: string): Promise<EvidenceFile[]> {
    return new StoredEvidence(this.database, runId).list();
  }

  async readEvidence(runId: string, path: string): Promise<ReadableStream<Uint8Array> | undefined> {
    const pinned = this.#held.get(runId)?.grant.pinned?.[path];
    if (typeof pinned === "string") return new Response(pinned).body!;
    return await new StoredEvidence(this.database, runId).read(path);
  }

  async driverOf(runId: string): Promise<Driver | undefined> {
    const [row] = await this.database.query<Omit<Driver, "heartbeatAt"> & { heartbeatAt: Date }>(
      `SELECT pid, host, heartbeat_at AS "heartbeatAt", vernier.is_held(runs) AS alive
      FROM vernier.runs WHERE id = $1 AND holder IS NOT NULL`,
      [runId],
    );
    return row && { ...row, heartbeatAt: row.heartbeatAt.toISOString() };
  }

  async isDue(runId: string): Promise<boolean> {
    const sql = "SELECT FROM vernier.runs WHERE id = $1 AND due_at IS NOT NULL";
    return (await this.database.query(sql, [runId])).length > 0;
  }

  async create(runId: string, root: string = this.#ownRoot): Promise<PostgresClaim> {
    this.#prepare(root);
    const token = crypto.randomUUID();
    const made = await this.database.query(CREATE, [runId, ...this.#lease(token), root]);
    if (made.length > 0) return await this.hold({ ...NEW_RUN, id: runId, root }, token, false);
    // A row with no entries is from this very statement, sent twice, or from a copy that crashed.
    if ((await this.database.query(IS_TAKEN, [runId, token])).length > 0) throw new IdTaken(runId);
    return await this.claim(runId, token);
  }

  /** As `create`, for a run that workers will drive. With no `root`, each uses its own. */
  submission(id: string, root: string | null): Submission {
    // Skills are copied into the root before they are stored.
    this.#prepare(root ?? this.#ownRoot);
    return new Submission({ id, root }, this.#locationOf(id, root), this.database, this.#submitter);
  }

  async claim(runId: string, token: string = crypto.randomUUID()): Promise<PostgresClaim> {
    const [grant] = await this.requestLeases(this.database.query, [runId], token, false);
    if (!grant) throw usageError(`there is no run ${runId} in ${this.location}.`);
    if (!grant.taken) throw leaseHeld(grant.driver ?? undefined);
    return await this.hold(grant, token, grant.submitted);
  }

  /** The first half of a claim, which the queue makes in the transaction that ends their jobs. */
  async requestLeases(query: Query, ids: string[], token: string, jobs: boolean): Promise<Grant[]> {
    const rows = await query<{ grant: Grant }>(CLAIM, [ids, ...this.#lease(token), jobs]);
    return rows.map(({ grant }) => grant);
  }

  /** The second half: keeps the lease alive, and readies this machine for the run. */
  async hold(grant: Grant, token: string, forWorkers: boolean): Promise<PostgresClaim> {
    const location = this.#locationOf(grant.id, grant.root);
    const claim: PostgresClaim = new PostgresClaim(grant, {
      database: this.database,
      writer: this.#writer,
      ttlMs: this.#ttlMs,
      location,
      token,
      forWorkers,
      onRelease: () => this.#held.get(grant.id) === claim && this.#held.delete(grant.id),
    });
    this.#held.set(grant.id, claim);
    try {
      if (grant.lines > 0) await this.readLines(grant.id, claim.skimmer.visit);
    } catch (error) {
      // A summary of half a journal must not be stored, so this lease is left to run out.
      await claim.abandon(error);
      throw error;
    }
    try {
      await this.#furnish(claim);
    } catch (error) {
      await claim.release({ dueInMs: this.#ttlMs });
      throw error;
    }
    return claim;
  }

  async remove(runId: string): Promise<void> {
    const token = crypto.randomUUID();
    await using claim = await this.claim(runId, token);
    await this.database.query(
      `WITH run AS (DELETE FROM vernier.runs WHERE id = $1 AND holder = $2 RETURNING id),
      journal AS (DELETE FROM vernier.journal WHERE run_id = (SELECT id FROM run))
      DELETE FROM vernier.evidence WHERE run_id = (SELECT id FROM run)`,
      [runId, token],
    );
    removeIfPresent(claim.dir);
  }

  log(name: string, visit: LogVisitor): SharedLog {
    return new PostgresLog(this.database, name, visit);
  }

  async removeLog(name: string): Promise<void> {
    await this.database.query("DELETE FROM vernier.logs WHERE name = $1", [name]);
  }

  async logNames(folder: string): Promise<string[]> {
    const names = (await this.#logsFrom(`${folder}/`)).map((name) => name.slice(folder.length + 1));
    return names.filter((name) => !name.includes("/"));
  }

  allLogNames(): Promise<string[]> {
    return this.#logsFrom("");
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.database[Symbol.asyncDispose]();
  }

  /** Makes the run's folder on this machine, with the skills that its steps are given. */
  async #furnish({ root, dir, grant: { id, hasSkills } }: PostgresClaim): Promise<void> {
    this.#prepare(root);
    makeFolder(dir);
    for (const file of hasSkills ? await this.evidenceFiles(id) : []) {
      if (file.path.startsWith("skills-snapshot/")) await saveEvidence(this, id, file, dir);
    }
  }

  async #logsFrom(prefix: string): Promise<string[]> {
    const rows = await this.database.query<{ name: string }>(
      "SELECT name FROM vernier.logs WHERE name >= $1 AND name < $2 AND batch = 1",
      [prefix, prefix + LAST_CHARACTER],
    );
    return rows.map(({ name }) => name);
  }

  async #skim(runId: string): Promise<RunSummary | undefined> {
    const skimmer = new Skimmer("summary");
    await this.readLines(runId, skimmer.visit);
    return skimmer.finish(runId);
  }

  #lease(token: string): unknown[] {
    return [token, Deno.pid, Deno.hostname(), this.#ttlMs];
  }

  #locationOf(runId: string, named: string | null | undefined): RunLocation {
    const root = named && (this.#roots.has(named) || isHere(named)) ? named : this.#ownRoot;
    return { root, dir: `${root}/evidence/${runId}`, journal: `${this.location}/runs/${runId}` };
  }

  #prepare(root: string): void {
    if (this.#roots.has(root) && isHere(root)) return;
    prepareRoot(root);
    noteDatabase(root, this.location);
    this.#roots.set(root, Deno.realPathSync(root));
  }
}

/** Another machine's path can be missing here, or be someone else's. */
function isHere(root: string): boolean {
  try {
    return exists(`${root}/.git/HEAD`);
  } catch {
    return false;
  }
}
