/** Runs a step's process to its end, and leaves nothing of it behind. */

import type { Environment } from "./env.ts";
import { type ProcessOptions, startProcess } from "./process.ts";
import { endTree, type ProcessTree, surveyTree, withMark } from "./process_tree.ts";
import type { Secrets } from "./secrets.ts";

export interface SupervisedOptions extends ProcessOptions {
  readonly env: Environment;
  readonly secrets: Secrets;
  readonly tree: ProcessTree;
  /** Ends the whole tree. */
  readonly signal?: AbortSignal;
  /** The signal that this program handles best. Default: SIGTERM. */
  readonly politeSignal?: Deno.Signal;
  /** The process is a sandbox around the program. */
  readonly wrapped?: boolean;
  /** Gets masked bytes, which are valid only during the call. */
  onStdout(chunk: Uint8Array): void;
  onStderr(chunk: Uint8Array): void;
  /** Called when `tree.known` is worth storing for a driver that comes after a crash. */
  onTreeChange?(): void;
}

export interface Exit {
  /** 128 plus the signal's number, if a signal ended it. */
  readonly code: number;
  readonly signal: string | null;
  /** Whether `signal` of the options ended it. */
  readonly stopped: boolean;
  /** How many processes it left running, now ended. */
  readonly leftovers: number;
}

const SURVEY_INTERVAL_MS = 1000;
/** How long a pipe may stay silent and open once every known writer has ended. */
const DRAIN_GRACE_MS = 1000;

export async function supervise(options: SupervisedOptions): Promise<Exit> {
  const { tree, secrets, politeSignal } = options;
  const child = startProcess({ ...options, env: withMark(options.env, tree.mark) });
  tree.seenAt = Date.now();
  tree.known = [{ pid: child.pid, startedAt: tree.seenAt }];

  const fault = new AbortController();
  const fail = (error: unknown): void => fault.abort(error);
  const stop = AbortSignal.any([fault.signal, ...(options.signal ? [options.signal] : [])]);
  const readers = [child.stdout.getReader(), child.stderr.getReader()];
  const drained = Promise.all([options.onStdout, options.onStderr].map(async (deliver, index) => {
    const masked = secrets.stream(deliver);
    for (let read; !(read = await readers[index]!.read()).done;) masked.push(read.value);
    masked.end();
  })).catch(fail);

  // One survey at a time, and none once the tree is being ended.
  let surveyed = Promise.resolve().then(options.onTreeChange).catch(fail);
  const surveys = setInterval(() => {
    surveyed = surveyed.then(() => surveyTree(tree)).then(() => options.onTreeChange?.(), fail);
  }, SURVEY_INTERVAL_MS);

  const stopped = await Promise.race([child.status.then(() => false), aborted(stop)]);
  clearInterval(surveys);
  await surveyed.catch(fail);
  const count = await endTree(tree, politeSignal, options.wrapped ? child.pid : undefined);
  // A listing can miss the program itself, and waiting for it would then never end.
  if (stopped) killIfRunning(child);
  const { code, signal } = await child.status;

  const giveUp = setTimeout(() => readers.forEach((reader) => reader.cancel()), DRAIN_GRACE_MS);
  await drained;
  clearTimeout(giveUp);
  fault.signal.throwIfAborted();
  return { code, signal, stopped, leftovers: stopped || options.wrapped ? 0 : count };
}

function killIfRunning(child: Deno.ChildProcess): void {
  try {
    child.kill("SIGKILL");
  } catch {
    // It has ended.
  }
}

function aborted(signal: AbortSignal): Promise<true> {
  if (signal.aborted) return Promise.resolve(true);
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(true)));
}
