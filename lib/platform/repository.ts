/** Locates a git repository from its files alone, so that nothing in it is run or obeyed. */

import { exists, ifPresent } from "./fs.ts";
import { ancestors, join, resolve } from "./path.ts";
import { denoAllows } from "./permissions.ts";

export interface Repository {
  /** The top of the work tree. */
  readonly top: string;
  /** This work tree's own HEAD and index. */
  readonly gitDir: string;
  /** What all work trees share: objects, refs, hooks and config. */
  readonly commonDir: string;
}

/** All that a `.git` holds where it is a file. */
const GIT_FILE = /^gitdir: ([^\0]+)$/;

/** The nearest repository at or above an absolute folder. */
export function findRepository(folder: string): Repository | undefined {
  for (const top of ancestors(folder)) {
    if (!denoAllows("read", join(top, ".git"))) return;
    const repository = repositoryAt(top);
    if (repository) return repository;
  }
}

/** The repository whose work tree begins in this very folder. */
export function repositoryAt(top: string): Repository | undefined {
  const dotGit = join(top, ".git");
  const info = ifPresent(() => Deno.statSync(dotGit));
  const named = info?.isFile ? GIT_FILE.exec(Deno.readTextFileSync(dotGit).trim())?.[1] : undefined;
  if (!info?.isDirectory && named === undefined) return;
  const gitDir = resolve(top, named ?? ".git");
  if (!exists(join(gitDir, "HEAD"))) return;
  const common = ifPresent(() => Deno.readTextFileSync(join(gitDir, "commondir")));
  return { top, gitDir, commonDir: resolve(gitDir, common?.trim() ?? ".") };
}
