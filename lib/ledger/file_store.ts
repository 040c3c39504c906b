/** The default store: a folder for each run under `ROOT/runs`, and a file for each shared log. */

import { type Driver, driverIn, Lease } from "../lease/lease.ts";
import { exists, ifPresent, makeFolder, namesIn, syncFolder } from "../platform/fs.ts";
import { LOG_START, type LogEnd, type LogPosition, readLog } from "../platform/log.ts";
import { isInside, join, relative, resolve } from "../platform/path.ts";
import { prepareRoot } from "./root.ts";
import { IdTaken } from "./run_id.ts";
import { FileLog, type LogVisitor, type SharedLog } from "./shared_log.ts";
import type { Digests } from "./skim.ts";
import { skimAll, skimNewest } from "./skim_files.ts";
import type { Claim, EvidenceFile, RunFilter, RunLocation, Store } from "./store.ts";
import { byStart, type RunStanding, type RunSummary } from "./summary.ts";

/** What a run's folder holds for its driver, not as evidence. */
const DRIVERS_FILE = /^(journal\.jsonl|lease\.json|leases|running-\d+\.json|.*\.tmp)$/;

export class FileStore implements Store {
  readonly location: string;
  readonly privateVariables: readonly string[] = [];
  /** This root, and those that its runs' loops named. */
  readonly #roots: Set<string>;
  readonly #pointers: SharedLog;

  constructor(root: string) {
    this.location = root;
    this.#roots = new Set([root]);
    this.#pointers = this.log(
      "roots",
      (entry) => this.#roots.add(resolve(root, String(entry.root))),
    );
  }

  localFolders(): string[] {
    return [...this.#roots].map((root) => ifPresent(() => Deno.realPathSync(root)) ?? root);
  }

  async runIds(prefix: string): Promise<string[]> {
    await this.#pointers.refresh();
    return [...this.#roots].flatMap((root) =>
      namesIn(`${root}/runs`).filter((id) => id.startsWith(prefix) && exists(at(root, id).journal))
    );
  }

  standings(filter?: RunFilter): Promise<RunStanding[]> {
    return this.#skim("standing", filter);
  }

  summaries(filter?: RunFilter): Promise<RunSummary[]> {
    return this.#skim("summary", filter);
  }

  async locate(runId: string): Promise<RunLocation> {
    const here = at(this.location, runId);
    if (exists(here.journal)) return here;
    await this.#pointers.refresh();
    return [...this.#roots].map((root) => at(root, runId)).find(({ dir }) => exists(dir)) ?? here;
  }

  async readLines(
    runId: string,
    visit: (text: string, line: number) => void,
    from: LogPosition = LOG_START,
  ): Promise<LogEnd> {
    using file = Deno.openSync((await this.locate(runId)).journal);
    return readLog(file, from, visit);
  }

  async evidenceFiles(runId: string): Promise<EvidenceFile[]> {
    const { dir } = await this.locate(runId);
    const filesAt = (path: string): EvidenceFile[] => {
      const info = ifPresent(() => Deno.lstatSync(join(dir, path)));
      if (info?.isFile) return [{ path, executable: Boolean(info.mode! & 0o100) }];
      if (!info?.isDirectory) return [];
      return namesIn(join(dir, path)).sort().flatMap((name) => filesAt(`${path}/${name}`));
    };
    return namesIn(dir).filter((name) => !DRIVERS_FILE.test(name)).sort().flatMap(filesAt);
  }

  async readEvidence(runId: string, path: string): Promise<ReadableStream<Uint8Array> | undefined> {
    const { dir } = await this.locate(runId);
    const real = ifPresent(() => Deno.realPathSync(resolve(dir, path)));
    if (!real || !isInside(Deno.realPathSync(dir), real) || !Deno.statSync(real).isFile) return;
    return Deno.openSync(real).readable;
  }

  async driverOf(runId: string): Promise<Driver | undefined> {
    return driverIn((await this.locate(runId)).dir);
  }

  async create(runId: string, root: string = this.location): Promise<Claim> {
    if (root !== this.location) {
      const pointer = { root: relative(this.location, root) };
      await this.#pointers.transact(() => this.#roots.has(root) ? [] : [pointer]);
    }
    prepareRoot(root);
    const location = at(root, runId);
    // A copy that crashed leaves a folder with an empty journal, which is no run yet.
    const hasEntries = ifPresent(() => Deno.statSync(location.journal))?.size;
    if (hasEntries || (exists(location.dir) && driverIn(location.dir)?.alive)) {
      throw new IdTaken(runId);
    }
    const isFirst = !exists(`${root}/runs`);
    makeFolder(location.dir);
    syncFolder(`${root}/runs`);
    if (isFirst) syncFolder(root);
    return await claimAt(location);
  }

  async claim(runId: string): Promise<Claim> {
    const location = await this.locate(runId);
    prepareRoot(location.root);
    return await claimAt(location);
  }

  async remove(runId: string): Promise<void> {
    const { dir, journal } = await this.locate(runId);
    const lease = new Lease(dir);
    try {
      // Without its journal a folder is no run, so a crash leaves no half of one.
      Deno.removeSync(journal);
      Deno.removeSync(dir, { recursive: true });
    } finally {
      lease.release();
    }
  }

  log(name: string, visit: LogVisitor): SharedLog {
    return new FileLog(`${this.location}/${name}.jsonl`, visit, () => prepareRoot(this.location));
  }

  logNames(folder: string): Promise<string[]> {
    const files = namesIn(join(this.location, folder));
    return Promise.resolve(files.flatMap((name) => /^(.+)\.jsonl$/.exec(name)?.[1] ?? []));
  }

  async allLogNames(): Promise<string[]> {
    const names = (await this.logNames(".")).filter((name) => name !== "roots");
    for (const folder of namesIn(this.location).filter((name) => name !== "runs")) {
      for (const name of await this.logNames(folder)) names.push(`${folder}/${name}`);
    }
    return names;
  }

  async [Symbol.asyncDispose](): Promise<void> {}

  async #skim<Kind extends keyof Digests>(
    kind: Kind,
    { loop, last = Infinity }: RunFilter = {},
  ): Promise<Digests[Kind][]> {
    await this.#pointers.refresh();
    const files = [...this.#roots].flatMap((root) =>
      namesIn(`${root}/runs`).map((runId) => ({ runId, path: at(root, runId).journal }))
    );
    const wanted = (run: RunStanding): boolean => loop === undefined || run.loopId === loop;
    const found = last < files.length
      ? skimNewest(kind, files, last, wanted)
      : await skimAll(kind, files);
    return found.filter(wanted).sort(byStart).slice(-last);
  }
}

function at(root: string, runId: string): RunLocation {
  const dir = `${root}/runs/${runId}`;
  return { root, dir, journal: `${dir}/journal.jsonl` };
}

async function claimAt(location: RunLocation): Promise<Claim> {
  const { FileClaim } = await import("./file_claim.ts");
  return new FileClaim(location);
}
