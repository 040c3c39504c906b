/** Puts this process on its guard, before it has run git or opened a ledger. */

import { isDatabase } from "../ledger/location.ts";
import { prepareRoot } from "../ledger/root.ts";
import { readEnv, setEnv, stateFolder } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { makeFolder } from "../platform/fs.ts";
import { sha256 } from "../platform/hash.ts";
import { basename, isInside, join, resolve } from "../platform/path.ts";
import { findProgram } from "../platform/process.ts";
import type { Repository } from "../platform/repository.ts";
import { Base } from "./base.ts";
import { checkoutAt, pathWithout, placeIn } from "./checkout.ts";
import { commitOf, exportTree } from "./export.ts";

export interface Guarded {
  readonly checkout: Repository;
  /** The ledger root, or a database's local folder. */
  readonly root: string;
}

/**
 * Changes this process's own `PATH` and `VERNIER_HOME`, so that all that later reads them keeps
 * clear of the checkout. `location` is what `--store` names.
 */
export function distrust(workdir: string, location: string | undefined): Guarded {
  const checkout = checkoutAt(workdir);
  const { top } = checkout;
  setEnv("PATH", pathWithout(top, readEnv("PATH")));
  if (!findProgram("git", { PATH: readEnv("PATH")! })) {
    throw usageError('"git" is not on PATH, and --untrusted needs it. Install git.');
  }
  const root = resolve(
    (isDatabase(location) ? undefined : location) ?? readEnv("VERNIER_HOME") ??
      join(stateFolder(), "untrusted", `${basename(top)}-${sha256(top).slice(0, 12)}`),
  );
  requireApart(top, root);
  setEnv("VERNIER_HOME", root);
  return { checkout, root };
}

export function requireApart(top: string, root: string): void {
  if (placeIn(top, root) !== undefined || isInside(root, top)) {
    throw usageError(
      `the ledger root ${root} overlaps the checkout, whose author could have written it. ` +
        "Set VERNIER_HOME or --store to a folder outside.",
    );
  }
}

export async function openBase({ checkout, root }: Guarded, ref: string): Promise<Base> {
  const commit = await commitOf(checkout, ref);
  prepareRoot(root);
  const bases = join(Deno.realPathSync(root), "bases");
  makeFolder(bases);
  // Held until this process ends, so that `prune` leaves the base alone.
  await Deno.openSync(bases).lock(false);
  const folder = join(bases, commit);
  await exportTree(checkout, commit, folder);
  return new Base(commit, checkout.top, folder);
}
