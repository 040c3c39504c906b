/** Copies, hashes and removes whole folders. No link is followed. */

import { sha256 } from "@noble/hashes/sha2.js";
import { VernierError } from "../platform/errors.ts";
import { chunksOf, ifPresent, makeFolder, namesIn, removeIfPresent } from "../platform/fs.ts";
import { join } from "../platform/path.ts";
import { capture } from "../platform/process.ts";
import { helperEnvironment } from "../platform/process_tree.ts";
import { oneLine } from "../platform/text.ts";

export type Hashes = Readonly<Record<string, string>>;

async function helper(...argv: string[]): Promise<void> {
  const { code, stderr } = await capture({ argv, env: helperEnvironment() });
  if (code !== 0) throw new VernierError("error", oneLine(stderr, 500));
}

/** Copies into a folder with `cp`, as vernier's own permissions do not let it make a link. */
export async function copyInto(folder: string, sources: readonly string[]): Promise<void> {
  makeFolder(folder);
  if (sources.length > 0) await helper("cp", "-fRPp", "--", ...sources, folder);
}

export function copyFolder(
  from: string,
  to: string,
  except: readonly string[] = [],
): Promise<void> {
  const names = namesIn(from).filter((name) => !except.includes(name));
  return copyInto(to, names.map((name) => join(from, name)));
}

/** Freeing a file's blocks waits for the disk, so the upper levels of a tree go side by side. */
async function removeTree(path: string, levels = 2): Promise<void> {
  const info = ifPresent(() => Deno.lstatSync(path));
  if (!info) return;
  const names = info.isDirectory && levels > 0 ? namesIn(path) : [];
  await Promise.allSettled(names.map((name) => removeTree(`${path}/${name}`, levels - 1)));
  // What failed above fails again here, with nothing still under way.
  await Deno.remove(path, { recursive: true }).catch((error) => {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  });
}

/** Removes a folder even if parts of it are read-only, as Go's module cache is. */
export async function removeFolder(folder: string): Promise<void> {
  try {
    await removeTree(folder);
  } catch (error) {
    if (!(error instanceof Deno.errors.PermissionDenied)) throw error;
    await helper("chmod", "-R", "u+rwx", folder);
    removeIfPresent(folder);
  }
}

/** The files and links below a folder, by relative path and in order, without git's own. */
export function* filesBelow(folder: string, below = ""): Generator<Deno.DirEntry> {
  const entries = ifPresent(() => [...Deno.readDirSync(`${folder}/${below}`)]) ?? [];
  for (const entry of entries.sort((a, b) => a.name < b.name ? -1 : 1)) {
    const name = below + entry.name;
    if (!entry.isDirectory) yield { ...entry, name };
    else if (name !== ".git") yield* filesBelow(folder, `${name}/`);
  }
}

export function hashFile(path: string): string {
  using file = Deno.openSync(path);
  const hash = sha256.create();
  for (const chunk of chunksOf(file)) hash.update(chunk);
  return hash.digest().toHex() + (file.statSync().mode! & 0o100 ? " executable" : "");
}

export function hashFolder(folder: string): Hashes {
  return Object.fromEntries(
    filesBelow(folder).map(({ name, isFile, isSymlink }) => {
      const path = `${folder}/${name}`;
      return [name, isFile ? hashFile(path) : isSymlink ? `link ${Deno.readLinkSync(path)}` : "?"];
    }),
  );
}

export function changedPaths(before: Hashes, after: Hashes): string[] {
  return Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]).sort();
}
