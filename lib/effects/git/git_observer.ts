/** Observes a whole repository as git sees it, and keeps the content of its files. */

import { snapshotStore } from "../../ledger/root.ts";
import { git, GitFailed } from "../../platform/git.ts";
import { relative, resolve } from "../../platform/path.ts";
import type { Repository } from "../../platform/repository.ts";
import { Documents } from "../documents.ts";
import { compareControl, headCommit, isControlPath, overlayControl } from "../git_control.ts";
import {
  BROKEN,
  type Change,
  type Comparison,
  HEAD,
  type Observer,
  type ObserverOptions,
  type Snapshot,
  type SnapshotContent,
  SnapshotLost,
} from "../observer.ts";
import { ScanCache } from "../scan_cache.ts";
import { differences, overlaid, rowsOf, sortedByPath, type Table } from "../table.ts";
import { flatten, ignoredAmong } from "./ignore_rules.ts";
import type { Manifest } from "./manifest.ts";
import { restoreModes } from "./modes.ts";
import { ObjectStore, type TreeChange } from "./object_store.ts";
import { isCommitOf, ProjectFiles, UNCOMMITTED } from "./project_files.ts";
import { undo } from "./restore.ts";
import { type Parts, Scanner } from "./scanner.ts";
import type { Watched } from "./watched.ts";
import { WorkIndex } from "./work_index.ts";

interface FileChanges {
  /** Those with content on each side that has the file. */
  readonly stored: readonly TreeChange[];
  readonly hashed: readonly Change[];
  /** Stored files of which only the permissions differ. */
  readonly modes: readonly Change[];
}

export class GitObserver implements Observer, SnapshotContent {
  readonly content: SnapshotContent = this;
  readonly #workdir: string;
  readonly #parts: Parts;
  readonly #scanner: Scanner;

  constructor(options: ObserverOptions, repository: Repository, watched: Watched | undefined) {
    const root = Deno.realPathSync(options.root);
    const folder = snapshotStore(root);
    const store = new ObjectStore(folder, repository.top);
    const index = new WorkIndex(store, new ScanCache(folder, "git", repository.top));
    const own = [root, ...options.excluded];
    this.#workdir = options.workdir;
    const documents = new Documents(folder);
    const projectFiles = new ProjectFiles(repository, documents, folder);
    const prefix = relative(repository.top, options.workdir);
    this.#parts = { repository, prefix, own, watched, documents, store, index, projectFiles };
    this.#scanner = new Scanner(this.#parts);
  }

  async snapshot(since?: Snapshot): Promise<Snapshot> {
    const earlier = since === undefined ? undefined : await this.#load(since);
    return this.#parts.documents.put(await this.#scanner.scan(earlier));
  }

