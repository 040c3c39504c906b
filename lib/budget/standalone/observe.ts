/** Looks at every meter of a budget, before its ledger is locked. */

import { usageError } from "../../platform/errors.ts";
import type { MeterKind } from "../events.ts";
import type { BudgetState } from "../state.ts";
import {
  COUNTER,
  type Counters,
  needsPrices,
  type Observation,
  ownSource,
  readsTranscripts,
  type SessionTotal,
} from "./meter.ts";
import type { SessionChoice } from "./sessions.ts";

export interface MeterChoice extends SessionChoice, Counters {
  readonly meter?: MeterKind;
}

/** With `lenient`, a transcript that has vanished is passed over. */
export async function observe(
  state: BudgetState,
  counters: Counters,
  lenient = false,
): Promise<Observation> {
  const sessions: SessionTotal[] = [];
  for (const { source, tokens } of [...state.marks.values()]) {
    if (source === COUNTER) continue;
    const { readSource, requireSource } = await import("./sessions.ts");
    // A child or a hook's session may not have written yet, or may have been cleared away since.
    const isNeeded = !lenient && tokens > 0 && readsTranscripts(state.meter) &&
      source === ownSource(state);
    const total = await (isNeeded ? requireSource : readSource)(state, source);
    if (total) sessions.push(total);
  }
  return { ...counters, sessions };
}

/** The meter that the flags ask for, if any. `current` is the one in use. */
export function chosenMeter(choice: MeterChoice, current?: MeterKind): MeterKind | undefined {
  const namesSession = (choice.session ?? choice.nonce) !== undefined;
  const meter = choice.meter ??
    (namesSession
      ? readsTranscripts(current) ? current : "claude"
      : current ?? (choice.reading === undefined ? undefined : "reading"));
  if (namesSession && !readsTranscripts(meter)) {
    throw usageError(`the ${meter} meter takes no --session or --nonce.`);
  }
  return meter;
}

/** Reads the session with which a meter is to begin, if it is one that has sessions. */
export async function observeAfresh(
  state: Pick<BudgetState, "marks" | "cap" | "files">,
  meter: MeterKind,
  choice: MeterChoice,
): Promise<Observation> {
  if (!readsTranscripts(meter)) return { ...choice, sessions: [] };
  const { chooseSource, requireSource, unavailable } = await import("./sessions.ts");
  if (state.cap.usd !== null && needsPrices(meter) && state.files.prices === undefined) {
    throw unavailable(`a dollar cap on the ${meter} meter needs --prices FILE.`);
  }
  return { ...choice, sessions: [await requireSource(state, await chooseSource(meter, choice))] };
}
