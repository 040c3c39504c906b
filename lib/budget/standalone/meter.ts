/** Turns what the meters show into events. */

import type { AgentId } from "../../agents/registry.ts";
import type { TranscriptAgent } from "../../transcripts/call.ts";
import { isCapped } from "../amounts.ts";
import type { MeterKind, Reading } from "../events.ts";
import type { BudgetState } from "../state.ts";
import { type Draft, refusal } from "./draft.ts";

/** The source of the reading meter. Every other source is a session. */
export const COUNTER = "reading";

/** The caller's own cumulative counters. */
export interface Counters {
  readonly reading?: number;
  readonly priorReading?: number;
  readonly credits?: number;
  readonly usd?: number;
}

export interface SessionTotal extends Reading {
  readonly call?: number;
  /** It is below what had been stored before it was read, so its transcript was cut. */
  readonly shrank: boolean;
}

export interface Observation extends Counters {
  readonly sessions: readonly SessionTotal[];
}

export function readsTranscripts(meter: MeterKind | undefined): meter is TranscriptAgent {
  return meter !== undefined && meter !== "reading" && meter !== "estimate";
}

/** The records of the others have no dollars, or get them only as the session ends. */
export function needsPrices(agent: AgentId): boolean {
  return agent !== "pi" && agent !== "opencode";
}

/** Begins to count with a meter, from where its counters stand. What was used so far stays. */
export function openEpoch(draft: Draft, meter: MeterKind, observation: Observation): void {
  draft.emit({ type: "epoch", meter });
  const { reading: tokens, credits, usd, sessions } = observation;
  if (meter === "reading" && tokens !== undefined) {
    draft.emit({ type: "reading", source: COUNTER, tokens, credits, usd, baseline: true });
  }
  for (const { source, tokens, usd } of sessions) {
    draft.emit({ type: "reading", source, tokens, usd, baseline: true });
  }
  takeReading(draft, observation, "always", true);
}

/** Counts one more session, from `from` on. */
export function attach(draft: Draft, source: string, from?: Reading): void {
  if (draft.state.marks.has(source)) return;
  const { tokens, usd } = from ?? { tokens: 0, usd: 0 };
  draft.emit({ type: "reading", source, tokens, usd, baseline: true });
}

export function takeReading(
  draft: Draft,
  observation: Observation,
  needed: "always" | "underCap" | "never",
  isBaseline = false,
): void {
  const { state } = draft;
  for (const { source, tokens, usd, shrank } of observation.sessions) {
    const mark = state.marks.get(source);
    if (!mark) continue;
    // A total that is merely behind was read before another process stored a later one.
    const grew = tokens > mark.tokens || (tokens === mark.tokens && (usd ?? 0) > (mark.usd ?? 0));
    if (shrank) draft.emit({ type: "reading", source, tokens, usd, baseline: true });
    else if (grew) draft.emit({ type: "reading", source, tokens, usd });
  }
  if (state.meter === "reading") return takeCounters(draft, observation, needed, isBaseline);

  const { reading, priorReading, credits, usd } = observation;
  if ((reading ?? priorReading ?? credits ?? usd) !== undefined) {
    throw refusal(
      "BUDGET_READING_REJECTED",
      `the ${state.meter ?? "run"} meter takes no readings. Leave out --reading and its like.`,
    );
  }
  if (!readsTranscripts(state.meter)) return;
  const own = observation.sessions.find(({ source }) => source === ownSource(state));
  draft.isMetered = own !== undefined;
  draft.call = own?.call;
}

/** The session whose agent runs the commands. It is the first of its epoch. */
export function ownSource(state: BudgetState): string | undefined {
  return state.marks.keys().next().value;
}

function takeCounters(
  draft: Draft,
  { reading, priorReading, credits, usd }: Counters,
  needed: "always" | "underCap" | "never",
  isBaseline: boolean,
): void {
  const { cap, marks } = draft.state;
  const missing = (flag: string): Error =>
    refusal("BUDGET_READING_MISSING", `this needs ${flag}: pass your counter as it stands now.`);
  if (reading === undefined) {
    const isNeeded = needed === "always" || (needed === "underCap" && isCapped(cap));
    if (isNeeded || (priorReading ?? credits ?? usd) !== undefined) throw missing("--reading");
    return;
  }
  if (cap.usd !== null && usd === undefined) throw missing("--usd-reading, for its dollar cap");

  const mark = marks.get(COUNTER)!;
  const pairs = [
    ["reading", reading, mark.tokens],
    ["credits", credits, mark.credits],
    ["usd-reading", usd, mark.usd],
  ] as const;
  for (const [flag, now, last] of pairs) {
    if (now === undefined || last === undefined || now >= last) continue;
    throw refusal(
      "BUDGET_READING_REJECTED",
      `--${flag} ${now} is below the last one, ${last}. Read the counter again; if it has ` +
        "restarted, pass it to vernier budget resume.",
    );
  }
  if (pairs.some(([, now, last]) => now !== undefined && now !== last)) {
    draft.emit({ type: "reading", source: COUNTER, tokens: reading, credits, usd });
  }
  draft.isMetered = true;

  if (priorReading === undefined) return;
  if (priorReading > reading) {
    throw refusal(
      "BUDGET_READING_REJECTED",
      `--prior-reading ${priorReading} is above --reading ${reading}. Pass the earlier one.`,
    );
  }
  if (priorReading < mark.tokens && !isBaseline) {
    return draft.say("CALL_UNKNOWN", { prior_reading: priorReading, last_reading: mark.tokens });
  }
  draft.call = reading - priorReading;
  // A call that cost nothing was not measured, and would make steps look free.
  if (draft.call > 0) draft.emit({ type: "call", tokens: draft.call });
}
