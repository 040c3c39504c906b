/** The repository that a submitter names. It goes into the journal and to git on every worker. */

import type { Settings } from "../ledger/entries.ts";
import { usageError } from "../platform/errors.ts";
import { resolve } from "../platform/path.ts";

export const PROTOCOLS: readonly string[] = ["https", "http", "ssh", "git", "file"];

export function parseRepo(url: string, ref = "HEAD"): NonNullable<Settings["repo"]> {
  const [, scheme, user] = /^([\w+.-]+):\/\/(?:(.*)@)?/s.exec(url) ?? [];
  // A token often stands where the user does, except in ssh, whose user is no secret.
  const hasSecret = scheme === "ssh" ? user?.includes(":") : user !== undefined;
  if (hasSecret || (scheme && url.includes("?")) || (!scheme && /^[^/@]*:[^/@]*@/.test(url))) {
    throw usageError(
      "--repo must hold no user, password or token, as it is stored with the run. Give the " +
        "workers a git credential helper or an SSH key.",
    );
  }
  if (/^$|^-|^[\w+.-]+::/.test(url) || (url.includes("://") && !PROTOCOLS.includes(scheme!))) {
    throw usageError(`--repo takes a path, USER@HOST:PATH or a URL of ${PROTOCOLS.join(", ")}.`);
  }
  if (!/^[^\s:*?[\\^~+-][^\s:*?[\\^~]*$/.test(ref)) {
    throw usageError(`--ref takes a branch, a tag or a whole commit id, not "${ref}".`);
  }
  return { url: /^[^/]+:/.test(url) ? url : resolve(url), ref };
}
