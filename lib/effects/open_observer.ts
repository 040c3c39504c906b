/** Picks an observer, and loads only that one. */

import { snapshotStore } from "../ledger/root.ts";
import { usageError } from "../platform/errors.ts";
import { isInside } from "../platform/path.ts";
import { findRepository, type Repository } from "../platform/repository.ts";
import { Documents } from "./documents.ts";
import type { Manifest } from "./git/manifest.ts";
import type { Observer, ObserverOptions } from "./observer.ts";
import { StoreUse } from "./store_use.ts";

/** The root must have been prepared. Calls may overlap: they are answered in turn. */
export async function openObserver(options: ObserverOptions): Promise<Observer> {
  const observer = await load(options);
  const use = new StoreUse(snapshotStore(options.root));
  let last: Promise<unknown> = Promise.resolve();
  function inTurn<T>(call: () => PromiseLike<T>): Promise<T> {
    const result = last.then(() => use.during(call));
    last = result.catch(() => {});
    return result;
  }
  const { content } = observer;
  return {
    snapshot: (...args) => inTurn(async () => use.hold(await observer.snapshot(...args))),
    compare: (...args) => inTurn(() => observer.compare(...args)),
    overlay: (...args) => inTurn(async () => use.hold(await observer.overlay(...args))),
    tracked: (...args) => inTurn(() => observer.tracked(...args)),
    content: content && {
      diff: (...args) => inTurn(() => content.diff(...args)),
      restore: (...args) => inTurn(() => content.restore(...args)),
    },
    [Symbol.asyncDispose]: () =>
      inTurn(() => {
        use[Symbol.dispose]();
        return observer[Symbol.asyncDispose]();
      }),
  };
}

async function load(options: ObserverOptions): Promise<Observer> {
  const repository = options.kind === "git" ? await repositoryOf(options) : undefined;
  const observed = options.kind === "git" ? repository?.top : options.workdir;
  if (observed === Deno.realPathSync(options.root)) {
    throw usageError(
      `the ledger root ${options.root} is the very folder to observe. Give it a folder of its own.`,
    );
  }
  if (options.kind === "hash") {
    const { HashObserver } = await import("./hash_observer.ts");
    return new HashObserver(options);
  }
  if (!repository) {
    throw usageError(
      `the git observer needs a git repository, and ${options.workdir} is not in one. ` +
        `Run "git init" there, or set "observer": "hash" in the loop.`,
    );
  }
  const { GitObserver } = await import("./git/git_observer.ts");
  const watched = options.watch.length === 0
    ? undefined
    : new (await import("./git/watched.ts")).Watched(repository.top, options);
  return new GitObserver(options, repository, watched);
}

/** The workdir's repository, or where it was if it is gone. One further out must not stand in. */
async function repositoryOf(options: ObserverOptions): Promise<Repository | undefined> {
  const { workdir, root, earlier } = options;
  const found = findRepository(workdir);
  if (earlier === undefined) return found;
  // Whatever needs a lost snapshot will say so.
  const manifest = await new Documents(snapshotStore(root)).get<Manifest>(earlier).catch(() => {});
  if (!manifest) return found;
  const top = manifest.prefix ? workdir.slice(0, -manifest.prefix.length - 1) : workdir;
  if (found && isInside(top, found.top)) return found;
  return { top, gitDir: `${top}/.git`, commonDir: `${top}/.git` };
}
