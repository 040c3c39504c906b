/** A repository's ignore rules, in a form that a snapshot can keep and git can apply later. */

import { joinRecords, splitRecords } from "../../platform/git.ts";
import { ifReadable } from "../fingerprints.ts";
import { plainText } from "../git_config.ts";
import { EXCLUDE } from "../observer.ts";
import { type Rows, rowsOf } from "../table.ts";
import type { ObjectStore } from "./object_store.ts";

/** Observed whatever the rules say. Otherwise a new `.gitignore` could hide itself. */
export const NEVER_IGNORED = ["!.gitignore", "!.env*"];

export function isIgnoreFile(path: string): boolean {
  return path === ".gitignore" || path.endsWith("/.gitignore");
}

/** A pattern that matches one path and no other. */
export function literalPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}`;
}

/** The patterns of each file, where `outer` stands for all that lie outside the work tree. */
export function readRules(top: string, outer: string, ignoreFiles: readonly string[]): Rows {
  // Git does not follow a `.gitignore` that is a link.
  const inner = [...new Set(ignoreFiles)]
    .filter((file) => ifReadable(() => Deno.lstatSync(`${top}/${file}`))?.isFile)
    .map((file) => [file, patternsIn(`${top}/${file}`).join("\n")] as const);
  return rowsOf([[EXCLUDE, outer], ...inner]);
}

/** Rules as one list for the whole work tree. The last match wins, so deeper files come later. */
export function flatten(rules: Rows): string {
  const rank = (file: string): number => file === EXCLUDE ? 0 : file.length;
  const lines = rules.toSorted(([a], [b]) => rank(a) - rank(b)).flatMap(([file, text]) => {
    if (file === EXCLUDE || file === ".gitignore" || text === "") return [text];
    const folder = literalPattern(file.slice(0, -".gitignore".length));
    return text.split("\n").map((pattern) => {
      const sign = pattern.startsWith("!") ? "!" : "";
      const body = pattern.slice(sign.length);
      const anchored = body.trimEnd().slice(0, -1).includes("/");
      return sign + folder + (anchored ? body.replace(/^\//, "") : `**/${body}`);
    });
  });
  return [...lines, ...NEVER_IGNORED, ""].join("\n");
}

export function patternsIn(file: string): string[] {
  return plainText(file).replace(/^\ufeff/, "").split(/\r?\n/)
    .filter((line) => !/^(#|!?\/? *$)/.test(line));
}

/** Writes rules where git can read them, until the next call with this `name`. */
export function rulesFile(store: ObjectStore, name: string, rules: string): string {
  store.prepare();
  const path = `${store.scratch}/${name}-rules`;
  if (plainText(path) !== rules) Deno.writeTextFileSync(path, rules);
  return path;
}

/** Those of `paths` that `rules` ignore, whatever is on disk now. */
export async function ignoredAmong(
  store: ObjectStore,
  rules: string,
  paths: readonly string[],
): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const { stdout } = await store.git(["check-ignore", "--no-index", "-z", "--stdin"], {
    config: { "core.excludesFile": rulesFile(store, "asked", rules) },
    // A leading colon would be read as pathspec magic.
    stdin: joinRecords(paths.map((path) => `./${path}`)),
    answers: 1,
  }, `${store.scratch}/empty`);
  return new Set(splitRecords(stdout).map((path) => path.slice(2)));
}
