/**
 * A private temporary folder for one cell. Its owner holds a lock in it, so that the next pilot can
 * tell one that a killed driver left behind, with a credential inside, and remove it.
 */

import { type Environment, readEnv } from "../platform/env.ts";
import { createFile, ifPresent, makeFolder, namesIn, writeAll } from "../platform/fs.ts";
import { parseObject } from "../platform/lines.ts";
import { join } from "../platform/path.ts";
import { endTree, newTree, type ProcessTree, withMark } from "../platform/process_tree.ts";
import { removeFolder } from "./files.ts";

const PREFIX = "vernier-pilot-";
const LOCK = "lock";

export function tempFolder(): string {
  return readEnv("TMPDIR") ?? "/tmp";
}

export class Place implements AsyncDisposable {
  readonly dir: string = Deno.realPathSync(Deno.makeTempDirSync({ prefix: PREFIX }));
  readonly workdir: string = join(this.dir, "work");
  readonly #tree = newTree();
  readonly #lock = createFile(join(this.dir, `${LOCK}.new`));

  constructor() {
    this.#lock.lockSync(true);
    writeAll(this.#lock, JSON.stringify(this.#tree));
    // It is locked before it has its name, so no sweep can take it for a dead one.
    Deno.renameSync(join(this.dir, `${LOCK}.new`), join(this.dir, LOCK));
  }

  /** `env`, for processes that a sweep must be able to find. */
  marked(env: Environment): Environment {
    return withMark(env, this.#tree.mark);
  }

  /** `env`, with an empty home and temporary folder that belong to `user`. */
  housed(env: Environment, user: "agent" | "scorer"): Environment {
    const folders = foldersOf(this.dir, user);
    Object.values(folders).forEach(makeFolder);
    return this.marked({ ...env, ...folders });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using _lock = this.#lock;
    await removePlace(this.dir);
  }
}

export function foldersOf(
  place: string,
  user: "agent" | "scorer",
): { HOME: string; TMPDIR: string } {
  return { HOME: join(place, user, "home"), TMPDIR: join(place, user, "tmp") };
}

/** The lock goes last, so that a crash on the way leaves a place that is still swept. */
async function removePlace(dir: string): Promise<void> {
  for (const name of namesIn(dir).filter((name) => name !== LOCK).sort()) {
    await removeFolder(join(dir, name));
  }
  await removeFolder(dir);
}

/** Ends what still runs in the places of dead drivers, and removes them. */
export async function sweep(alsoAt: readonly string[] = []): Promise<void> {
  const temp = tempFolder();
  const found = namesIn(temp).filter((name) => name.startsWith(PREFIX));
  for (const dir of [...found.map((name) => join(temp, name)), ...alsoAt]) {
    const info = ifPresent(() => Deno.lstatSync(dir));
    if (!info?.isDirectory || info.uid !== Deno.uid()) continue;
    using lock = ifPresent(() => Deno.openSync(join(dir, LOCK)));
    if (!lock?.tryLockSync(true)) continue;
    const tree = parseObject(ifPresent(() => Deno.readTextFileSync(join(dir, LOCK))) ?? "");
    if (tree) await endTree(tree as unknown as ProcessTree);
    await removePlace(dir);
  }
}