  async compare(before: Snapshot, after: Snapshot): Promise<Comparison> {
    const [from, to] = [await this.#load(before), await this.#load(after)];
    const { stored, hashed, modes } = await this.#fileChanges(from, to);
    const files = [...stored, ...hashed, ...modes];
    const committed = await this.#committed(from, to, new Set(files.map(({ path }) => path)));
    const { changes, notes } = await this.#controlChanges(from, to);
    return { changes: this.#report([...files, ...committed], changes), notes };
  }

  async overlay(base: Snapshot, source: Snapshot, paths: readonly string[]): Promise<Snapshot> {
    const { documents, store } = this.#parts;
    const [under, over] = [await this.#load(base), await this.#load(source)];
    const taken = new Set(paths.map((path) => this.#fromTop(path)));
    const ruleFiles = [...taken, ...paths.filter(isControlPath)];
    const rules = rowsOf(overlaid(new Map(under.rules), new Map(over.rules), ruleFiles));
    const changes = await this.#treeChanges(under, over);
    const [hashedUnder, hashedOver] = [new Map(under.hashed), new Map(over.hashed)];
    if (flatten(rules) !== flatten(under.rules)) {
      // Files that only the new rules bring into view must come with them.
      const all = [...changes, ...differences(hashedUnder, hashedOver)];
      for (const path of await this.#outOfView(under, all)) taken.add(path);
    }
    const project = under.project === over.project ? under.project : await documents.putTable(
      await this.#overlayProject(under, over, [...taken], paths.includes(HEAD)),
    );
    const modesUnder = await documents.getTable(under.modes);
    const modesOver = await documents.getTable(over.modes);
    const manifest: Manifest = {
      prefix: under.prefix,
      tree: await store.apply(under.tree, changes.filter(({ path }) => taken.has(path))),
      modes: await documents.putTable(overlaid(modesUnder, modesOver, [...taken])),
      hashed: rowsOf(overlaid(hashedUnder, hashedOver, [...taken])),
      rules,
      project,
      control: overlayControl(under.control, over.control, paths),
    };
    return documents.put(manifest);
  }

  async tracked(snapshot: Snapshot, paths: readonly string[]): Promise<string[]> {
    const files = await this.#parts.documents.getTable((await this.#load(snapshot)).project);
    return paths.filter((path) => isControlPath(path) || files.has(this.#fromTop(path)));
  }

  async diff(
    before: Snapshot,
    after: Snapshot,
    format: "patch" | "stat",
    write: (chunk: Uint8Array) => void,
  ): Promise<readonly Change[]> {
    const { store } = this.#parts;
    const [from, to] = [await this.#load(before), await this.#load(after)];
    const { stored, hashed } = await this.#fileChanges(from, to);
    await store.require(stored.flatMap((change) => [change.from, change.to]));
    const shown = await store.apply(from.tree, stored);
    const style = format === "patch" ? "--binary" : "--stat";
    const args = ["diff-tree", "-r", "--no-renames", style, from.tree, shown];
    for await (const chunk of store.output(args)) write(chunk);
    return this.#report(hashed, (await this.#controlChanges(from, to)).changes);
  }

  async restore(current: Snapshot, target: Snapshot): Promise<readonly Change[]> {
    const [from, to] = [await this.#load(target), await this.#load(current)];
    const { stored, hashed, modes } = await this.#fileChanges(from, to);
    await this.#parts.store.require(stored.flatMap((change) => [change.from, change.to]));
    const blocked = await undo(this.#parts.store, this.#workdir, stored);
    const restored = [...new Set<Change>(stored).difference(new Set(blocked)), ...modes];
    restoreModes(
      this.#parts.store.top,
      restored.map(({ path }) => path),
      await this.#parts.documents.getTable(from.modes),
    );
    return this.#report([...hashed, ...blocked], (await this.#controlChanges(from, to)).changes);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using _ = this.#parts.store;
    await this.#parts.index.save();
    await this.#parts.projectFiles.save();
  }

  async #load(snapshot: Snapshot): Promise<Manifest> {
    const { documents, store, prefix } = this.#parts;
    const manifest = await documents.get<Manifest>(snapshot);
    if (manifest.prefix !== prefix) {
      throw new SnapshotLost(
        `snapshot ${snapshot} is of another repository than the one now at ${store.top}.`,
      );
    }
    for (const table of [manifest.project, manifest.modes]) await documents.requireTable(table);
    if (await store.has(manifest.tree)) return manifest;
    throw new SnapshotLost(`the files of snapshot ${snapshot} are gone from the store.`);
  }

  async #treeChanges(from: Manifest, to: Manifest): Promise<TreeChange[]> {
    try {
      return await this.#parts.store.changes(from.tree, to.tree);
    } catch (cause) {
      if (!(cause instanceof GitFailed)) throw cause;
      throw new SnapshotLost(`the snapshot store is damaged: ${cause.message}`, { cause });
    }
  }

  async #fileChanges(from: Manifest, to: Manifest): Promise<FileChanges> {
    const inTrees = new Map((await this.#treeChanges(from, to)).map((it) => [it.path, it]));
    // A file that crossed the size limit left one side and joined the other.
    const hashed = differences(new Map(from.hashed), new Map(to.hashed)).map((change): Change =>
      inTrees.delete(change.path) ? { path: change.path, kind: "modified" } : change
    );
    const stored = [...inTrees.values()];
    const seen = new Set([...stored, ...hashed].map(({ path }) => path));
    const modes = differences(...await this.#parts.documents.getUnshared(from.modes, to.modes))
      .filter(({ path }) => !seen.has(path))
      .map(({ path }): Change => ({ path, kind: "modified" }));
    const skipped = await this.#outOfView(from, [...stored, ...hashed, ...modes]);
    const counts = ({ path }: Change) => !skipped.has(path);
    return {
      stored: stored.filter(counts),
      hashed: hashed.filter(counts),
      modes: modes.filter(counts),
    };
  }

  /** A repository that was made anew looks as if HEAD had only moved, but its history is gone. */
  async #controlChanges(from: Manifest, to: Manifest): Promise<Comparison> {
    const { changes, notes } = compareControl(from.control, to.control);
    const paths = changes.map(({ path }) => path);
    const commit = paths.includes(HEAD) && !paths.includes(BROKEN) && headCommit(from.control);
    if (!commit || await this.#hasCommit(commit)) return { changes, notes };
    return {
      changes: [...changes, { path: BROKEN, kind: "modified" }],
      notes: [`the repository no longer has ${commit.slice(0, 12)}, which HEAD was at`, ...notes],
    };
  }

  #hasCommit(commit: string): Promise<boolean> {
    return git(this.#parts.repository, ["cat-file", "-e", commit]).then(() => true, noIfGitFailed);
  }

  /** The changed paths that were ignored at `from`, and neither tracked nor watched. */
  async #outOfView(from: Manifest, changes: readonly Change[]): Promise<Set<string>> {
    const { documents, store, watched } = this.#parts;
    const paths = changes.map(({ path }) => path).filter((path) => !watched?.has(path));
    const ignored = await ignoredAmong(store, flatten(from.rules), paths);
    return ignored.size === 0
      ? ignored
      : ignored.difference(await documents.getTable(from.project));
  }

  /** What HEAD gained or lost although the work tree does not show it. */
  async #committed(from: Manifest, to: Manifest, shown: ReadonlySet<string>): Promise<Change[]> {
    if (from.project === to.project) return [];
    const { repository, documents, store } = this.#parts;
    const [before, after] = (await documents.getUnshared(from.project, to.project)).map(inHead);
    const changes = differences(before!, after!).filter(({ path }) => !shown.has(path));
    if (changes.length === 0) return [];
    const [entries, prints] = [await store.entries(from.tree), new Map(from.hashed)];
    const hidden: Change[] = [];
    for (const change of changes) {
      const held = { stored: entries.get(change.path), print: prints.get(change.path) };
      // A commit that git can no longer show may have held anything.
      const isSame = await isCommitOf(repository, store, after!.get(change.path), held)
        .catch(noIfGitFailed);
      if (!isSame) hidden.push(change);
    }
    return hidden;
  }

  /** With HEAD come the commits that only recorded what was there, which no `Change` names. */
  async #overlayProject(
    under: Manifest,
    over: Manifest,
    paths: readonly string[],
    withHead: boolean,
  ): Promise<Table> {
    const { documents } = this.#parts;
    const base = await documents.getTable(under.project);
    const source = await documents.getTable(over.project);
    if (!withHead) return overlaid(base, source, paths);
    const taken = new Set(paths);
    const left = (await this.#committed(under, over, taken)).map(({ path }) => path);
    return overlaid(source, base, left);
  }

  #fromTop(path: string): string {
    const { top } = this.#parts.repository;
    return top === this.#workdir ? path : relative(top, resolve(this.#workdir, path));
  }

  #report(files: readonly Change[], control: readonly Change[]): Change[] {
    const { top } = this.#parts.repository;
    const spelled = files.map(({ path, kind }) => ({
      path: top === this.#workdir ? path : relative(this.#workdir, `${top}/${path}`),
      kind,
    }));
    return sortedByPath([...spelled, ...control]);
  }
}

function noIfGitFailed(error: unknown): false {
  if (error instanceof GitFailed) return false;
  throw error;
}

function inHead(files: Table): Table {
  return new Map(files.entries().filter(([, entry]) => entry !== UNCOMMITTED));
}
