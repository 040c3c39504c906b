/** The ledger root: a private folder that git neither lists nor cleans away. */

import { readEnv } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { exists, ifPresent, makeFolder, namesIn, PRIVATE_FILE } from "../platform/fs.ts";
import { sha256 } from "../platform/hash.ts";
import { findRepository } from "../platform/repository.ts";
import { dirname, join, relative, resolve } from "../platform/path.ts";

export function defaultRoot(): string {
  return resolve(readEnv("VERNIER_HOME") ?? ".vernier");
}

/**
 * The root's own git directory, which holds the snapshots. Because of it `git clean -fdx` takes
 * the root for a nested repository, and spares it.
 */
export function snapshotStore(root: string): string {
  return join(root, ".git");
}

/** Creates the root if need be. Call it before the first write. */
export function prepareRoot(root: string): void {
  try {
    makeSnapshotStore(snapshotStore(root));
  } catch (error) {
    if (!isUnwritable(error)) throw error;
    throw usageError(
      `cannot write the ledger root ${root}. Set VERNIER_HOME to a writable folder.`,
    );
  }
  try {
    hideFromGit(Deno.realPathSync(root));
  } catch (error) {
    // A runner may grant the root and nothing else; the ledger is just as safe there.
    if (!isUnwritable(error) && !(error instanceof Deno.errors.NotCapable)) throw error;
  }
}

/** Notes that a database's runs keep their snapshots in this root. */
export function noteDatabase(root: string, location: string): void {
  const note = join(root, "databases", noteName(location));
  if (exists(note)) return;
  makeFolder(dirname(note));
  Deno.writeTextFileSync(note, `${location}\n`, { mode: PRIVATE_FILE });
}

export function hasOtherDatabase(root: string, location: string): boolean {
  return namesIn(join(root, "databases")).some((name) => name !== noteName(location));
}

function noteName(location: string): string {
  return sha256(location).slice(0, 16);
}

function makeSnapshotStore(store: string): void {
  if (exists(join(store, "HEAD"))) return;
  makeFolder(join(store, "objects"));
  makeFolder(join(store, "refs"));
  Deno.writeTextFileSync(join(store, "HEAD"), "ref: refs/heads/main\n", { mode: PRIVATE_FILE });
}

function isUnwritable(error: unknown): boolean {
  return error instanceof Deno.errors.PermissionDenied || /os error 30\b/.test(String(error));
}

function hideFromGit(root: string): void {
  const repository = findRepository(join(root, ".."));
  if (!repository) return;
  const pattern = `/${relative(repository.top, root).replace(/[\\*?[]/g, "\\$&")}/`;
  const file = join(repository.commonDir, "info/exclude");
  const text = ifPresent(() => Deno.readTextFileSync(file)) ?? "";
  if (text.split(/\r?\n/).includes(pattern)) return;
  Deno.mkdirSync(join(repository.commonDir, "info"), { recursive: true });
  const separator = text === "" || text.endsWith("\n") ? "" : "\n";
  Deno.writeTextFileSync(file, `${separator}${pattern}\n`, { append: true });
}
