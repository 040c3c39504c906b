/** What steers git in a repository: hooks, config, excludes and refs, all read as plain files. */

import { exists, namesIn } from "../platform/fs.ts";
import { sha256 } from "../platform/hash.ts";
import { isInside, relative } from "../platform/path.ts";
import type { Repository } from "../platform/repository.ts";
import { fingerprint, ifReadable } from "./fingerprints.ts";
import {
  isDangerous,
  isGranted,
  personalFile,
  plainText,
  readConfig,
  readPersonalConfig,
  resolveConfigPath,
  type Setting,
} from "./git_config.ts";
import { BROKEN, type Change, type Comparison, EXCLUDE, HEAD } from "./observer.ts";
import { differences, overlaid, type Rows, rowsOf } from "./table.ts";
import { filesBelow, walk } from "./walk.ts";

export interface Control {
  /** By the names that a `Change` gives them. */
  readonly files: Rows;
  /** The commit of every local branch. */
  readonly branches: Rows;
  /** The one that is checked out. */
  readonly branch: string | null;
}

export const NO_CONTROL: Control = { files: [], branches: [], branch: null };

export function isControlPath(path: string): boolean {
  return isInside(".git", path);
}

/** `own` are vernier's folders, whose lines in the exclude file are not a step's doing. */
export async function readControl(
  repository: Repository,
  own: readonly string[],
): Promise<Control> {
  const { top, gitDir, commonDir } = repository;
  const files = new Map<string, string>();
  await addCode(files, ".git", repository, readPersonalConfig());
  for (const name of submodulesIn(`${gitDir}/modules`)) {
    const folder = `${gitDir}/modules/${name}`;
    await addCode(files, `.git/modules/${name}`, { top, gitDir: folder, commonDir: folder }, []);
  }
  const ownLines = own.map((folder) => `/${relative(top, folder)}/`);
  const excludes = plainText(`${commonDir}/info/exclude`).split(/\r?\n/)
    .filter((line) => /^[^#]/.test(line) && !ownLines.includes(line.replace(/\\(.)/g, "$1")));
  files.set(EXCLUDE, sha256(excludes.join("\n")));

  const branches = readBranches(commonDir);
  const head = plainText(`${gitDir}/HEAD`).trim();
  const branch = /^ref: refs\/heads\/(.*)/.exec(head)?.[1] ?? null;
  // Refs in a reftable cannot be read as text, so there any ref that moves counts as HEAD.
  const commit = branches.get(branch ?? "") ?? plainText(`${gitDir}/reftable/tables.list`);
  files.set(HEAD, `${head} ${commit}`);
  return { files: rowsOf(files), branches: rowsOf(branches), branch };
}

/** Git cannot read the repository, for this reason. */
export function broken(control: Control, cause: string): Control {
  return { ...control, files: rowsOf(new Map(control.files).set(BROKEN, cause)) };
}

/** Where there is no repository no ref has moved, but hooks and config will count once it is back. */
export function withRefsOf(earlier: Control, { files }: Control): Control {
  const head = new Map(earlier.files).get(HEAD)!;
  return { ...earlier, files: rowsOf(new Map(files).set(HEAD, head)) };
}

/** The commit that is checked out, if there is one and plain files show it. */
export function headCommit({ files, branches, branch }: Control): string | undefined {
  const named = branch === null ? new Map(files).get(HEAD) : new Map(branches).get(branch);
  return /^[0-9a-f]{40,}/.exec(named ?? "")?.[0];
}

/** Every file that may hold a repository's settings, those of its submodules too. */
export function configFiles({ gitDir, commonDir }: Repository): string[] {
  const submodules = submodulesIn(`${gitDir}/modules`).map((name) => `${gitDir}/modules/${name}`);
  return [...new Set([commonDir, gitDir, ...submodules])]
    .flatMap((folder) => [`${folder}/config`, `${folder}/config.worktree`]);
}

/** The ignore files that lie outside the work tree, the weakest first. */
export function outerIgnoreFiles(repository: Repository): string[] {
  const settings = [...readPersonalConfig(), ...localConfig(repository)];
  const named = settings.findLast(({ key, conditional }) =>
    key === "core.excludesfile" && !conditional
  );
  const personal = named ? resolveConfigPath(repository.top, named.value) : personalFile("ignore");
  return [personal, `${repository.commonDir}/info/exclude`];
}

export function compareControl(before: Control, after: Control): Comparison {
  const [from, to] = [new Map(before.branches), new Map(after.branches)];
  const notes = differences(from, to)
    .filter(({ path, kind }) => kind !== "added" && path !== after.branch)
    // Runs that share a repository move their own branches all the time.
    .filter(({ path }) => !path.startsWith("vernier/"))
    .map(({ path, kind }) => {
      const [was, is] = [from, to].map((branches) => branches.get(path)?.slice(0, 12));
      return kind === "deleted"
        ? `branch ${path} was deleted; it was at ${was}`
        : `branch ${path} moved from ${was} to ${is}`;
    });
  const [earlier, files] = [new Map(before.files), new Map(after.files)];
  if (files.has(BROKEN) && !earlier.has(BROKEN)) {
    notes.unshift(`git can no longer read the repository: ${files.get(BROKEN)}`);
  }
  const changes = differences(earlier, files)
    .map((change): Change => change.path === BROKEN ? { ...change, kind: "modified" } : change);
  return { changes, notes };
}

export function overlayControl(base: Control, source: Control, paths: readonly string[]): Control {
  const files = rowsOf(overlaid(new Map(base.files), new Map(source.files), paths));
  return { ...paths.includes(HEAD) ? source : base, files };
}

function localConfig({ gitDir, commonDir }: Repository): Setting[] {
  return [...readConfig(`${commonDir}/config`), ...readConfig(`${gitDir}/config.worktree`)];
}

/** Adds the hooks and the dangerous settings of one git directory. */
async function addCode(
  files: Map<string, string>,
  prefix: string,
  repository: Repository,
  personal: readonly Setting[],
): Promise<void> {
  const local = localConfig(repository);
  const dangerous = local.filter(isDangerous).map(({ key, value }) => [key, value]);
  files.set(`${prefix}/config`, sha256(JSON.stringify(dangerous)));

  const named = [...personal, ...local].filter(({ key }) => key === "core.hookspath")
    .map(({ value }) => resolveConfigPath(repository.top, value));
  for (const folder of new Set([`${repository.commonDir}/hooks`, ...named].filter(isGranted))) {
    const deep = !isInside(folder, repository.top);
    for (const name of ifReadable(() => deep ? filesBelow(folder) : namesIn(folder)) ?? []) {
      if (name.endsWith(".sample")) continue;
      const path = `${prefix}/hooks/${name}`;
      files.set(path, (files.get(path) ?? "") + await hookPrint(`${folder}/${name}`));
    }
  }
}

/** A hook that is a link runs what it points to, so that counts too. */
async function hookPrint(path: string): Promise<string> {
  const info = ifReadable(() => Deno.lstatSync(path));
  if (!info) return "";
  const target = info.isSymlink ? ifReadable(() => Deno.statSync(path)) : undefined;
  return await fingerprint(path, info) + (target ? await fingerprint(path, target) : "");
}

/** The git directories below `modules`. A submodule's name can hold slashes. */
function submodulesIn(modules: string): string[] {
  const names: string[] = [];
  walk(modules, {
    enters(path, { isDirectory }) {
      if (!isDirectory || !exists(`${modules}/${path}/HEAD`)) return isDirectory;
      const inner = submodulesIn(`${modules}/${path}/modules`);
      names.push(path, ...inner.map((name) => `${path}/modules/${name}`));
      return false;
    },
    found() {},
  });
  return names;
}

function readBranches(commonDir: string): Map<string, string> {
  const packed = plainText(`${commonDir}/packed-refs`).matchAll(/^(\w+) refs\/heads\/(.+)$/gm);
  const branches = new Map(Array.from(packed, ([, commit, name]) => [name!, commit!]));
  for (const name of filesBelow(`${commonDir}/refs/heads`)) {
    const commit = plainText(`${commonDir}/refs/heads/${name}`).trim();
    if (commit && !name.endsWith(".lock")) branches.set(name, commit);
  }
  return branches;
}
