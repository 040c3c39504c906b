/** Transcripts to be read, which several threads take from one list. */

import type { Call } from "../transcripts/call.ts";
import { expectBytes } from "../transcripts/chunk.ts";
import { type Bookmark, follow } from "../transcripts/follow.ts";
import { type LineAgent, READERS } from "../transcripts/readers.ts";
import { sealWhole } from "../transcripts/seal.ts";
import type { Summary } from "./cache.ts";
import { Packer } from "./transcript.ts";

export interface Job {
  readonly agent: LineAgent;
  readonly path: string;
  readonly bookmark?: Bookmark;
  /** Whether to leave a bookmark from which a later job can go on. */
  readonly isSealed: boolean;
  /** How much there is to read. */
  readonly bytes: number;
}

export type Outcome = (Summary & { readonly continued: boolean }) | "gone" | "unreadable";

export interface Board {
  readonly jobs: readonly Job[];
  /** How much there is to read in all. */
  readonly bytes: number;
  /** Shared between the threads: the next job, and the kibibytes that have been read. */
  readonly counters: Int32Array;
}

export const [NEXT_JOB, KIBIBYTES_READ] = [0, 1];

/** Takes jobs until none is left. Answers their outcomes by their place in the list. */
export function work(
  { jobs, bytes, counters }: Board,
  onProgress?: () => void,
): [number, Outcome][] {
  expectBytes(bytes);
  const count = (read: number): void => {
    Atomics.add(counters, KIBIBYTES_READ, read >> 10);
    onProgress?.();
  };
  const done: [number, Outcome][] = [];
  for (let index; (index = Atomics.add(counters, NEXT_JOB, 1)) < jobs.length;) {
    const { agent, path, bookmark, isSealed } = jobs[index]!;
    try {
      const packer = new Packer();
      const emit = (call: Call): void => packer.add(call);
      const seal = isSealed ? sealWhole : undefined;
      const found = follow(READERS[agent], path, { bookmark, seal, emit, onProgress: count });
      done.push([index, { ...found, ...packer.finish() }]);
    } catch (error) {
      done.push([index, failureOf(error)]);
    }
  }
  return done;
}

/** What an error of the file system means for a report. Any other is thrown on. */
export function failureOf(error: unknown): "gone" | "unreadable" {
  if (error instanceof Deno.errors.NotFound) return "gone";
  if (error instanceof Error && "code" in error) return "unreadable";
  throw error;
}
