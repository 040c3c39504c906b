/** Turns bytes into text that can be searched, in the way that is quickest for their amount. */

import type { Buffer } from "node:buffer";

export interface Chunk {
  /** Only its ASCII characters are sure to be the file's. */
  readonly text: string;
  /** The number of bytes in its whole lines, given that of their characters. */
  sizeOf(characters: number): number;
  /** The true text between two places in `text`. */
  slice(start: number, end: number): string;
}

/** Latin-1 is twice as quick as UTF-8, but loading `Buffer` takes as long as this many bytes. */
const BYTES_WORTH_BUFFER = 30e6;

export const NEWLINE = 10;

const decoder = new TextDecoder();
let bytesSoFar = 0;

/** Says that this much is about to be scanned, so that the quickest way is taken from the start. */
export function expectBytes(count: number): void {
  if (count >= BYTES_WORTH_BUFFER) bytesSoFar += count;
}

export function chunkOf(bytes: Uint8Array): Chunk {
  bytesSoFar += bytes.length;
  if (bytesSoFar < BYTES_WORTH_BUFFER) {
    const size = bytes.lastIndexOf(NEWLINE) + 1;
    const text = decoder.decode(bytes.subarray(0, size));
    return { text, sizeOf: () => size, slice: (start, end) => text.slice(start, end) };
  }
  // Deno loads the global when it is first touched, and an import at start-up.
  const buffer: Buffer = globalThis.Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return {
    text: buffer.toString("latin1"),
    sizeOf: (characters) => characters,
    slice: (start, end) => buffer.toString("utf8", start, end),
  };
}
