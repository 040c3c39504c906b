/** Sees what changed on disk. */

export type ObserverKind = "git" | "hash";

/**
 * Names one state of the workdir, by a hash of its content: equal states have equal names. The
 * journal holds these, and the snapshot store holds what they name.
 */
export type Snapshot = string;

/** The checked-out branch or commit. */
export const HEAD = ".git/HEAD";
export const EXCLUDE = ".git/info/exclude";
/** Changes when git can no longer read the repository, or its history is gone. */
export const BROKEN = ".git";

export interface Change {
  /**
   * Relative to the workdir, so it starts with `../` elsewhere in the repository. Git's own files
   * are `.git/hooks/NAME`, `.git/config` and the three above, wherever the git directory is.
   */
  readonly path: string;
  readonly kind: "added" | "modified" | "deleted";
}

export interface Comparison {
  /** Sorted by path. */
  readonly changes: readonly Change[];
  /** What a person should know although no file shows it, such as another branch that moved. */
  readonly notes: readonly string[];
}

export interface ObserverOptions {
  readonly kind: ObserverKind;
  /** A real, absolute path. */
  readonly workdir: string;
  /** The ledger root whose snapshot store is used. It is never observed. */
  readonly root: string;
  /** More of vernier's own folders to leave out, as real paths. */
  readonly excluded: readonly string[];
  /** Globs to observe although git ignores them. */
  readonly watch: readonly string[];
  /** A snapshot taken in this very folder. With it, the git observer opens although `.git` is gone. */
  readonly earlier?: Snapshot;
}

export interface Observer extends AsyncDisposable {
  /**
   * Records the workdir as it is now. With `since`, the ignore rules are those that held then, so
   * a step cannot hide a file by ignoring it.
   */
  snapshot(since?: Snapshot): Promise<Snapshot>;
  compare(before: Snapshot, after: Snapshot): Promise<Comparison>;
  /** `base`, with the given paths as they are in `source`. */
  overlay(base: Snapshot, source: Snapshot, paths: readonly string[]): Promise<Snapshot>;
  /** Those of `paths` that were the project's own at `snapshot`, not a by-product. */
  tracked(snapshot: Snapshot, paths: readonly string[]): Promise<string[]>;
  /** Only an observer that keeps content has this. */
  readonly content?: SnapshotContent;
}

export interface SnapshotContent {
  /** Streams a patch that `git apply` takes, or a diffstat. Returns the changes that it lacks. */
  diff(
    before: Snapshot,
    after: Snapshot,
    format: "patch" | "stat",
    write: (chunk: Uint8Array) => void,
  ): Promise<readonly Change[]>;
  /**
   * Turns the work tree, which is at `current`, into `target`. The user's index and refs stay as
   * they are. Returns the changes that it could not undo, as their content is never stored.
   */
  restore(current: Snapshot, target: Snapshot): Promise<readonly Change[]>;
}

/** A snapshot that the journal names is gone from the store, or is not what its name says. */
export class SnapshotLost extends Error {
  override readonly name = "SnapshotLost";
}
