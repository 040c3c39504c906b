/** Observes every file in the workdir by its hash. It needs no git, and keeps no content. */

import { snapshotStore } from "../ledger/root.ts";
import { relative } from "../platform/path.ts";
import { findRepository, repositoryAt } from "../platform/repository.ts";
import { Documents } from "./documents.ts";
import { ifReadable, type Known, refreshed, UNREADABLE } from "./fingerprints.ts";
import {
  compareControl,
  type Control,
  isControlPath,
  NO_CONTROL,
  overlayControl,
  readControl,
} from "./git_control.ts";
import type { Comparison, Observer, ObserverOptions, Snapshot } from "./observer.ts";
import { ScanCache } from "./scan_cache.ts";
import { differences, overlaid, sortedByPath } from "./table.ts";
import { walk } from "./walk.ts";

interface Manifest {
  /** Names a table of fingerprints. */
  readonly files: string;
  readonly control: Control;
}

interface Cached {
  readonly known: readonly [string, Known][];
  readonly table: string | undefined;
}

const CLOSED: Known = ["", UNREADABLE];
const MOST_READS_AT_ONCE = 8;

export class HashObserver implements Observer {
  readonly #workdir: string;
  readonly #own: readonly string[];
  readonly #documents: Documents;
  readonly #cache: ScanCache<Cached>;
  #known: Map<string, Known> | undefined;
  /** The stored form of `#known`, while it is up to date. */
  #table: string | undefined;
  #learned = false;

  constructor({ workdir, root, excluded }: ObserverOptions) {
    this.#workdir = workdir;
    this.#own = [Deno.realPathSync(root), ...excluded];
    this.#documents = new Documents(snapshotStore(root));
    this.#cache = new ScanCache(snapshotStore(root), "hash", workdir);
  }

  async snapshot(since?: Snapshot): Promise<Snapshot> {
    if (since !== undefined) await this.#load(since);
    const repository = findRepository(this.#workdir);
    const control = repository ? await readControl(repository, this.#own) : NO_CONTROL;
    const known = await this.#scan();
    if (this.#table === undefined || !await this.#documents.hasTable(this.#table)) {
      const prints = new Map(known.entries().map(([path, [, print]]) => [path, print]));
      this.#table = await this.#documents.putTable(prints);
    }
    return this.#documents.put({ files: this.#table, control } satisfies Manifest);
  }

  async compare(before: Snapshot, after: Snapshot): Promise<Comparison> {
    const [from, to] = [await this.#load(before), await this.#load(after)];
    const { changes, notes } = compareControl(from.control, to.control);
    const files = differences(...await this.#documents.getUnshared(from.files, to.files));
    return { changes: sortedByPath([...changes, ...files]), notes };
  }

  async overlay(base: Snapshot, source: Snapshot, paths: readonly string[]): Promise<Snapshot> {
    const documents = this.#documents;
    const [under, over] = [await this.#load(base), await this.#load(source)];
    const files = await documents.putTable(
      overlaid(await documents.getTable(under.files), await documents.getTable(over.files), paths),
    );
    const control = overlayControl(under.control, over.control, paths);
    return documents.put({ files, control } satisfies Manifest);
  }

  async tracked(snapshot: Snapshot, paths: readonly string[]): Promise<string[]> {
    const files = await this.#documents.getTable((await this.#load(snapshot)).files);
    return paths.filter((path) => isControlPath(path) || files.has(path));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#learned) await this.#cache.save({ known: [...this.#known!], table: this.#table });
  }

  async #load(snapshot: Snapshot): Promise<Manifest> {
    const manifest = await this.#documents.get<Manifest>(snapshot);
    await this.#documents.requireTable(manifest.files);
    return manifest;
  }

  async #scan(): Promise<Map<string, Known>> {
    if (!this.#known) {
      const cached = (await this.#cache.load())?.value;
      [this.#known, this.#table] = [new Map(cached?.known), cached?.table];
    }
    const known = this.#known;
    const now = Date.now();
    const { paths, repositories } = this.#list();
    let reads: Promise<void>[] = [];
    for (const path of paths) {
      const file = `${this.#workdir}/${path}`;
      const info = ifReadable(() => Deno.lstatSync(file));
      const earlier = known.get(path);
      const current = info && !info.isDirectory ? refreshed(file, info, earlier, now) : CLOSED;
      if (current === earlier) continue;
      reads.push(Promise.resolve(current).then((value) => this.#learn(path, value)));
      if (reads.length < MOST_READS_AT_ONCE) continue;
      await Promise.all(reads);
      reads = [];
    }
    await Promise.all(reads);
    for (const folder of repositories) {
      const repository = repositoryAt(`${this.#workdir}/${folder}`);
      if (!repository) continue;
      for (const [name, print] of (await readControl(repository, this.#own)).files) {
        paths.push(`${folder}/${name}`);
        this.#learn(`${folder}/${name}`, ["", print]);
      }
    }
    if (known.size !== paths.length) {
      const present = new Set(paths);
      for (const path of known.keys()) if (!present.has(path)) this.#learn(path, undefined);
    }
    return known;
  }

  /** Of a git directory only the control files count: the rest changes when git merely looks. */
  #list(): { paths: string[]; repositories: string[] } {
    const own = new Set(this.#own.map((folder) => relative(this.#workdir, folder)));
    const [paths, repositories]: [string[], string[]] = [[], []];
    walk(this.#workdir, {
      enters(path, { name, isDirectory }) {
        if (name !== ".git") return !own.has(path);
        if (path !== name) repositories.push(path.slice(0, -"/.git".length));
        return !isDirectory && path !== name;
      },
      found: (path) => paths.push(path),
    });
    return { paths: [...new Set(paths)], repositories };
  }

  #learn(path: string, current: Known | undefined): void {
    const earlier = this.#known!.get(path);
    if (earlier?.[1] !== current?.[1]) this.#table = undefined;
    this.#learned ||= this.#table === undefined || earlier?.[0] !== current?.[0];
    if (current) this.#known!.set(path, current);
    else this.#known!.delete(path);
  }
}
