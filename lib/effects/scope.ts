/** Judges changes against what a step may change. */

import { matcher } from "../platform/glob.ts";
import { HEAD } from "./observer.ts";

export interface Scope {
  readonly allow: readonly string[];
  readonly protect: readonly string[];
  readonly ignore: readonly string[];
  readonly watch: readonly string[];
}

export interface Judgement {
  readonly changed: string[];
  readonly unexpected: string[];
  readonly ignored: string[];
  /** A step that may write has committed, or switched branch. Its files are judged as usual. */
  readonly movedHead: boolean;
}

export function isGitControl(path: string): boolean {
  return /(^|\/)\.git(\/|$)/.test(path);
}

/** `excused` are exact paths that a person has accepted. */
export function judge(
  paths: readonly string[],
  scope: Scope,
  excused: readonly string[],
): Judgement {
  const [isAllowed, isIgnored] = [guarded(scope.allow), guarded(scope.ignore)];
  const isProtected = matcher(scope.protect);
  const accepted = new Set(excused);
  const movedHead = scope.allow.length > 0 && paths.includes(HEAD) && !guarded(scope.protect)(HEAD);
  const { ignored = [], changed = [] } = Object.groupBy(
    paths.filter((path) => !(movedHead && path === HEAD)),
    (path) => isIgnored(path) ? "ignored" : "changed",
  );
  const unexpected = changed.filter((path) =>
    !accepted.has(path) && (!isAllowed(path) || isProtected(path))
  );
  return { changed, unexpected, ignored, movedHead };
}

/** Git's own files match only a pattern that names `.git`: `**` must not open the hooks. */
function guarded(patterns: readonly string[]): (path: string) => boolean {
  const [anyFile, gitFile] = [matcher(patterns), matcher(patterns.filter(isGitControl))];
  return (path) => isGitControl(path) ? gitFile(path) : anyFile(path);
}
