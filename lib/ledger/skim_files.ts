/** Summarises the journals of a ledger root: the newest few, or all of them on every core. */

import { ifPresent } from "../platform/fs.ts";
import { LOG_START, readLog } from "../platform/log.ts";
import { askHelpers, workerUrl } from "../platform/worker.ts";
import { type Digests, Skimmer } from "./skim.ts";
import type { RunStanding } from "./summary.ts";

export interface JournalFile {
  readonly runId: string;
  readonly path: string;
}

/** A worker takes about as long to start as this many journals take to skim. */
const JOURNALS_PER_THREAD = 1000;
const MOST_THREADS = 4;
/** A run's id is made a moment before its first entry. */
const ID_LAG_MS = 60_000;

/** A list that threads share. */
export interface Share<Kind extends keyof Digests = keyof Digests> {
  readonly kind: Kind;
  readonly files: readonly JournalFile[];
  /** Counts the files that have been taken. */
  readonly next: Int32Array;
}

export function* skimShare<Kind extends keyof Digests>(
  { kind, files, next }: Share<Kind>,
): Generator<Digests[Kind]> {
  for (let file; (file = files[Atomics.add(next, 0, 1)]);) {
    const digest = skim(kind, file);
    if (digest) yield digest;
  }
}

export async function skimAll<Kind extends keyof Digests>(
  kind: Kind,
  files: readonly JournalFile[],
): Promise<Digests[Kind][]> {
  const share = { kind, files, next: new Int32Array(new SharedArrayBuffer(4)) };
  const threads = Math.min(files.length / JOURNALS_PER_THREAD, MOST_THREADS);
  const helpers = askHelpers<string>(workerUrl("skim_worker", import.meta.url), threads, share);
  return [...skimShare(share)].concat(...(await helpers).map((text) => JSON.parse(text)));
}

/** At least the `count` newest that are `wanted`. The time in an id spares reading the rest. */
export function skimNewest<Kind extends keyof Digests>(
  kind: Kind,
  files: readonly JournalFile[],
  count: number,
  wanted: (run: RunStanding) => boolean,
): Digests[Kind][] {
  const dated = files.map((file) => ({ file, time: timeIn(file.runId) })).sort((a, b) =>
    b.time - a.time
  );
  const found: Digests[Kind][] = [];
  let oldestNeeded = Infinity;
  for (const { file, time } of dated) {
    if (found.length >= count && time + ID_LAG_MS < oldestNeeded) break;
    const run = skim(kind, file);
    if (!run || !wanted(run)) continue;
    if (found.push(run) <= count) {
      oldestNeeded = Math.min(oldestNeeded, Date.parse(run.startedAt) || 0);
    }
  }
  return found;
}

/** An id that holds no time could be of any. */
function timeIn(runId: string): number {
  const iso = runId.replace(
    /^.*-(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)-[0-9a-f]{6}$/,
    "$1-$2-$3T$4:$5:$6Z",
  );
  return (iso !== runId && Date.parse(iso)) || Number.MAX_VALUE;
}

/** One run that cannot be read must not hide the others. */
function skim<Kind extends keyof Digests>(
  kind: Kind,
  { runId, path }: JournalFile,
): Digests[Kind] | undefined {
  const skimmer = new Skimmer(kind);
  try {
    using file = ifPresent(() => Deno.openSync(path));
    if (file) readLog(file, LOG_START, skimmer.visit);
  } catch (error) {
    if (error instanceof Deno.errors.NotCapable) throw error;
    skimmer.visit("", 1);
  }
  return skimmer.finish(runId);
}
