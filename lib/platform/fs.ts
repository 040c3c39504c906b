/** Files, by way of Deno's own API. What vernier creates is private to its owner. */

import { messageOf, usageError } from "./errors.ts";
import { dirname } from "./path.ts";

export const PRIVATE_FILE = 0o600;
const PRIVATE_FOLDER = 0o700;

const encoder = new TextEncoder();

/** Runs a file operation, and answers `undefined` where its path does not exist. */
export function ifPresent<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory) return;
    throw error;
  }
}

export function exists(path: string): boolean {
  return ifPresent(() => Deno.lstatSync(path)) !== undefined;
}

/** The names in a folder, unordered; none if it does not exist. */
export function namesIn(folder: string): string[] {
  return ifPresent(() => Array.from(Deno.readDirSync(folder), (entry) => entry.name)) ?? [];
}

export function makeFolder(path: string): void {
  Deno.mkdirSync(path, { recursive: true, mode: PRIVATE_FOLDER });
}

export function removeIfPresent(path: string): void {
  ifPresent(() => Deno.removeSync(path, { recursive: true }));
}

/** The largest file that a person writes by hand or passes as input. */
export const MOST_DOCUMENT_BYTES = 16 * 2 ** 20;

/** Reads a file that a user named, as UTF-8 without its BOM. `-` is standard input. */
export async function readUserText(path: string): Promise<string> {
  try {
    using file = path === "-" ? undefined : await Deno.open(path);
    const decoder = new TextDecoder("utf-8", { fatal: true });
    // A stream would be shorter to write, and take 5 ms to load.
    const buffer = new Uint8Array(2 ** 16);
    let [text, size] = ["", 0];
    for (let count; (count = await (file ?? Deno.stdin).read(buffer)) !== null;) {
      if ((size += count) > MOST_DOCUMENT_BYTES) throw new Error("it is over the limit of 16 MiB");
      text += decoder.decode(buffer.subarray(0, count), { stream: true });
    }
    return text + decoder.decode();
  } catch (error) {
    if (error instanceof Deno.errors.NotCapable) throw error;
    const cause = error instanceof Deno.errors.NotFound
      ? "no such file"
      : error instanceof TypeError
      ? "it is not UTF-8 text; save it as UTF-8"
      : messageOf(error);
    throw usageError(`cannot read ${path}: ${cause}.`);
  }
}

export function writeAll(
  sink: { writeSync(bytes: Uint8Array): number },
  data: Uint8Array | string,
): number {
  const bytes = typeof data === "string" ? encoder.encode(data) : data;
  for (let done = 0; done < bytes.length;) done += sink.writeSync(bytes.subarray(done));
  return bytes.length;
}

export function createFile(path: string): Deno.FsFile {
  const options = { read: true, write: true, create: true, truncate: true, mode: PRIVATE_FILE };
  return Deno.openSync(path, options);
}

/** Makes the names in a folder survive a power cut. */
export function syncFolder(path: string): void {
  using folder = Deno.openSync(path);
  folder.syncSync();
}

/** Replaces a file so that a crash leaves the old content or the new, never a mixture. */
export function writeDurably(path: string, data: Uint8Array | string): void {
  const draft = `${path}.${crypto.randomUUID()}.tmp`;
  {
    using file = createFile(draft);
    writeAll(file, data);
    file.syncDataSync();
  }
  Deno.renameSync(draft, path);
  syncFolder(dirname(path));
}

const CHUNK_BYTES = 2 ** 18;
/** Allocating a buffer costs more than reading a small file. */
let spareBuffer: Uint8Array | undefined;

/** Reads an open file from `start` to its end. Each chunk is overwritten by the next. */
export function* chunksOf(file: Deno.FsFile, start = 0, size = CHUNK_BYTES): Generator<Uint8Array> {
  const buffer = (size === CHUNK_BYTES && spareBuffer) || new Uint8Array(size);
  if (buffer === spareBuffer) spareBuffer = undefined;
  file.seekSync(start, Deno.SeekMode.Start);
  // A file gives less than was asked for only at its end.
  for (let count = size; count === size && (count = file.readSync(buffer) ?? 0) > 0;) {
    yield buffer.subarray(0, count);
  }
  if (size === CHUNK_BYTES) spareBuffer = buffer;
}
