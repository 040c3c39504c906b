/**
 * Finds and ends everything that one execution started. Agents put their tools in new sessions,
 * and a tool can outlive its parent, so neither a process group nor ancestry is enough: an orphan
 * is recognised by a mark that it inherited in its environment.
 */

import { type Environment, IGNORED_VARIABLE, readEnv } from "./env.ts";
import { VernierError } from "./errors.ts";
import { randomHex } from "./hash.ts";
import { ask, capture } from "./process.ts";
import { sleep } from "./time.ts";

/** A process is known by its pid and its start time, as a pid alone is reused. */
export interface ProcessId {
  readonly pid: number;
  readonly startedAt: number;
}

export interface ProcessTree {
  readonly mark: string;
  /** No member started before this time. */
  readonly since: number;
  /** The members when it was last looked at, and when that was. */
  known: readonly ProcessId[];
  seenAt: number;
}

interface ProcessRow extends ProcessId {
  readonly parent: number;
  readonly group: number;
}

const SYSTEM_PATH = "/usr/bin:/bin";
const MARKS_VARIABLE = "VERNIER_MARKS";
/** `ps` gives a process's age in whole seconds. */
const START_TOLERANCE_MS = 2500;
const POLITE_GRACE_MS = 2000;
const KILL_GRACE_MS = 5000;
const LEAST_JUMP_MS = 500;

/** How the wall clock stood to the steady one when this process made each tree. */
const clockOffsets = new WeakMap<ProcessTree, number>();

export function newTree(): ProcessTree {
  const tree = { mark: randomHex(16), since: Date.now(), known: [], seenAt: Date.now() };
  clockOffsets.set(tree, Date.now() - performance.now());
  return tree;
}

/** A jump of the wall clock shifts every start time, and none can be ruled out for a stored tree. */
function clockMayHaveJumped(tree: ProcessTree): boolean {
  const offset = clockOffsets.get(tree) ?? Infinity;
  if (Math.abs(Date.now() - performance.now() - offset) < LEAST_JUMP_MS) return false;
  // It may jump back, with times from in between on record.
  clockOffsets.set(tree, Infinity);
  return true;
}

/** Adds a mark and keeps inherited ones, so that a run inside a step ends with that step. */
export function withMark(env: Environment, mark: string): Environment {
  return { ...env, [MARKS_VARIABLE]: `${env[MARKS_VARIABLE] ?? ""}:${mark}` };
}

/** Lists the live members of a tree, and remembers them in `tree.known`. */
export async function surveyTree(tree: ProcessTree): Promise<readonly ProcessId[]> {
  const all = await listProcesses();
  const recent = all.filter((row) => row.startedAt >= tree.since - START_TOLERANCE_MS);
  const mayHaveJumped = clockMayHaveJumped(tree);
  const candidates = mayHaveJumped ? all : recent;
  const hasKnownPid = (row: ProcessRow): boolean => tree.known.some(({ pid }) => pid === row.pid);
  const isKnown = (row: ProcessRow): boolean =>
    tree.known.some((id) =>
      id.pid === row.pid && Math.abs(id.startedAt - row.startedAt) <= START_TOLERANCE_MS
    );
  // A group outlives its leader. One that formed later under a reused pid is somebody else's.
  const isInKnownGroup = (row: ProcessRow): boolean =>
    row.startedAt <= tree.seenAt + START_TOLERANCE_MS &&
    tree.known.some((id) => id.pid === row.group) && !all.some(({ pid }) => pid === row.group);
  const members = new Set(
    recent.filter((row) => isKnown(row) || isInKnownGroup(row)).map((row) => row.pid),
  );
  for (const row of mayHaveJumped && clockOffsets.has(tree) ? all : []) {
    // Whatever its start time seems to be, this process's own child is no stranger.
    if (row.parent === Deno.pid && hasKnownPid(row)) members.add(row.pid);
  }
  const addRelatives = (): void => {
    for (let size = -1; size !== members.size;) {
      size = members.size;
      for (const { pid, parent, group } of candidates) {
        if (members.has(parent) || members.has(group)) members.add(pid);
      }
    }
  };
  addRelatives();

  // Only a process that has lost its parent can be a member and not be found by now. Whichever
  // process adopts orphans is among the ancestors of the driver, or is process 1.
  const adopters = new Set([1]);
  for (let pid: number | undefined = Deno.ppid; pid && !adopters.has(pid);) {
    adopters.add(pid);
    pid = all.find((row) => row.pid === pid)?.parent;
  }
  const suspects = candidates
    .filter((row) => adopters.has(row.parent) || (mayHaveJumped && hasKnownPid(row)))
    .filter(({ pid }) => !members.has(pid) && !adopters.has(pid) && pid !== Deno.pid);
  for (const pid of await marked(suspects, tree.mark)) members.add(pid);
  addRelatives();

  tree.known = candidates.filter((row) => members.has(row.pid))
    .map(({ pid, startedAt }) => ({ pid, startedAt }));
  tree.seenAt = Date.now();
  return tree.known;
}

