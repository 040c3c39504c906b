/**
 * One driver per run. Each driver owns the file `leases/EPOCH`, which it links into place already
 * locked: of any number of racers one link succeeds, and the highest epoch is the owner.
 * `lease.json` is a second name for that file, so a deposed driver's heartbeat never reaches it.
 */

import { readEnv } from "../platform/env.ts";
import { usageError, VernierError } from "../platform/errors.ts";
import { createFile, ifPresent, makeFolder, namesIn, removeIfPresent } from "../platform/fs.ts";
import { randomHex } from "../platform/hash.ts";
import { parseObject } from "../platform/lines.ts";
import { workerUrl } from "../platform/worker.ts";
import { beat, type LeaseRecord } from "./heartbeat.ts";

export interface Driver {
  readonly pid: number;
  readonly host: string;
  readonly heartbeatAt: string;
  /** False once it has died, or has been silent for longer than the lease lasts. */
  readonly alive: boolean;
}

const DEFAULT_TTL_MS = 30_000;

export function leaseTtlMs(): number {
  const text = readEnv("VERNIER_LEASE_TTL_MS") ?? String(DEFAULT_TTL_MS);
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw usageError(`VERNIER_LEASE_TTL_MS must be a number of milliseconds, not "${text}".`);
}

export function leaseHeld(driver: Omit<Driver, "alive"> | undefined): VernierError {
  const who = driver
    ? ` (pid ${driver.pid} on ${driver.host}, heard from at ${driver.heartbeatAt})`
    : "";
  return new VernierError(
    "lease_held",
    `another driver holds this run${who}. Wait for it, or stop it.`,
  );
}

export function leaseLost(): VernierError {
  return new VernierError(
    "lease_held",
    "another driver took this run over while this one was silent.",
  );
}

/** The driver that the lease in a run's folder names. */
export function driverIn(dir: string, epoch = highestEpoch(dir)): Driver | undefined {
  const named = inspect(`${dir}/lease.json`);
  // `lease.json` lags for a moment during a takeover, and alone speaks for an older implementation.
  return (named && !(named.epoch < epoch) ? named : inspect(`${dir}/leases/${epoch}`))?.driver;
}

function inspect(path: string): { driver: Driver; epoch: number } | undefined {
  using file = ifPresent(() => Deno.openSync(path));
  const record = file && parseObject(ifPresent(() => Deno.readTextFileSync(path)) ?? "");
  if (!file || !record?.pid || !record.host || !record.heartbeatAt) return;
  const { pid, host, heartbeatAt, ttlMs = DEFAULT_TTL_MS, epoch } =
    record as unknown as LeaseRecord;
  const ttl = readEnv("VERNIER_LEASE_TTL_MS") ? leaseTtlMs() : ttlMs;
  const heard = Date.now() - Date.parse(heartbeatAt) <= ttl;
  // A lock dies with its process, so neither a reused pid nor a pid namespace can fool this.
  const alive = heard && (host !== Deno.hostname() || !file.tryLockSync(false));
  return { driver: { pid, host, heartbeatAt, alive }, epoch };
}

function highestEpoch(dir: string): number {
  return namesIn(`${dir}/leases`).reduce(
    (highest, name) => Math.max(highest, Number(name) || 0),
    0,
  );
}

export class Lease {
  readonly epoch: number;
  /** The driver that this one took over from. */
  readonly predecessor: Driver | undefined;
  readonly #dir: string;
  readonly #record: LeaseRecord;
  readonly #lost = new AbortController();
  readonly #timer: ReturnType<typeof setInterval>;
  #file: Deno.FsFile;
  #inode: number | null = null;
  #worker?: Worker;

  /** Takes the lease of the run in `dir`, or throws `lease_held`. */
  constructor(dir: string) {
    const previous = highestEpoch(dir);
    this.predecessor = driverIn(dir, previous);
    if (this.predecessor?.alive) throw leaseHeld(this.predecessor);
    this.#dir = dir;
    this.epoch = previous + 1;
    const [acquiredAt, ttlMs] = [new Date().toISOString(), leaseTtlMs()];
    const holder = { pid: Deno.pid, host: Deno.hostname(), epoch: this.epoch };
    this.#record = { ...holder, acquiredAt, heartbeatAt: acquiredAt, ttlMs };
    this.#file = this.#install();
    for (const name of namesIn(`${dir}/leases`)) {
      if (Number(name) < this.epoch) removeIfPresent(`${dir}/leases/${name}`);
    }
    // Often enough to notice a takeover soon after waking, and to suit a reader with a shorter TTL.
    this.#timer = setInterval(() => this.#beat(), Math.min(ttlMs / 3, 500));
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Throws `lease_held` unless this is still the run's driver. */
  confirm(): void {
    // A successor removes this file before it reads the journal. One look is quicker than a list.
    const own = ifPresent(() => Deno.lstatSync(`${this.#dir}/leases/${this.epoch}`));
    const highest = own?.ino === this.#inode ? this.epoch : highestEpoch(this.#dir);
    if (highest > this.epoch) this.#lost.abort(leaseLost());
    this.lost.throwIfAborted();
    if (highest === this.epoch) return;
    // A step removed the lease along with other files.
    const file = this.#install();
    this.#file.close();
    this.#file = file;
  }

  async beatFromWorker(): Promise<void> {
    if (this.#worker) return;
    const worker = new Worker(workerUrl("heartbeat_worker", import.meta.url), { type: "module" });
    this.#worker = worker;
    worker.postMessage({ path: `${this.#dir}/leases/${this.epoch}`, record: this.#record });
    await new Promise((resolve) => worker.onmessage = resolve);
  }

  release(): void {
    clearInterval(this.#timer);
    this.#worker?.terminate();
    using file = this.#file;
    if (highestEpoch(this.#dir) === this.epoch) removeIfPresent(`${this.#dir}/lease.json`);
    // The empty file stays, so that epochs only ever rise.
    file.truncateSync(0);
  }

  #install(): Deno.FsFile {
    makeFolder(`${this.#dir}/leases`);
    const draft = `${this.#dir}/leases/draft-${randomHex(12)}`;
    const file = createFile(draft);
    try {
      file.lockSync(true);
      beat(file, this.#record);
      Deno.linkSync(draft, `${this.#dir}/leases/${this.epoch}`);
      // The link also succeeds if this epoch came and went while this process was paused.
      if (highestEpoch(this.#dir) > this.epoch) throw new Deno.errors.AlreadyExists();
      Deno.renameSync(draft, `${this.#dir}/lease.json`);
      this.#inode = file.statSync().ino;
      return file;
    } catch (error) {
      file.close();
      removeIfPresent(draft);
      throw error instanceof Deno.errors.AlreadyExists ? leaseHeld(driverIn(this.#dir)) : error;
    }
  }

  #beat(): void {
    try {
      if (highestEpoch(this.#dir) > this.epoch) throw leaseLost();
      beat(this.#file, this.#record);
    } catch (error) {
      this.#lost.abort(error);
    }
  }
}
