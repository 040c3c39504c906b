/** Builds the usage report, as plain data. */

import type { Prices } from "../budget/prices.ts";
import { type Call, sumOf, UNDATED } from "../transcripts/call.ts";
import { compare } from "../platform/order.ts";
import { dayNamer } from "./calendar.ts";
import { projectNamer } from "./project.ts";
import { attributeCalls, type Session } from "./sessions.ts";
import { type Amount, Tally, totalOf } from "./tally.ts";
import { CALL_FIELDS, joinThreads, type Source, TIME_FIELD } from "./transcript.ts";

export const GROUPINGS = ["day", "month", "session", "model", "project", "agent"] as const;

export type Grouping = typeof GROUPINGS[number];

export interface ReportOptions {
  readonly by: Grouping;
  readonly timezone: string;
  /** The first and the last millisecond that count. */
  readonly since?: number;
  readonly until?: number;
  readonly prices?: Prices;
}

export interface Part extends Amount {
  readonly key: string;
}

export interface Row extends Part {
  readonly models: readonly Part[];
  /** In a session's row: `main`, and each subagent. */
  readonly agents?: readonly Part[];
}

export interface Coverage extends Pick<Source, "name" | "location"> {
  /** The days of its first and last call, whatever period was asked for. */
  readonly from: string | null;
  readonly to: string | null;
}

export interface UsageReport {
  readonly by: Grouping;
  readonly timezone: string;
  /** Days and months in order; anything else with the most tokens first. */
  readonly rows: readonly Row[];
  readonly totals: Amount;
  readonly sources: readonly Coverage[];
  readonly skippedLines: number;
  readonly unreadableFiles: number;
}

const UNKNOWN = "unknown";

export function buildReport(sources: readonly Source[], options: ReportOptions): UsageReport {
  const { by, timezone, since = -Infinity, until = Infinity, prices } = options;
  const hasPeriod = options.since !== undefined || options.until !== undefined;
  const dayOf = dayNamer(timezone);
  const transcripts = joinThreads(sources.flatMap((source) => source.transcripts));
  const keyerOf = keyers(by, dayOf);
  const tallies = new Map<string, Tally>();
  const splits = new Map<string, Map<string, Tally>>();
  attributeCalls(transcripts, (session, transcript) => {
    const keyOf = keyerOf(session);
    const isDamaged = transcript.damaged > 0;
    const { id, parent } = transcript.thread;
    const split = by === "session" && splits.getOrInsert(session.id, new Map());
    return (call) => {
      if (call.at < since || call.at > until || (hasPeriod && call.at === UNDATED)) return;
      tallyIn(tallies, keyOf(call)).add(call, isDamaged);
      if (split) tallyIn(split, parent === undefined ? "main" : id).add(call, isDamaged);
    };
  });

  const rows = Array.from(tallies, ([key, tally]): Row => {
    const models = tally.byModel(prices).map(([key, amount]) => ({ key, ...amount }));
    const agents = splits.get(key)?.entries().map(([key, part]) => ({
      key,
      ...part.total(prices),
    }));
    const row = { key, ...totalOf(models), models: models.sort(mostTokensFirst) };
    return agents ? { ...row, agents: [...agents] } : row;
  }).sort(by === "day" || by === "month" ? (a, b) => compare(a.key, b.key) : mostTokensFirst);
  const skippedLines = transcripts.reduce((sum, { damaged }) => sum + damaged, 0);
  const unreadableFiles = sources.reduce((sum, source) => sum + source.unreadable, 0);
  const totals = totalOf(rows);
  return {
    by,
    timezone,
    rows: rows.filter((row) => sumOf(row) > 0),
    totals: { ...totals, lowerBound: totals.lowerBound || skippedLines + unreadableFiles > 0 },
    sources: sources.map((source) => coverageOf(source, dayOf)),
    skippedLines,
    unreadableFiles,
  };
}

function tallyIn(tallies: Map<string, Tally>, key: string): Tally {
  return tallies.get(key) ?? tallies.getOrInsert(key, new Tally());
}

function mostTokensFirst(a: Part, b: Part): number {
  return sumOf(b) - sumOf(a) || compare(a.key, b.key);
}

function keyers(
  by: Grouping,
  dayOf: (at: number) => string,
): (session: Session) => (call: Call) => string {
  const projectOf = projectNamer();
  const dayKey = ({ at }: Call): string => at === UNDATED ? UNKNOWN : dayOf(at);
  return ({ agent, id, transcripts }) => {
    if (by === "day") return dayKey;
    if (by === "month") return (call) => dayKey(call).slice(0, "YYYY-MM".length);
    if (by === "model") return ({ model }) => model;
    if (by !== "project") return () => by === "agent" ? agent : id;
    // What was saved knows the repository of a worktree that has since been removed.
    const cwd = transcripts.find(({ thread }) => thread.cwd)?.thread.cwd;
    const project = transcripts.find(({ project }) => project)?.project ??
      (cwd === undefined ? UNKNOWN : projectOf(cwd));
    return () => project;
  };
}

function coverageOf(
  { name, location, transcripts }: Source,
  dayOf: (at: number) => string,
): Coverage {
  let [first, last] = [Infinity, UNDATED];
  for (const { numbers } of transcripts) {
    for (let index = TIME_FIELD; index < numbers.length; index += CALL_FIELDS) {
      const at = numbers[index]!;
      if (at > last) last = at;
      if (at < first && at !== UNDATED) first = at;
    }
  }
  const [from, to] = last === UNDATED ? [null, null] : [dayOf(first), dayOf(last)];
  return { name, location, from, to };
}
