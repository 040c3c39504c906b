/** A driver's hold on a run in the database: its lease, and appends that the lease fences. */

import { type Driver, leaseLost } from "../lease/lease.ts";
import type { Entry } from "../ledger/entries.ts";
import { Skimmer } from "../ledger/skim.ts";
import type { Claim, RunLocation } from "../ledger/store.ts";
import type { RunSummary } from "../ledger/summary.ts";
import { makeFolder } from "../platform/fs.ts";
import { toLines } from "../platform/log.ts";
import { Countdown } from "../platform/time.ts";
import { workerUrl } from "../platform/worker.ts";
import { type Database, Unreachable } from "./database.ts";
import { StoredEvidence } from "./evidence.ts";
import { visitRow } from "./journal_rows.ts";
import type { Write, Writer } from "./writer.ts";

/** What `vernier.claim` says of a run. */
export interface Grant {
  readonly id: string;
  readonly taken: boolean;
  readonly lines: number;
  readonly root: string | null;
  readonly submitted: boolean;
  /** How many workers in a row could not drive it. */
  readonly setbacks: number;
  /** Who holds the lease; or, if it was taken, who never let go of it. */
  readonly driver: Omit<Driver, "alive"> | null;
  /** The whole of a short journal. */
  readonly journal: string | null;
  readonly pinned: Readonly<Record<string, string>> | null;
  readonly hasSkills: boolean;
}

export interface ClaimParts {
  readonly database: Database;
  readonly writer: Writer;
  readonly location: RunLocation;
  readonly token: string;
  readonly ttlMs: number;
  readonly forWorkers: boolean;
  onRelease(): void;
}

/** When a submitted run is next for a worker. With no `dueInMs` it waits for a person. */
export type Schedule = Pick<Write, "dueInMs" | "setbacks">;

export class PostgresClaim implements Claim {
  readonly journal: string;
  readonly dir: string;
  readonly root: string;
  readonly notes: string[] = [];
  readonly forWorkers: boolean;
  readonly grant: Grant;
  /** It must be shown the lines that the journal has already. */
  readonly skimmer: Skimmer<"summary"> = new Skimmer("summary");
  readonly #parts: ClaimParts;
  readonly #evidence: StoredEvidence;
  readonly #beat: Write;
  readonly #lost = new AbortController();
  readonly #timers = new DisposableStack();
  readonly #silence: Countdown;
  #lines: number;
  #worker?: Worker;

  constructor(grant: Grant, parts: ClaimParts) {
    const { database, location, token, ttlMs } = parts;
    ({ journal: this.journal, dir: this.dir, root: this.root } = location);
    [this.grant, this.#parts, this.#lines] = [grant, parts, grant.lines];
    this.forWorkers = parts.forWorkers;
    this.#evidence = new StoredEvidence(database, grant.id);
    this.#beat = { id: grant.id, token };
    if (grant.driver) {
      const { pid, host } = grant.driver;
      this.notes.push(`Took over from pid ${pid} on ${host}, which is gone or silent.`);
    }
    if (this.forWorkers) {
      this.notes.push("This run was submitted, so a worker drives it as soon as it can go on.");
    }
    // A driver that is cut off must end its step before another starts it again.
    const giveUp = (): void =>
      this.#lost.abort(
        new Unreachable(
          `${database.address.location} was out of reach for as long as a lease lasts.`,
        ),
      );
    this.#silence = this.#timers.use(new Countdown(ttlMs, giveUp));
    const timer = setInterval(() => this.confirm().catch(() => {}), this.#beatMs);
    this.#timers.defer(() => clearInterval(timer));
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** The journal as it came with the lease, while that is all of it. */
  get knownJournal(): string | null {
    return this.#lines === this.grant.lines && !this.lost.aborted ? this.grant.journal : null;
  }

  get summary(): RunSummary | undefined {
    return this.skimmer.finish(this.grant.id);
  }

  get #beatMs(): number {
    return Math.min(this.#parts.ttlMs / 4, 2000);
  }

  confirm(): Promise<void> {
    return this.#write(this.#beat);
  }

  async append(entries: readonly Entry[]): Promise<void> {
    if (entries.length === 0) return await this.confirm();
    const [text, lines] = [toLines(entries), this.#lines + entries.length];
    const meta = entries.find((entry) => entry.type === "meta");
    await this.#write({ ...this.#beat, lines, text, loopId: meta?.loopId, started: meta?.at })
      // Whether it was stored is unknown, so nothing may be added after it.
      .catch((error) => this.#fail(error));
    visitRow(text, lines, this.#lines, this.skimmer.visit);
    this.#lines = lines;
  }

  async pin(path: string, text: string): Promise<void> {
    if (this.grant.pinned?.[path] !== text) await this.#evidence.pin(this.#parts.token, path, text);
  }

  keep(paths: readonly string[]): Promise<void> {
    return this.#evidence.upload(this.#parts.token, this.dir, paths);
  }

  /** No step can reach the journal or a pinned file, but one can remove the local folder. */
  audit(): Promise<string[]> {
    makeFolder(this.dir);
    return Promise.resolve([]);
  }

  async beatFromWorker(): Promise<void> {
    if (this.#worker) return;
    const worker = new Worker(workerUrl("renewal_worker", import.meta.url), { type: "module" });
    this.#worker = this.#timers.adopt(worker, () => worker.terminate());
    const { url } = this.#parts.database.address;
    worker.postMessage({ url, beat: this.#beat, everyMs: this.#beatMs });
    await new Promise((resolve) => worker.onmessage = resolve);
  }

  /** By default a submitted run that can go on is due at once. */
  async release(schedule?: Schedule): Promise<void> {
    if (this.#timers.disposed) return;
    this.#timers.dispose();
    this.#parts.onRelease();
    // The lease of a driver that is cut off runs out by itself.
    if (this.lost.aborted) return;
    const { summary } = this;
    await this.#parts.writer.send({
      ...this.#beat,
      release: true,
      lines: this.#lines,
      summary: JSON.stringify(summary),
      setbacks: 0,
      ...summary?.status === "running" && (schedule ?? { dueInMs: 0 }),
    });
  }

  /** Stops renewing the lease, and writes nothing more. */
  abandon(reason: unknown): Promise<void> {
    this.#lost.abort(reason);
    return this.release();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }

  async #write(write: Write): Promise<void> {
    this.lost.throwIfAborted();
    if (!await this.#parts.writer.send(write)) this.#fail(leaseLost());
    this.#silence.restart();
  }

  #fail(error: unknown): never {
    this.#lost.abort(error);
    throw this.lost.reason;
  }
}
