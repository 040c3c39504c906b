/** What a task's processes can reach when they run in a sandbox. */

import type { Launch } from "../agents/executor.ts";
import { harmlessText, readConfig } from "../effects/git_config.ts";
import { configFiles } from "../effects/git_control.ts";
import { mayWrite, type Task } from "../loop/plan.ts";
import type { Environment } from "../platform/env.ts";
import { exists, ifPresent, makeFolder, PRIVATE_FILE } from "../platform/fs.ts";
import { ancestors, dirname, isInside, join } from "../platform/path.ts";
import { denoAllows } from "../platform/permissions.ts";
import { findRepository, type Repository } from "../platform/repository.ts";
import { sandboxed } from "../sandbox/bubblewrap.ts";
import { credentialPaths } from "../sandbox/credentials.ts";
import { writablePaths } from "./needs.ts";
import type { Run } from "./run.ts";

export interface Place {
  readonly workdir: string;
  readonly env: Environment;
  /** The execution's own folder. */
  readonly scratch: string;
  /** An agent or a config executor has to reach its model. */
  readonly isExecutor: boolean;
  /** A check leaves by-products, whatever its step's scope. What else it changes is judged later. */
  readonly leavesByproducts: boolean;
}

export function enclose(
  run: Run,
  task: Task,
  launch: Launch,
  { workdir, env, scratch, isExecutor, leavesByproducts }: Place,
): string[] {
  const { claim, store, state: { settings: { untrusted } } } = run;
  const repository = findRepository(workdir);
  const gitPaths = repository
    ? [join(repository.top, ".git"), repository.gitDir, repository.commonDir]
    : [];
  const given = [
    `${claim.dir}/skills-snapshot`,
    ...isExecutor && untrusted ? [untrusted.folder] : [],
    ...launch.argv.filter((word) => word.startsWith(`${claim.dir}/`)),
  ];
  const [listed, own] = [writablePaths(task, workdir, env), launch.state ?? []];
  for (const path of untrusted ? listed : []) refuseLinks(path, repository!.top);
  for (const path of [...listed, ...own]) create(path);
  return sandboxed(launch.argv, workdir, env, {
    writable: [...mayWrite(task) || leavesByproducts ? [workdir] : [], ...listed],
    readOnly: gitPaths,
    hidden: [
      ...store.localFolders(),
      claim.root,
      ...pathsToHide(launch.unseen ?? [], workdir, repository?.top),
      ...repository ? [join(repository.commonDir, "hooks")] : [],
      ...credentialPaths(run.env).filter((path) => !own.includes(path)),
    ],
    shown: [
      ...given.map((path) => [path, path] as const),
      ...repository ? harmlessConfigs(repository, scratch) : [],
    ],
    own: [...own, scratch],
    nests: launch.nests,
    network: isExecutor || (task.definition.network ?? false),
  });
}

/** A CI runner's checkout keeps its token in git's config, and again in each submodule's. */
function harmlessConfigs(repository: Repository, scratch: string): [copy: string, file: string][] {
  return configFiles(repository).filter(exists).map((file, index) => {
    const copy = `${scratch}.gitconfig${index || ""}`;
    Deno.writeTextFileSync(copy, harmlessText(readConfig(file)), { mode: PRIVATE_FILE });
    return [copy, file];
  });
}

function pathsToHide(names: readonly string[], workdir: string, top = workdir): string[] {
  const paths = [...ancestors(workdir)].filter((folder) => isInside(top, folder))
    .flatMap((folder) => names.map((name) => join(folder, name)));
  for (const path of paths) refuseLinks(path, top);
  return paths;
}

/** A mount would land wherever the checkout's author pointed a link. */
function refuseLinks(path: string, top: string): void {
  const link = [...ancestors(path)].find((part) =>
    isInside(top, part) && ifPresent(() => Deno.lstatSync(part))?.isSymlink
  );
  if (link) throw new Error(`the sandbox cannot mount over ${link}, an untrusted symlink`);
}

/** Only what exists can be made writable. */
function create(path: string): void {
  if (!denoAllows("write", path) || exists(path)) return;
  const isFile = path.endsWith(".json");
  makeFolder(isFile ? dirname(path) : path);
  if (isFile) Deno.writeTextFileSync(path, "{}\n", { mode: PRIVATE_FILE });
}
