/**
 * Decides which files a snapshot holds: those that git would not ignore now, and those that it
 * would not have ignored at the snapshot before. So one snapshot can both end a step that edited
 * `.gitignore`, and begin the next.
 */

import { exists } from "../../platform/fs.ts";
import { GitFailed } from "../../platform/git.ts";
import { isInside, relative } from "../../platform/path.ts";
import { type Repository, repositoryAt } from "../../platform/repository.ts";
import type { Documents } from "../documents.ts";
import { broken, type Control, outerIgnoreFiles, readControl, withRefsOf } from "../git_control.ts";
import { HEAD } from "../observer.ts";
import {
  flatten,
  ignoredAmong,
  isIgnoreFile,
  literalPattern,
  NEVER_IGNORED,
  patternsIn,
  readRules,
  rulesFile,
} from "./ignore_rules.ts";
import type { Manifest } from "./manifest.ts";
import type { ObjectStore } from "./object_store.ts";
import type { Project, ProjectFiles } from "./project_files.ts";
import type { Watched } from "./watched.ts";
import type { WorkIndex } from "./work_index.ts";

export interface Parts {
  readonly repository: Repository;
  /** The workdir, from the top. */
  readonly prefix: string;
  /** vernier's own folders, as real paths. */
  readonly own: readonly string[];
  readonly watched: Watched | undefined;
  readonly documents: Documents;
  readonly store: ObjectStore;
  readonly index: WorkIndex;
  readonly projectFiles: ProjectFiles;
}

export class Scanner {
  readonly #parts: Parts;
  /** vernier's own folders, from the top. */
  readonly #own: readonly string[];
  #last: Manifest | undefined;

  constructor(parts: Parts) {
    const { own, repository: { top } } = parts;
    this.#parts = parts;
    this.#own = own.filter((folder) => folder !== top && isInside(top, folder))
      .map((folder) => relative(top, folder));
  }

  async scan(since: Manifest | undefined): Promise<Manifest> {
    const { repository, prefix, watched, store, index } = this.#parts;
    if (await index.open()) this.#last = undefined;
    const outer = outerIgnoreFiles(repository).flatMap(patternsIn).join("\n");
    const [suspects, others, { project, control }] = await allDone([
      index.suspects(),
      this.#others(`${outer}\n`, "--exclude-per-directory=.gitignore"),
      this.#readRepository(since),
    ]);
    const known = [...index.paths, ...others];
    const rules = readRules(store.top, outer, known.filter(isIgnoreFile));
    const [current, earlier] = [flatten(rules), flatten(since?.rules ?? rules)];

    // What is tracked, or was in the earlier snapshot, counts even if the rules ignore it.
    const follows = since !== undefined && since.tree === this.#last?.tree;
    const kept = new Set(since && !follows ? (await store.entries(since.tree)).keys() : []);
    const unseen = (path: string) => !index.paths.has(path);
    const candidates = new Set([
      ...suspects,
      ...others,
      ...earlier === current ? [] : await this.#others(earlier),
      ...since?.hashed.map(([path]) => path) ?? [],
      ...await this.#trackedAt(since, project),
      ...project.paths.values().filter(unseen),
      ...kept.values().filter(unseen),
      ...watched?.list((path) => !unseen(path) || this.#isOwn(path)) ?? [],
    ].filter((path) => !this.#isOwn(path)));

    const keeps = (path: string) => project.paths.has(path) || kept.has(path);
    const dropped = follows ? [] : await this.#leftOver([current, earlier], keeps);
    for (const path of dropped) candidates.delete(path);
    const { tree, hashed, modes: table } = await index.update(candidates, dropped);
    const modes = await this.#parts.documents.putTable(table);
    return this.#last = { prefix, tree, modes, hashed, rules, project: project.name, control };
  }

  /** A repository that has broken since an earlier snapshot is a change, and the files still count. */
  async #readRepository(since?: Manifest): Promise<{ project: Project; control: Control }> {
    const { repository, own, projectFiles } = this.#parts;
    // A step can point `.git` elsewhere, and then other hooks would run.
    const current = repositoryAt(repository.top);
    let control = await readControl(current ?? repository, own);
    if (!current && since) {
      control = exists(repository.commonDir) ? withRefsOf(since.control, control) : since.control;
    }
    let cause = ".git is gone, or is no repository";
    try {
      const head = new Map(control.files).get(HEAD)!;
      if (current || !since) return { project: await projectFiles.read(head), control };
    } catch (error) {
      if (!since || !(error instanceof GitFailed)) throw error;
      cause = error.message;
    }
    return { project: await projectFiles.stored(since.project), control: broken(control, cause) };
  }

  #isOwn(path: string): boolean {
    return this.#own.some((folder) => isInside(folder, path));
  }

  #excludes(rules: string): string[] {
    return [
      `--exclude-from=${rulesFile(this.#parts.store, "listing", rules)}`,
      ...[...NEVER_IGNORED, ...this.#own.map(literalPattern)].map((rule) => `--exclude=${rule}`),
    ];
  }

  #others(rules: string, ...more: string[]): Promise<string[]> {
    return this.#parts.index.others([...this.#excludes(rules), ...more]);
  }

  /** What was tracked at `since` and is no longer. */
  async #trackedAt(since: Manifest | undefined, project: Project): Promise<string[]> {
    if (!since || since.project === project.name) return [];
    const [earlier] = await this.#parts.documents.getUnshared(since.project, project.name);
    return [...earlier.keys().filter((path) => !project.paths.has(path))];
  }

  /** What the index has from another run or snapshot, and this one must not hold. */
  async #leftOver(
    ruleSets: readonly string[],
    keeps: (path: string) => boolean,
  ): Promise<string[]> {
    const { store, index, watched } = this.#parts;
    const known = [...index.paths];
    let loose = known.filter((path) => !keeps(path) && !watched?.has(path));
    for (const text of new Set(ruleSets)) {
      const ignored = await ignoredAmong(store, text, loose);
      loose = loose.filter((path) => ignored.has(path));
    }
    return [...loose, ...known.filter((path) => this.#isOwn(path))];
  }
}

/** As `Promise.all`, but a failure waits for the rest, so that no git outlives the scan. */
async function allDone<T extends readonly unknown[] | []>(
  tasks: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
