/** Spreads the reading of transcripts over the machine's cores. */

import { askHelpers, workerUrl } from "../platform/worker.ts";
import { type Board, type Job, KIBIBYTES_READ, type Outcome, work } from "./jobs.ts";

/** Less than this is read before a worker has started. */
const BYTES_PER_THREAD = 40e6;
/** Each has a heap of its own. */
const MOST_THREADS = 3;

export type Progress = (bytesRead: number, bytesInAll: number) => void;

/** The outcome of each job, in the order of the jobs. */
export async function runJobs(jobs: readonly Job[], onProgress?: Progress): Promise<Outcome[]> {
  const bytes = jobs.reduce((sum, job) => sum + job.bytes, 0);
  const threads = Math.min(bytes / BYTES_PER_THREAD, jobs.length, MOST_THREADS);
  const board: Board = { jobs, bytes, counters: new Int32Array(new SharedArrayBuffer(8)) };
  const url = workerUrl("transcripts_worker", import.meta.url);
  const helpers = askHelpers<[number, Outcome][]>(url, threads, board);
  const report = onProgress && (() => onProgress(board.counters[KIBIBYTES_READ]! * 1024, bytes));
  const outcomes: Outcome[] = [];
  for (const [index, outcome] of work(board, report).concat(...await helpers)) {
    outcomes[index] = outcome;
  }
  return outcomes;
}
