/** Finds the few lines that matter in a large JSON-lines file, and parses only those. */

import { parseObject } from "../platform/lines.ts";
import { type Chunk, chunkOf, NEWLINE } from "./chunk.ts";
import { DamagedEntry, type Entry } from "./reader.ts";
import { resized } from "./resize.ts";
import { holding, type Sieve } from "./sieve.ts";

/** V8 is slower to allocate a string of over 128 KiB. */
const CHUNK_BYTES = 96 * 2 ** 10;
const BUFFER_BYTES = 2 * CHUNK_BYTES;
/** A longer line is skipped as damaged. */
const MOST_LINE_BYTES = 2 ** 28;
const [OPEN_BRACE, CLOSE_BRACE] = [123, 125];

export interface ScanEnd {
  /** How many bytes are done with. */
  readonly offset: number;
  readonly damaged: number;
  /** An unfinished line follows `offset`. */
  readonly torn: boolean;
}

export interface ScanOptions {
  readonly sieve: Sieve;
  /** Answers `true` to end the scan. */
  visit(entry: Entry): boolean | void;
  onProgress?(bytes: number): void;
}

let spare: Uint8Array<ArrayBuffer> | undefined;

/**
 * Scans from where the file stands. Memory follows the longest line. A last line with no `\n`
 * counts if it is whole.
 */
export function scanLines(file: Deno.FsFile, options: ScanOptions): ScanEnd {
  let buffer = spare ?? new Uint8Array(BUFFER_BYTES);
  let [offset, held, damaged] = [0, 0, 0];
  spare = undefined;
  try {
    while (true) {
      if (held >= MOST_LINE_BYTES) {
        // One byte that is not JSON stands for what is dropped.
        buffer[0] = 0;
        [offset, held] = [offset + held - 1, 1];
      }
      if (held + CHUNK_BYTES >= buffer.length) {
        buffer = new Uint8Array(resized(buffer.buffer, 2 * buffer.length));
      }
      const count = file.readSync(buffer.subarray(held, held + CHUNK_BYTES));
      if (count === null) break;
      options.onProgress?.(count);
      held += count;
      // A long line is not made into text until it is whole.
      if (held > BUFFER_BYTES && !buffer.subarray(held - count, held).includes(NEWLINE)) continue;
      const chunk = chunkOf(buffer.subarray(0, held));
      const visited = visitLines(chunk, options);
      if (!visited) return { offset, damaged, torn: false };
      const size = chunk.sizeOf(visited.characters);
      buffer.copyWithin(0, size, held);
      offset += size;
      held -= size;
      damaged += visited.damaged;
    }
    if (held === 0) return { offset, damaged, torn: false };
    buffer[held] = NEWLINE;
    const last = chunkOf(buffer.subarray(0, held + 1));
    const line = last.slice(0, last.text.length).trim();
    if (line !== "" && !parseObject(line)) return { offset, damaged, torn: true };
    damaged += visitLines(last, options)?.damaged ?? 0;
    return { offset: offset + held, damaged, torn: false };
  } finally {
    spare = buffer;
  }
}

/** Visits the whole lines of a chunk. Answers `undefined` if the visitor has had enough. */
function visitLines(
  { text, slice }: Chunk,
  options: ScanOptions,
): { characters: number; damaged: number } | undefined {
  let isWanted = options.sieve(text);
  let [start, damaged] = [0, 0];
  for (let end; (end = text.indexOf("\n", start)) >= 0; start = end + 1) {
    const wanted = isWanted(start, end);
    const looksWhole = text.charCodeAt(start) === OPEN_BRACE &&
      text.charCodeAt(end - 1) === CLOSE_BRACE;
    if (!wanted && looksWhole) continue;
    // Trimming also takes off a BOM and a carriage return.
    const line = slice(start, end).trim();
    if (line === "") continue;
    const entry = parseObject(line);
    try {
      if (entry && wanted && options.visit(entry)) return;
      if (entry) continue;
    } catch (error) {
      if (!(error instanceof DamagedEntry)) throw error;
    }
    damaged++;
    isWanted = options.sieve(text);
  }
  return { characters: start, damaged };
}

/** Scans a whole file. Anything but a plain file is an error, as a FIFO would never end. */
export function scanFile(path: string, options: ScanOptions): ScanEnd {
  if (!Deno.statSync(path).isFile) throw new Deno.errors.NotFound("not a plain file");
  using file = Deno.openSync(path);
  return scanLines(file, options);
}

/** The first entry that holds a text. */
export function findEntry(path: string, text: string): Entry | undefined {
  let found: Entry | undefined;
  scanFile(path, { sieve: holding(text), visit: (entry) => Boolean(found = entry) });
  return found;
}
