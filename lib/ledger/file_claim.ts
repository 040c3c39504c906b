/** A driver's hold on a run's folder: fenced appends, and repair of what a step did to it. */

import { Lease } from "../lease/lease.ts";
import {
  chunksOf,
  createFile,
  ifPresent,
  namesIn,
  removeIfPresent,
  syncFolder,
  writeAll,
  writeDurably,
} from "../platform/fs.ts";
import { appendToLog, endOfLog, setAsideTornTail, toLines } from "../platform/log.ts";
import { basename, join } from "../platform/path.ts";
import type { Entry } from "./entries.ts";
import { prepareRoot } from "./root.ts";
import type { Claim, RunLocation } from "./store.ts";

/** Up to this size an audit compares the journal's bytes; above it, its size and times. */
const MOST_BYTES_COMPARED = 2 ** 20;

const encoder = new TextEncoder();

export class FileClaim implements Claim {
  readonly journal: string;
  readonly dir: string;
  readonly root: string;
  readonly notes: string[] = [];
  readonly #lease: Lease;
  /** A copy of the journal that has no name, so that no step can reach it. */
  readonly #shadow: Deno.FsFile;
  readonly #pinned = new Map<string, string>();
  readonly #repaired = new Set<string>();
  #file?: Deno.FsFile;
  #size = 0;
  #stamp = "";

  constructor({ journal, dir, root }: RunLocation) {
    [this.journal, this.dir, this.root] = [journal, dir, root];
    this.#lease = new Lease(dir);
    try {
      const { predecessor, epoch } = this.#lease;
      if (predecessor) {
        this.notes.push(
          `Took over from pid ${predecessor.pid} on ${predecessor.host}, which is gone or silent.`,
        );
      }
      // An earlier driver may have been paused just before putting its own copy in place.
      for (const name of namesIn(dir)) {
        if (Number(/^journal\.(\d+)\.tmp$/.exec(name)?.[1]) < epoch) {
          removeIfPresent(join(dir, name));
        }
      }
      const shadowPath = join(dir, `shadow.${epoch}.tmp`);
      this.#shadow = createFile(shadowPath);
      Deno.removeSync(shadowPath);
      using found = ifPresent(() => Deno.openSync(journal));
      if (found) copy(found, this.#shadow);
      const end = endOfLog(this.#shadow);
      const sideFile = setAsideTornTail(this.#shadow, journal, end);
      if (sideFile) {
        this.notes.push(`The journal's last line was torn; it is set aside in ${sideFile}.`);
      }
      this.#size = end.offset;
      this.#putJournalInPlace();
    } catch (error) {
      this.#lease.release();
      throw error;
    }
  }

  get lost(): AbortSignal {
    return this.#lease.lost;
  }

  // deno-lint-ignore require-await -- a failure is a rejection, as in every store
  async append(entries: readonly Entry[]): Promise<void> {
    this.lost.throwIfAborted();
    if (stampOf(this.journal) !== this.#stamp) this.#repairJournal();
    const lines = encoder.encode(toLines(entries));
    const size = appendToLog(this.#file!, this.#size, lines);
    // Confirming first would not do: this process can be paused between any two calls.
    this.#lease.confirm();
    this.#shadow.seekSync(this.#size, Deno.SeekMode.Start);
    writeAll(this.#shadow, lines);
    this.#size = size;
    this.#stamp = stampOf(this.journal);
  }

  confirm(): Promise<void> {
    return Promise.try(() => this.#lease.confirm());
  }

  pin(path: string, text: string): Promise<void> {
    this.#pinned.set(path, text);
    this.#putPinnedInPlace(path, text);
    return Promise.resolve();
  }

  async keep(): Promise<void> {}

  // deno-lint-ignore require-await
  async audit(): Promise<string[]> {
    if (stampOf(this.journal) !== this.#stamp || !this.#journalMatchesShadow()) {
      this.#repairJournal();
    }
    for (const [path, text] of this.#pinned) {
      if (this.#putPinnedInPlace(path, text)) this.#repaired.add(path);
    }
    const repaired = [...this.#repaired];
    this.#repaired.clear();
    return repaired;
  }

  beatFromWorker(): Promise<void> {
    return this.#lease.beatFromWorker();
  }

  // deno-lint-ignore require-await
  async [Symbol.asyncDispose](): Promise<void> {
    this.#file?.close();
    this.#shadow.close();
    this.#lease.release();
  }

  /** A new file takes the journal's name, so any earlier driver's handle writes to nothing. */
  #putJournalInPlace(): void {
    const draft = join(this.dir, `journal.${this.#lease.epoch}.tmp`);
    const file = createFile(draft);
    try {
      this.#shadow.truncateSync(this.#size);
      copy(this.#shadow, file);
      if (this.#size > 0) file.syncDataSync();
      // A successor removes this draft before it reads, so the rename cannot undo its work.
      this.#lease.confirm();
      Deno.renameSync(draft, this.journal);
    } catch (error) {
      file.close();
      removeIfPresent(draft);
      this.#lease.confirm();
      throw error;
    }
    syncFolder(this.dir);
    this.#file?.close();
    this.#file = file;
    this.#stamp = stampOf(this.journal);
  }

  #repairJournal(): void {
    prepareRoot(this.root);
    this.#lease.confirm();
    this.#putJournalInPlace();
    this.#repaired.add(basename(this.journal));
  }

  #journalMatchesShadow(): boolean {
    if (this.#size > MOST_BYTES_COMPARED) return true;
    const [ours, theirs] = [this.#shadow, this.#file!].map((file) =>
      Array.from(chunksOf(file), (chunk) => chunk.toBase64()).join("")
    );
    return ours === theirs;
  }

  /** Returns whether it had to write. */
  #putPinnedInPlace(path: string, text: string): boolean {
    const file = join(this.dir, path);
    if (ifPresent(() => Deno.readTextFileSync(file)) === text) return false;
    writeDurably(file, text);
    return true;
  }
}

function copy(source: Deno.FsFile, target: Deno.FsFile): void {
  for (const chunk of chunksOf(source)) writeAll(target, chunk);
}

function stampOf(path: string): string {
  const info = ifPresent(() => Deno.lstatSync(path));
  return info ? `${info.ino} ${info.size} ${info.mtime?.getTime()}` : "gone";
}
