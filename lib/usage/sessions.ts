/** Sorts transcripts into sessions, and gives each call to exactly one of them. Pure. */

import { type Call, mergeCall, type Thread, type TranscriptAgent } from "../transcripts/call.ts";
import {
  type Calls,
  inheritedCheckpoints,
  square,
  type Squaring,
} from "../transcripts/checkpoints.ts";
import { compare } from "../platform/order.ts";
import { Copies } from "./copies.ts";
import { CALL_FIELDS, checkpointsIn, TIME_FIELD, type Transcript } from "./transcript.ts";

export interface Session {
  readonly agent: TranscriptAgent;
  readonly id: string;
  /** The main conversation's come first. */
  readonly transcripts: readonly Transcript[];
}

/** Answers what takes the calls that one of a session's threads made. */
export type CallSink = (session: Session, transcript: Transcript) => (call: Call) => void;

/** Hands over each call once. A parent's session goes first, so that its forks' copies are not. */
export function attributeCalls(transcripts: readonly Transcript[], sinkFor: CallSink): void {
  const sessions = sessionsOf(transcripts);
  const copies = new Copies(sessions);
  const lineages: Lineages = new Map();
  for (const session of sessions) {
    const squaring = squaringOf(session, copies, lineages);
    for (const [index, transcript] of session.transcripts.entries()) {
      const sink = sinkFor(session, transcript);
      if (index === 0) squaring?.unlisted.forEach(sink);
      copies.visit(transcript, (call) => {
        squaring?.settle(call);
        sink(call);
      });
    }
  }
}

/** The checkpoints of the sessions so far, by session and by when they began to count. */
type Lineages = Map<Session | number, Call[][]>;

function squaringOf(
  session: Session,
  copies: Copies<Session>,
  lineages: Lineages,
): Squaring | undefined {
  const { transcripts } = session;
  const merged = new Map<number, Call>();
  for (const transcript of transcripts) {
    for (const checkpoint of checkpointsIn(transcript)) mergeCall(merged, checkpoint);
  }
  if (merged.size === 0) return;
  const checkpoints = [...merged.values()];
  const calls: Calls = {
    forEach(visit) {
      for (const transcript of transcripts) copies.visit(transcript, visit, visit);
    },
  };
  const kin = new Set(transcripts.flatMap(({ thread }) => thread.countingSince ?? []));
  const relatives = [...kin, ...copies.parentsOf(session)].flatMap((key) =>
    lineages.get(key) ?? []
  );
  for (const key of [...kin, session]) lineages.getOrInsert(key, []).push(checkpoints);
  if (relatives.length === 0) return square(checkpoints, calls);
  let began = Infinity;
  for (const transcript of transcripts) {
    copies.visit(transcript, ({ at }) => began = Math.min(began, at));
  }
  return square(checkpoints, calls, inheritedCheckpoints(checkpoints, calls, began, relatives));
}

/** A fork comes after its parent: by when it was forked, else by its first exit or last call. */
function sessionsOf(transcripts: readonly Transcript[]): Session[] {
  const parents = new Map<string, string>();
  for (const { agent, thread: { id, parent } } of transcripts) {
    if (parent !== undefined) parents.set(`${agent} ${id}`, parent);
  }
  const rootOf = (agent: TranscriptAgent, { id, parent }: Thread): string => {
    if (parent === undefined) return id;
    const line = new Set([parent]);
    for (const member of line) line.add(parents.get(`${agent} ${member}`) ?? member);
    return [...line].at(-1)!;
  };
  const groups = Map.groupBy(
    transcripts,
    ({ agent, thread }) => `${agent} ${rootOf(agent, thread)}`,
  );
  return Array.from(groups.values(), (members) => {
    members.sort(({ thread: a }, { thread: b }) =>
      compare(a.parent ?? "", b.parent ?? "") || compare(a.id, b.id)
    );
    const main = members[0]!;
    return {
      agent: main.agent,
      id: rootOf(main.agent, main.thread),
      transcripts: members,
      forkedAt: main.thread.forkedAt ?? -1,
      endedAt: checkpointsIn(main)[0]?.at ?? main.numbers.at(TIME_FIELD - CALL_FIELDS) ?? 0,
    };
  }).sort((a, b) => a.forkedAt - b.forkedAt || a.endedAt - b.endedAt || compare(a.id, b.id));
}
