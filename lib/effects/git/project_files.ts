/** What the user's repository holds: the paths in its index, and the content of its HEAD. */

import { exists, ifPresent, namesIn } from "../../platform/fs.ts";
import { git, gitOutput, splitRecords } from "../../platform/git.ts";
import { type Repository, repositoryAt } from "../../platform/repository.ts";
import type { Documents } from "../documents.ts";
import { digestOfStream, stampOf } from "../fingerprints.ts";
import { ScanCache } from "../scan_cache.ts";
import type { Table } from "../table.ts";
import { type ObjectStore, treeEntries } from "./object_store.ts";

/** Stands for a file that is tracked, but has no entry in this repository's HEAD. */
export const UNCOMMITTED = "";
const SUBMODULE = "160000";

export interface Project {
  /** Names the stored table. */
  readonly name: string;
  readonly paths: ReadonlySet<string>;
}

interface Cached {
  readonly name: string;
  readonly stamp: string;
  readonly submodules: readonly string[];
}

/** Asks git again only when HEAD, an index or the layout of the repository has changed. */
export class ProjectFiles {
  readonly #repository: Repository;
  readonly #documents: Documents;
  readonly #cache: ScanCache<Cached>;
  #cached: Cached | undefined;
  #project: Project | undefined;
  #learned = false;

  constructor(repository: Repository, documents: Documents, store: string) {
    this.#repository = repository;
    this.#documents = documents;
    this.#cache = new ScanCache(store, "project", repository.top);
  }

  /** `head` is any text that differs whenever HEAD does. */
  async read(head: string): Promise<Project> {
    const cached = this.#cached ??= (await this.#cache.load())?.value;
    const own = `${head} ${indexStamp(this.#repository)} ${layoutStamp(this.#repository)}`;
    const holds = cached?.stamp === own + this.#stampOf(cached?.submodules ?? []);
    if (holds && await this.#documents.hasTable(cached.name)) {
      return this.#project ??= await this.stored(cached.name);
    }
    const files = await readTracked(this.#repository);
    const [name, submodules] = [await this.#documents.putTable(files), submodulesOf(files)];
    this.#cached = { name, submodules, stamp: own + this.#stampOf(submodules) };
    this.#learned = true;
    return this.#project = { name, paths: new Set(files.keys()) };
  }

  async stored(name: string): Promise<Project> {
    return { name, paths: new Set((await this.#documents.getTable(name)).keys()) };
  }

  async save(): Promise<void> {
    if (this.#learned) await this.#cache.save(this.#cached!);
  }

  #stampOf(submodules: readonly string[]): string {
    return submodules.map((folder) => repositoryAt(`${this.#repository.top}/${folder}`))
      .map((submodule) => submodule && indexStamp(submodule)).join();
  }
}

function submodulesOf(files: Table): string[] {
  return [...files.keys().filter((path) => files.get(path)!.startsWith(SUBMODULE))];
}

/** Differs whenever the index does, which git replaces whole and ends with a checksum. */
function indexStamp({ gitDir }: Repository): string {
  using file = ifPresent(() => Deno.openSync(`${gitDir}/index`));
  if (!file) return "";
  const info = file.statSync();
  const checksum = new Uint8Array(Math.min(20, info.size));
  file.seekSync(-checksum.length, Deno.SeekMode.End);
  file.readSync(checksum);
  return `${stampOf(info)} ${checksum.toHex()}`;
}

/** Differs after the usual ways to break a repository that leave its HEAD and index alone. */
function layoutStamp({ commonDir }: Repository): string {
  const config = ifPresent(() => Deno.statSync(`${commonDir}/config`));
  const counts = ["objects", "objects/pack"].map((name) => namesIn(`${commonDir}/${name}`).length);
  return `${config && stampOf(config)} ${exists(`${commonDir}/refs`)} ${counts}`;
}

/** Every tracked path, those of submodules too, with its `MODE ID` in HEAD. */
async function readTracked(repository: Repository): Promise<Table> {
  const [staged, files] = await Promise.all([
    git(repository, ["ls-files", "-z"]),
    readHead(repository),
  ]);
  for (const path of splitRecords(staged.stdout)) {
    if (!files.has(path)) files.set(path, UNCOMMITTED);
  }
  for (const folder of submodulesOf(files)) {
    const submodule = repositoryAt(`${repository.top}/${folder}`);
    if (!submodule) continue;
    for (const path of (await readTracked(submodule)).keys()) {
      files.set(`${folder}/${path}`, UNCOMMITTED);
    }
  }
  return files;
}

async function readHead(repository: Repository): Promise<Map<string, string>> {
  const head = await git(repository, ["rev-parse", "--quiet", "--verify", "HEAD"], { answers: 1 });
  if (head.code === 1) return new Map();
  const { stdout } = await git(repository, ["ls-tree", "-r", "-z", head.text().trim()]);
  return treeEntries(splitRecords(stdout));
}

/** A file as a snapshot has it: an entry of its tree, or a fingerprint. */
export type Held = { readonly stored: string | undefined; readonly print: string | undefined };

/** Whether a commit's entry is just what a snapshot held, allowing for converted line ends. */
export async function isCommitOf(
  repository: Repository,
  store: ObjectStore,
  committed: string | undefined,
  { stored, print }: Held,
): Promise<boolean> {
  if (committed === undefined) return stored === undefined && print === undefined;
  if (committed === stored) return true;
  const [mode, id] = committed.split(" ");
  const [heldMode, heldId] = (stored ?? print ?? "").split(" ");
  if (mode === SUBMODULE || heldId === undefined) return false;
  const blob = gitOutput(repository, ["cat-file", "blob", id!]);
  if (stored === undefined) return await digestOfStream(blob) === heldId;
  if (mode !== heldMode) return false;
  const held = store.output(["cat-file", "blob", heldId]);
  return await digestOfStream(withoutReturns(blob)) === await digestOfStream(withoutReturns(held));
}

async function* withoutReturns(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) yield chunk.filter((byte) => byte !== 13);
}
