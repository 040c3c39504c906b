/** Git worktrees on branches of vernier's own: making them, committing to them, merging them. */

import type { Environment } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { exists, ifPresent, makeFolder, removeIfPresent } from "../platform/fs.ts";
import { git, type GitOptions, type GitPlace, joinRecords, splitRecords } from "../platform/git.ts";
import { randomHex } from "../platform/hash.ts";
import { dirname, isInside, join } from "../platform/path.ts";
import { findRepository, type Repository } from "../platform/repository.ts";
import { worktreesFolder } from "./folder.ts";

export interface Worktree extends GitPlace {
  readonly branch: string;
  /** The commit that it began at. */
  readonly base: string;
  /** Whether `base` holds work that its checkout had not committed. */
  readonly dirty: boolean;
}

const AUTHOR = {
  GIT_AUTHOR_NAME: "vernier",
  GIT_AUTHOR_EMAIL: "vernier@localhost",
  GIT_COMMITTER_NAME: "vernier",
  GIT_COMMITTER_EMAIL: "vernier@localhost",
};

/** These commits are the user's to merge, so their ignore rules and filters apply. Hooks do not. */
async function run(place: GitPlace, args: string[], options: GitOptions = {}): Promise<string> {
  const env = { ...AUTHOR, ...options.env };
  return (await git(place, args, { ...options, userConfig: true, env })).text().trim();
}

function head(place: GitPlace): Promise<string> {
  return run(place, ["rev-parse", "-q", "--verify", "HEAD^{commit}"], { answers: 1 });
}

async function isTreeOf(place: GitPlace, commit: string, tree: string): Promise<boolean> {
  return commit !== "" && tree === await run(place, ["rev-parse", `${commit}^{tree}`]);
}

function commitTree(
  place: GitPlace,
  tree: string,
  parent: string,
  message: string,
): Promise<string> {
  return run(place, ["commit-tree", "--no-gpg-sign", ...parent ? ["-p", parent] : [], tree], {
    stdin: message,
  });
}

/** The files that git neither tracks nor ignores. */
export async function untrackedIn(place: GitPlace, options: GitOptions = {}): Promise<string[]> {
  const args = ["ls-files", "-z", "--others", "--exclude-standard"];
  return splitRecords((await git(place, args, { ...options, userConfig: true })).stdout);
}

/** Untracked files with such names hold secrets, and are never committed. */
const SECRET_FILE = /(^|\/)\.env(?![^/]*\.(example|sample|template)$)[^/]*$/;

/** The untracked files that belong in a commit: no secrets, and no nested repository. */
async function newFilesIn(place: GitPlace, options: GitOptions = {}): Promise<string[]> {
  return (await untrackedIn(place, options)).filter((path) =>
    !SECRET_FILE.test(path) && !path.endsWith("/")
  );
}

async function stage(
  place: GitPlace,
  paths: readonly string[],
  options: GitOptions = {},
): Promise<string> {
  const args = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
  await run(place, args, { ...options, stdin: joinRecords(paths) });
  return await run(place, ["write-tree"], options);
}

async function stageAll(place: GitPlace, options: GitOptions): Promise<string> {
  await run(place, ["add", "--update"], options);
  return await stage(place, await newFilesIn(place, options), options);
}

/** A copy of a checkout's index, so that staging leaves the user's own alone. */
function spareIndex({ gitDir }: GitPlace): GitOptions & Disposable {
  const [own, spare] = [join(gitDir, "index"), join(gitDir, `vernier-index-${randomHex(12)}`)];
  ifPresent(() => {
    Deno.copyFileSync(own, spare);
    // Git trusts an entry only if it is older than the index.
    const { mtime } = Deno.statSync(own);
    Deno.utimeSync(spare, mtime!, mtime!);
  });
  return { env: { GIT_INDEX_FILE: spare }, [Symbol.dispose]: () => removeIfPresent(spare) };
}