/**
 * Sends `polite` to every member, then KILL to what is left. Returns how many there were. `wrapper`
 * is spared the first signal: a sandbox would end at once, and take its program with it.
 */
export async function endTree(
  tree: ProcessTree,
  polite: Deno.Signal = "SIGTERM",
  wrapper?: number,
): Promise<number> {
  const count = (await surveyTree(tree)).length;
  await signalAll(tree.known.filter(({ pid }) => pid !== wrapper), polite);
  const began = performance.now();
  for (let pause = 5; tree.known.length > 0; pause = Math.min(pause * 2, 100)) {
    await sleep(pause);
    await surveyTree(tree);
    const waited = performance.now() - began;
    if (waited > POLITE_GRACE_MS + KILL_GRACE_MS) break;
    if (waited > POLITE_GRACE_MS) await signalAll(tree.known, "SIGKILL");
  }
  return count;
}

let listing: Promise<unknown> = Promise.resolve();
let nextListing: Promise<ProcessRow[]> | undefined;

/**
 * A listing that begins after this call. Callers share it, or else hundreds of branches would each
 * list the processes of all the others.
 */
function listProcesses(): Promise<ProcessRow[]> {
  const begin = (): Promise<ProcessRow[]> => {
    nextListing = undefined;
    return readProcesses();
  };
  return nextListing ??= listing = listing.then(begin, begin);
}

async function readProcesses(): Promise<ProcessRow[]> {
  const columns = ["pid", "ppid", "pgid", "stat", "etime"].flatMap((name) => ["-o", `${name}=`]);
  const table = await ps(["-A", ...columns]);
  const now = Date.now();
  return table.flatMap((line) => {
    const [pid, parent, group, state = "Z", age = ""] = line.trim().split(/\s+/);
    if (state.startsWith("Z")) return [];
    const [seconds = 0, minutes = 0, hours = 0, days = 0] = age.split(/[-:]/).map(Number).reverse();
    const startedAt = now - (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000;
    return [{ pid: Number(pid), parent: Number(parent), group: Number(group), startedAt }];
  });
}

async function marked(candidates: readonly ProcessId[], mark: string): Promise<number[]> {
  if (candidates.length === 0) return [];
  const lines = await withEnvironments(candidates.map(({ pid }) => pid));
  const carriesMark = new RegExp(` ${MARKS_VARIABLE}=\\S*:${mark}\\b`);
  return lines.filter((line) => carriesMark.test(line)).map((line) => parseInt(line));
}

/**
 * The names of this process's variables, for when Deno will not list them. Some may be false.
 * Nothing is known yet of the folders on PATH, so only the system's own `ps` is asked.
 */
export async function ownVariableNames(): Promise<string[]> {
  const lines = await withEnvironments([Deno.pid], { PATH: SYSTEM_PATH }).catch((cause) => {
    const cure = `Give it --ignore-env=${IGNORED_VARIABLE} too.`;
    const message = `Deno lists no variables under this --allow-env. ${cure}`;
    throw new VernierError("permission_denied", message, { cause });
  });
  return lines.join(" ").match(/(?<= )[A-Za-z_]\w*(?==)/g) ?? [];
}

function withEnvironments(pids: readonly number[], env?: Environment): Promise<string[]> {
  const withEnvironment = Deno.build.os === "darwin" ? "-Eww" : "eww";
  return ps([withEnvironment, "-o", "pid=", "-o", "command=", "-p", pids.join(",")], env);
}

async function ps(args: readonly string[], env = helperEnvironment()): Promise<string[]> {
  return (await ask({ argv: ["ps", ...args], env })).text().split("\n");
}

/** Uses the program `kill`, because a scoped `--allow-run` forbids `Deno.kill`. */
async function signalAll(processes: readonly ProcessId[], signal: Deno.Signal): Promise<void> {
  if (processes.length === 0) return;
  const argv = ["kill", "-s", signal.slice(3), ...processes.map(({ pid }) => String(pid))];
  await capture({ argv, env: helperEnvironment() });
}

/** `ps` and `kill` are found even by a caller whose PATH leaves the system out. */
export function helperEnvironment(): Environment {
  return { PATH: `${readEnv("PATH") ?? "/usr/bin"}:${SYSTEM_PATH}`, LC_ALL: "C" };
}
