/** Counts that outlive their transcripts. Each call keeps its id, so none is counted twice. */

import * as z from "zod/mini";
import type { OpenLog } from "../ledger/shared_log.ts";
import type { Store } from "../ledger/store.ts";
import { usersFile } from "../ledger/users_file.ts";
import { usageError } from "../platform/errors.ts";
import { ifPresent } from "../platform/fs.ts";
import { type Call, fitsIn, TRANSCRIPT_AGENTS } from "../transcripts/call.ts";
import { isCheckpoint } from "../transcripts/checkpoints.ts";
import { projectNamer } from "./project.ts";
import {
  distinctCalls,
  isPacked,
  pack,
  type Source,
  threadKey,
  type Transcript,
} from "./transcript.ts";

const FORMAT_VERSION = 1;
const CALLS_PER_ENTRY = 2000;

const ENTRY = z.object({
  version: z.literal(FORMAT_VERSION),
  agent: z.enum(TRANSCRIPT_AGENTS),
  thread: z.object({
    id: z.string(),
    parent: z.optional(z.string()),
    forkedAt: z.optional(z.number()),
    countingSince: z.optional(z.number()),
  }),
  project: z.optional(z.string()),
  damaged: z.int(),
  models: z.array(z.string()),
  calls: z.custom<number[]>(Array.isArray),
});

export interface Saved {
  readonly location: string;
  /** The calls that were new, or had grown. */
  readonly saved: number;
  readonly alreadySaved: number;
}

export function storesHistory(store: Store): OpenLog {
  return (visit) => store.log("usage/history", visit);
}

export async function readHistoryFile(path: string): Promise<Source> {
  const info = ifPresent(() => Deno.statSync(path));
  if (!info?.isFile) throw usageError(`cannot read ${path}: ${info ? "not a" : "no such"} file.`);
  return await readHistory(usersFile(path));
}

export async function readHistory(open: OpenLog): Promise<Source> {
  const transcripts: Transcript[] = [];
  const log = open((entry) => transcripts.push(transcriptOf(entry)));
  await log.refresh();
  return { name: "saved", location: log.location, transcripts, unreadable: 0 };
}

/** Appends what the history lacks. */
export async function saveHistory(open: OpenLog, sources: readonly Source[]): Promise<Saved> {
  const known = new Map<string, Transcript[]>();
  const log = open((entry) => {
    const transcript = transcriptOf(entry);
    known.getOrInsert(threadKey(transcript), []).push(transcript);
  });
  const projectOf = projectNamer();
  let [saved, alreadySaved] = [0, 0];
  await log.transact(() => {
    [saved, alreadySaved] = [0, 0];
    return sources.flatMap(({ transcripts }) => transcripts).flatMap((transcript) => {
      const calls = [...distinctCalls([transcript]).values()];
      const old = distinctCalls(known.get(threadKey(transcript)) ?? []);
      const fresh = calls.filter((call) => addsTo(old.get(call.id), call));
      saved += countOf(fresh);
      alreadySaved += countOf(calls) - countOf(fresh);
      const { agent, thread: { cwd, ...thread }, damaged } = transcript;
      const head = { agent, thread, project: cwd && projectOf(cwd), damaged };
      return Array.from({ length: Math.ceil(fresh.length / CALLS_PER_ENTRY) }, (_, page) => {
        const start = page * CALLS_PER_ENTRY;
        const { models, numbers } = pack(fresh.slice(start, start + CALLS_PER_ENTRY));
        return { version: FORMAT_VERSION, ...head, models, calls: [...numbers] };
      });
    });
  });
  return { location: log.location, saved, alreadySaved };
}

function countOf(calls: readonly Call[]): number {
  return calls.filter((call) => !isCheckpoint(call)).length;
}

function addsTo(old: Call | undefined, call: Call): boolean {
  return !old || !fitsIn(call, old) || (call.finished && !old.finished) ||
    (call.costUsd ?? 0) > (old.costUsd ?? 0);
}

function transcriptOf(entry: Record<string, unknown>): Transcript {
  if (typeof entry.version === "number" && entry.version > FORMAT_VERSION) {
    throw new Error("this usage was saved by a newer release of vernier.");
  }
  const { data } = z.safeParse(ENTRY, entry);
  if (!data || !isPacked(data.models, data.calls)) {
    throw new Error("this line is not one that `vernier usage save` wrote.");
  }
  const { version: _, calls, ...rest } = data;
  return { ...rest, numbers: Float64Array.from(calls) };
}