/**
 * Makes a worktree with a checkout's files as they are now. One that a crash left is replaced.
 * `marks` go to the git that fills it, which can take long enough to outlive its driver.
 */
export async function addWorktree(
  checkout: Repository,
  name: string,
  marks: Environment,
): Promise<Worktree> {
  const top = join(worktreesFolder(), name);
  if (isInside(checkout.top, top)) {
    throw usageError(
      `${dirname(top)} is inside the repository. Set VERNIER_WORKTREES to a folder outside it.`,
    );
  }
  using index = spareIndex(checkout);
  const [tip, tree] = [await head(checkout), await stageAll(checkout, index)];
  const dirty = !await isTreeOf(checkout, tip, tree);
  const base = dirty
    ? await commitTree(checkout, tree, tip, "Uncommitted work that the run began with")
    : tip;

  const branch = `vernier/${name}`;
  makeFolder(dirname(top));
  if (exists(top)) await removeWorktree(checkout, { top, branch });
  await run(checkout, ["update-ref", `refs/heads/${branch}`, base]);
  await run(checkout, ["worktree", "add", "-q", "--force", "--force", top, branch], { env: marks });
  const made = findRepository(Deno.realPathSync(top))!;
  return { top: made.top, gitDir: made.gitDir, branch, base, dirty };
}

/** Sorts changed paths, from the top, into those that git can take and those that it leaves out. */
export async function sortOut(
  worktree: Worktree,
  paths: readonly string[],
): Promise<{ taken: string[]; left: string[] }> {
  const tracked = splitRecords((await git(worktree, ["ls-files", "-z"])).stdout);
  const known = new Set([...tracked, ...await newFilesIn(worktree)]);
  return {
    taken: paths.filter((path) => known.has(path)),
    left: paths.filter((path) => !known.has(path)),
  };
}

/** Commits these paths, and what a step has staged, to the worktree's branch, unless nothing is new. */
export async function commit(
  worktree: Worktree,
  paths: readonly string[],
  message: string,
): Promise<void> {
  const [tip, tree] = [await head(worktree), await stage(worktree, paths)];
  const same = await isTreeOf(worktree, tip, tree);
  const next = same ? tip : await commitTree(worktree, tree, tip, message);
  const ref = `refs/heads/${worktree.branch}`;
  await run(worktree, ["update-ref", ref, next]);
  // A step may have switched to a branch of its own.
  await run(worktree, ["symbolic-ref", "HEAD", ref]);
}

/**
 * Merges a worktree's branch into a checkout's files, and leaves its index and refs alone. On a
 * conflict nothing changes, and the conflicting paths are returned. Merging twice does no harm.
 * `beforeWriting` is called once the merge is worked out, and can reject to stop it.
 */
export async function mergeInto(
  checkout: GitPlace,
  { branch, base }: Worktree,
  beforeWriting: () => Promise<void>,
): Promise<string[]> {
  using index = spareIndex(checkout);
  const current = await stageAll(checkout, index);
  const ours = await commitTree(checkout, current, base, "The work tree before a merge");
  const merge = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"];
  const args = [...merge, ours, `refs/heads/${branch}`];
  const { code, stdout } = await git(checkout, args, { userConfig: true, answers: 1 });
  const [merged, ...conflicts] = splitRecords(stdout);
  if (code !== 0) return conflicts.length > 0 ? conflicts : [branch];
  await beforeWriting();
  await run(checkout, ["read-tree", "-m", "-u", current, merged!], index);
  return [];
}

/** Only for a worktree whose work is merged or kept elsewhere. */
export async function removeWorktree(
  checkout: GitPlace,
  { top, branch }: Pick<Worktree, "top" | "branch">,
): Promise<void> {
  removeIfPresent(top);
  // A crash may have come before git knew of it.
  await run(checkout, ["worktree", "remove", "--force", "--force", top], { answers: 128 });
  await run(checkout, ["update-ref", "-d", `refs/heads/${branch}`]);
}
