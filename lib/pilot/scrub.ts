/** Finds credentials in a folder and its git history, and takes them out. */

import { chunksOf, ifPresent, writeAll } from "../platform/fs.ts";
import { GitFailed, gitOutput } from "../platform/git.ts";
import { join } from "../platform/path.ts";
import type { Secrets } from "../platform/secrets.ts";
import { filesBelow, removeFolder } from "./files.ts";

async function holdsSecret(
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  secrets: Secrets,
): Promise<boolean> {
  const stream = secrets.stream(() => {});
  for await (const chunk of chunks) stream.push(chunk);
  return stream.end();
}

export async function filesWithSecrets(folder: string, secrets: Secrets): Promise<string[]> {
  const found: string[] = [];
  for (const { name } of filesBelow(folder).filter(({ isFile }) => isFile)) {
    using file = Deno.openSync(`${folder}/${name}`);
    if (await holdsSecret(chunksOf(file), secrets)) found.push(name);
  }
  return found;
}

/** Git names these files by their content, so the same list means the same objects. */
export function objectFiles(top: string): string {
  return [...filesBelow(join(top, ".git/objects"))].map(({ name }) => name).join();
}

/**
 * Masks secrets in a work tree. A history that holds one cannot be masked, and is removed.
 * `searched` are the `objectFiles` of a history that is known to hold none.
 */
export async function scrub(top: string, secrets: Secrets, searched?: string): Promise<void> {
  const gitDir = join(top, ".git");
  const hasHistory = ifPresent(() => Deno.lstatSync(gitDir))?.isDirectory;
  for (const folder of hasHistory ? [top, gitDir] : [top]) {
    for (const name of await filesWithSecrets(folder, secrets)) {
      maskFile(join(folder, name), secrets);
    }
  }
  if (!hasHistory || objectFiles(top) === searched) return;
  const objects = gitOutput({ gitDir, top }, ["cat-file", "--batch-all-objects", "--batch"]);
  const isUnsafe = await holdsSecret(objects, secrets).catch((error) => {
    if (error instanceof GitFailed) return true;
    throw error;
  });
  if (isUnsafe) await removeFolder(gitDir);
}

function maskFile(path: string, secrets: Secrets): void {
  using source = Deno.openSync(path);
  Deno.removeSync(path);
  using target = Deno.openSync(path, {
    write: true,
    createNew: true,
    mode: source.statSync().mode!,
  });
  const stream = secrets.stream((chunk) => writeAll(target, chunk));
  for (const chunk of chunksOf(source)) stream.push(chunk);
  stream.end();
}
