/** The one place that runs git. A repository's config may be hostile, so nothing in it is run. */

import { type Environment, readEnvironment } from "./env.ts";
import { VernierError } from "./errors.ts";
import { concatBytes } from "./lines.ts";
import { ask, capture, type Captured, type ProcessOptions, startProcess } from "./process.ts";
import { oneLine } from "./text.ts";

/**
 * Where git works. Naming both folders skips its search for a repository, and with that its
 * refusal of one that another user owns.
 */
export interface GitPlace {
  readonly gitDir: string;
  readonly top: string;
}

export interface GitOptions {
  readonly stdin?: string | Uint8Array;
  readonly config?: Readonly<Record<string, string>>;
  readonly env?: Environment;
  /** Reads the user's and the system's config, for their ignore rules and filters. */
  readonly userConfig?: boolean;
  /** An exit code besides 0 that is an answer, not a failure. */
  readonly answers?: number;
}

export class GitFailed extends VernierError {
  constructor(args: readonly string[], code: number, stderr: string) {
    super("error", `git ${args[0]} failed with exit ${code}: ${oneLine(stderr, 500)}`);
  }
}

const RUN_NOTHING = {
  "core.fsmonitor": "",
  "core.hooksPath": "/dev/null",
  "protocol.allow": "never",
};

const NO_USER_CONFIG = {
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_ATTR_NOSYSTEM: "1",
};

const USER_CONFIG = /^(HOME|XDG_CONFIG_HOME|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/;

const OBEY_NOTHING = {
  GIT_ALLOW_PROTOCOL: "none",
  GIT_NO_LAZY_FETCH: "1",
  GIT_NO_REPLACE_OBJECTS: "1",
  GIT_OPTIONAL_LOCKS: "0",
  LC_ALL: "C",
};

/** What each observation runs. Neither writes nor connects. */
const READERS = new Set(["ls-files", "diff-files"]);

function invocation(place: GitPlace, args: readonly string[], options: GitOptions): ProcessOptions {
  const settings = Object.entries({ ...RUN_NOTHING, ...options.config })
    .flatMap(([key, value]) => ["-c", `${key}=${value}`]);
  const { PATH = "/usr/bin:/bin", ...variables } = readEnvironment();
  const config = options.userConfig
    ? Object.fromEntries(Object.entries(variables).filter(([name]) => USER_CONFIG.test(name)))
    : NO_USER_CONFIG;
  return {
    argv: ["git", ...settings, ...args],
    cwd: place.top,
    env: {
      PATH,
      ...config,
      ...OBEY_NOTHING,
      GIT_DIR: place.gitDir,
      GIT_WORK_TREE: place.top,
      ...options.env,
    },
    stdin: options.stdin,
  };
}

/**
 * Runs git with no hook, monitor or transport. Filters cannot be turned off from outside, so in a
 * user's repository run only what reads no file of the work tree.
 */
export async function git(
  place: GitPlace,
  args: readonly string[],
  options: GitOptions = {},
): Promise<Captured> {
  const result = await (READERS.has(args[0]!) ? ask : capture)(invocation(place, args, options));
  if (result.code === 0 || result.code === options.answers) return result;
  throw new GitFailed(args, result.code, result.stderr);
}

/** As `git`, for output of any size. */
export async function* gitOutput(
  place: GitPlace,
  args: readonly string[],
  options: GitOptions = {},
): AsyncGenerator<Uint8Array> {
  const child = startProcess(invocation(place, args, options));
  const stderr = Array.fromAsync(child.stderr).then(concatBytes);
  yield* child.stdout;
  const [{ code }, complaint] = await Promise.all([child.status, stderr]);
  if (code !== 0) throw new GitFailed(args, code, new TextDecoder().decode(complaint));
}

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const STRAY_BYTE = 0xdc00;

/**
 * The records of git's `-z` output. A name that is not UTF-8 keeps each high byte as a lone
 * surrogate, which `joinRecords` turns back.
 */
export function splitRecords(bytes: Uint8Array): string[] {
  const records = decoder.decode(bytes).split("\0").slice(0, -1);
  if (!records.some((record) => record.includes("\ufffd"))) return records;
  let start = 0;
  return records.map((record) => {
    const raw = bytes.subarray(start, bytes.indexOf(0, start));
    start += raw.length + 1;
    if (!record.includes("\ufffd") || encoder.encode(record).toHex() === raw.toHex()) return record;
    return String.fromCharCode(...Array.from(raw, (byte) => byte < 128 ? byte : STRAY_BYTE + byte));
  });
}

export function joinRecords(records: readonly string[]): Uint8Array {
  const text = records.map((record) => `${record}\0`).join("");
  if (text.isWellFormed()) return encoder.encode(text);
  return concatBytes(
    text.split(/(\p{Surrogate})/u).map((part, index) =>
      index % 2 ? Uint8Array.of(part.charCodeAt(0) - STRAY_BYTE) : encoder.encode(part)
    ),
  );
}
