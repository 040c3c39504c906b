/** Gathers what a run's page shows. Limits keep the page small, whatever the size of the run. */

import type { Verdict } from "../../lib/do/verdict.ts";
import type { Change } from "../../lib/effects/observer.ts";
import type { Evidence } from "../../lib/ledger/entries.ts";
import { readJournal } from "../../lib/ledger/journal.ts";
import type { Store } from "../../lib/ledger/store.ts";
import { type RunSummary, Tally } from "../../lib/ledger/summary.ts";
import { type Attempt, Timeline } from "../../lib/ledger/timeline.ts";
import { messageOf } from "../../lib/platform/errors.ts";
import { Ending, type Standing } from "../_ending.ts";
import { listingOf } from "../_listing.ts";
import { hasFailed } from "./attempts.ts";

const [MOST_FILES, MOST_FILE_BYTES, MOST_EVIDENCE_BYTES] = [200, 2 ** 16, 6 * 2 ** 20];
const FILES_AT_ONCE = 8;
const MOST_PATCH_BYTES = 4 * 2 ** 20;

/** The evidence that is quoted, with its titles. The rest is only named. */
export const QUOTED_ROLES: ReadonlyMap<string, string> = new Map([
  ["worker-prompt", "Prompt"],
  ["worker-final", "Answer"],
  ["stdout", "Standard output"],
  ["stderr", "Standard error"],
  ["worker-stderr", "Standard error"],
  ["patch", "Work that was set aside"],
]);

/** The start of a text that may be too long to show. */
export interface Excerpt {
  readonly text: string;
  readonly isCut: boolean;
}

export type Diff =
  | { readonly changes: readonly Change[]; readonly patch?: Excerpt }
  | { readonly unavailable: string };

export interface RunReport {
  readonly timeline: Timeline;
  readonly standing: RunSummary & Standing;
  readonly next: readonly string[];
  readonly damage: readonly string[];
  readonly outputs: ReadonlyMap<Attempt, object>;
  /** `null` for a file that is gone. */
  readonly excerpts: ReadonlyMap<Evidence, Excerpt | null>;
  readonly diff: Diff;
  /** Only for a run of `vernier do`. */
  readonly verdict?: Verdict;
}

interface Place {
  readonly workdir?: string;
  readonly hasSnapshots: boolean;
}

export async function readReport(store: Store, runId: string, place: Place): Promise<RunReport> {
  const [timeline, tally, ending] = [new Timeline(), new Tally(), new Ending()];
  const outputs = new Map<Attempt, object>();
  const { damage } = await readJournal(store, runId, (entry) => {
    if (!entry) return;
    tally.add(entry);
    ending.add(entry);
    const attempt = timeline.add(entry);
    if (entry.type === "step_result" && entry.status === "completed") {
      outputs.set(attempt!, entry.output);
    }
  });
  const summary = tally.summary(runId)!;
  const standing = { ...summary, ...await listingOf(store, summary), decision: tally.pause };
  const isDo = timeline.meta!.loopId === (await import("../../lib/do/loop.ts")).LOOP_ID;
  return {
    timeline,
    standing,
    next: ending.next(standing),
    damage,
    outputs,
    excerpts: await excerptsOf(store, runId, timeline),
    diff: await diffOf(store, runId, timeline, place),
    verdict: isDo && place.hasSnapshots
      ? await (await import("../../lib/do/verdict.ts")).verdictOf(store, runId)
      : undefined,
  };
}

/** Failures come first, then agents, and among equals the newest. */
async function excerptsOf(
  store: Store,
  runId: string,
  { attempts }: Timeline,
): Promise<Map<Evidence, Excerpt | null>> {
  const interest = (attempt: Attempt): number =>
    2 * Number(hasFailed(attempt)) + Number(attempt.executorId !== "run");
  const files = attempts.filter(({ evidence }) => evidence.length > 0).reverse()
    .sort((a, b) => interest(b) - interest(a))
    .flatMap(({ evidence }) => evidence.filter(({ role }) => QUOTED_ROLES.has(role))).slice(
      0,
      MOST_FILES,
    );
  const excerpts = new Map<Evidence, Excerpt | null>();
  let room = MOST_EVIDENCE_BYTES;
  for (let next = 0; next < files.length && room > 0; next += FILES_AT_ONCE) {
    await Promise.all(
      files.slice(next, next + FILES_AT_ONCE).map(async (file) => {
        const excerpt = await headOf(await store.readEvidence(runId, file.path));
        excerpts.set(file, excerpt);
        room -= excerpt?.text.length ?? 0;
      }),
    );
  }
  return excerpts;
}

async function headOf(stream: ReadableStream<Uint8Array> | undefined): Promise<Excerpt | null> {
  if (!stream) return null;
  const head = new Head(MOST_FILE_BYTES);
  for await (const chunk of stream) {
    head.push(chunk);
    if (head.isCut) break;
  }
  return head;
}

async function diffOf(
  store: Store,
  runId: string,
  { attempts }: Timeline,
  { workdir, hasSnapshots }: Place,
): Promise<Diff> {
  const isUntouched = ({ effects, executorId }: Attempt): boolean =>
    effects ? effects.changed.length === 0 : executorId === undefined;
  if (attempts.every(isUntouched)) return { changes: [] };
  if (!hasSnapshots) return { unavailable: "The run's snapshots are not on this machine." };
  const { diffRun } = await import("../../lib/engine/changes.ts");
  const patch = new Head(MOST_PATCH_BYTES);
  try {
    const write = (chunk: Uint8Array): void => patch.push(chunk);
    const { changes, hasContent } = await diffRun(store, runId, { workdir, write });
    return hasContent ? { changes, patch } : { changes };
  } catch (error) {
    // The rest of the page is worth having without it.
    return { unavailable: `The diff could not be made: ${messageOf(error)}` };
  }
}

class Head implements Excerpt {
  text = "";
  #room: number;
  readonly #decoder = new TextDecoder();

  constructor(mostBytes: number) {
    this.#room = mostBytes;
  }

  get isCut(): boolean {
    return this.#room < 0;
  }

  push(chunk: Uint8Array): void {
    this.text += this.#decoder.decode(chunk.subarray(0, Math.max(0, this.#room)), { stream: true });
    this.#room -= chunk.length;
  }
}
