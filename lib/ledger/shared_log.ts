/** A log that many processes read and append to: a budget, memory, outcomes, saved usage. */

import { messageOf, VernierError } from "../platform/errors.ts";
import { ifPresent, makeFolder, PRIVATE_FILE, syncFolder } from "../platform/fs.ts";
import { parseObject } from "../platform/lines.ts";
import {
  appendToLog,
  LOG_START,
  type LogEnd,
  type LogPosition,
  readLog,
  setAsideTornTail,
  toLines,
} from "../platform/log.ts";
import { denoAllows } from "../platform/permissions.ts";
import { dirname } from "../platform/path.ts";

/** Gets each entry once, in order, this handle's own included. What it throws is damage. */
export type LogVisitor = (entry: Record<string, unknown>) => void;

export interface SharedLog {
  /** Where it is, for people. */
  readonly location: string;
  /** Visits the entries that are new to this handle. It writes nothing. */
  refresh(): Promise<void>;
  /**
   * As one step, across processes: refreshes, asks `decide` what to append, and stores that
   * durably. `decide` must be free of effects. If this rejects, nothing was stored; but a crash
   * can leave just the first entries of a batch.
   */
  transact(decide: () => readonly object[]): Promise<void>;
}

/** Opens one log, in a store or in a file that the user names. */
export type OpenLog = (visit: LogVisitor) => SharedLog;

/** The error for an entry that cannot be read. */
export function damagedLog(location: string, line: number, cause: unknown): VernierError {
  return new VernierError("ledger_damaged", `${location}:${line}: ${messageOf(cause)}`, { cause });
}

export class FileLog implements SharedLog {
  readonly location: string;
  readonly #visit: LogVisitor;
  readonly #beforeWrite?: () => void;
  #position: LogPosition = LOG_START;

  constructor(path: string, visit: LogVisitor, beforeWrite?: () => void) {
    this.location = path;
    this.#visit = visit;
    this.#beforeWrite = beforeWrite;
  }

  async refresh(): Promise<void> {
    using file = ifPresent(() => Deno.openSync(this.location));
    if (!file) return;
    // Without the lock a reader could see a batch that its writer then takes back.
    if (!file.tryLockSync(false)) await file.lock(false);
    this.#catchUp(file);
  }

  async transact(decide: () => readonly object[]): Promise<void> {
    this.#beforeWrite?.();
    const folder = dirname(this.location);
    makeFolder(folder);
    const options = { read: true, write: true, create: true, mode: PRIVATE_FILE };
    using file = Deno.openSync(this.location, options);
    if (!file.tryLockSync(true)) await file.lock(true);
    const end = this.#catchUp(file);
    const entries = decide();
    if (entries.length === 0) return;
    setAsideTornTail(file, this.location, end);
    appendToLog(file, end.offset, toLines(entries));
    if (end.offset === 0) [folder, dirname(folder)].forEach(syncFolderIfReadable);
    this.#catchUp(file);
  }

  #catchUp(file: Deno.FsFile): LogEnd {
    if (file.statSync().size < this.#position.offset) {
      throw damagedLog(
        this.location,
        this.#position.line,
        "the log has lost entries that it held.",
      );
    }
    const end = readLog(file, this.#position, (text, line) => {
      try {
        const entry = parseObject(text);
        if (!entry) throw new Error("this line is not a JSON object.");
        this.#visit(entry);
      } catch (error) {
        throw damagedLog(this.location, line, error);
      }
    });
    return this.#position = end;
  }
}

/** A folder that we may not read is not one that we have just made. */
function syncFolderIfReadable(path: string): void {
  if (denoAllows("read", path)) syncFolder(path);
}
