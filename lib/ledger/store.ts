/** All that the engine and the commands know about storage. */

import type { Driver } from "../lease/lease.ts";
import type { LogEnd, LogPosition } from "../platform/log.ts";
import type { Entry } from "./entries.ts";
import type { LogVisitor, SharedLog } from "./shared_log.ts";
import type { RunStanding, RunSummary } from "./summary.ts";

export interface RunFilter {
  readonly loop?: string;
  /** Keeps the newest, of those that `loop` leaves. */
  readonly last?: number;
}

export interface RunLocation {
  /** Where the journal is, for people. */
  readonly journal: string;
  /** The run's folder on this machine. Evidence paths are relative to it. */
  readonly dir: string;
  /** The ledger root on this machine, which holds the run's snapshots. */
  readonly root: string;
}

export interface EvidenceFile {
  /** Relative to the run's folder. */
  readonly path: string;
  readonly executable: boolean;
}

export interface Store extends AsyncDisposable {
  /** Where it is, for people. It never holds a password. */
  readonly location: string;
  /** Variables that give access to it, which no step may see. */
  readonly privateVariables: readonly string[];
  /** The real paths of the folders on this machine that it writes to. */
  localFolders(): string[];
  /** The ids that start with `prefix`, unordered. */
  runIds(prefix: string): Promise<string[]>;
  /** Oldest first. */
  standings(filter?: RunFilter): Promise<RunStanding[]>;
  /** The same with what each run did and spent, which can take longer. */
  summaries(filter?: RunFilter): Promise<RunSummary[]>;
  locate(runId: string): Promise<RunLocation>;
  /** Visits the journal's whole lines after `from`. It needs no lease and writes nothing. */
  readLines(
    runId: string,
    visit: (text: string, line: number) => void,
    from?: LogPosition,
  ): Promise<LogEnd>;
  /** Every file that is kept with the run, besides its journal. */
  evidenceFiles(runId: string): Promise<EvidenceFile[]>;
  /** Streams a file of the run's evidence; `undefined` if there is none. */
  readEvidence(runId: string, path: string): Promise<ReadableStream<Uint8Array> | undefined>;
  /** Who holds the run's lease, or held it and never let go. */
  driverOf(runId: string): Promise<Driver | undefined>;
  /** Whether a submitted run is in a worker's hands, or will be with no word from a person. */
  isDue?(runId: string): Promise<boolean>;
  /** Makes an empty run and takes its lease, or rejects with `IdTaken`. `root` is the loop's own. */
  create(runId: string, root?: string): Promise<Claim>;
  /** Takes the lease of a run, or rejects with `lease_held`. */
  claim(runId: string): Promise<Claim>;
  /** Deletes a run and its evidence, or rejects with `lease_held`. */
  remove(runId: string): Promise<void>;
  /** A handle on a shared log, by a name such as `budgets/ID` or `memory/rules`. */
  log(name: string, visit: LogVisitor): SharedLog;
  /** The names of the shared logs in a folder such as `budgets`, without the folder. */
  logNames(folder: string): Promise<string[]>;
  /** The whole name of every shared log. */
  allLogNames(): Promise<string[]>;
}

/** The right to write to one run. Disposing of it releases the lease. */
export interface Claim extends RunLocation, AsyncDisposable {
  /** Aborts, with a `lease_held` error, once another driver has taken over. */
  readonly lost: AbortSignal;
  /** What taking the lease involved that a person should hear of. */
  readonly notes: readonly string[];
  /** Workers drive the run, so this holder may record decisions but must start no step. */
  readonly forWorkers?: boolean;
  /** Stores entries durably. It rejects with `lease_held` unless the lease is still held. */
  append(entries: readonly Entry[]): Promise<void>;
  /** Rejects with `lease_held` after a takeover. Call it last before an effect. */
  confirm(): Promise<void>;
  /** Stores a file of the run durably, and guards it from then on. */
  pin(path: string, text: string): Promise<void>;
  /** Makes files that were written under `dir` readable wherever the store is. */
  keep(paths: readonly string[]): Promise<void>;
  /** Puts back the journal and the pinned files if they were changed, and names those that were. */
  audit(): Promise<string[]>;
  /** Keeps the lease alive even while this thread is blocked. */
  beatFromWorker(): Promise<void>;
}
