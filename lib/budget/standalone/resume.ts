/** Takes up a budget again: on another machine, with another meter, or after a stop. */

import type { Store } from "../../ledger/store.ts";
import type { Cap } from "../amounts.ts";
import { capChange, requireApproval } from "../approval.ts";
import type { Approval, Files, MeterKind } from "../events.ts";
import { BudgetLedger } from "../ledger.ts";
import { loadPrices } from "../prices.ts";
import type { BudgetState } from "../state.ts";
import { commit, type Draft, requireOpen } from "./draft.ts";
import { type Locator, rootIdOf } from "./find.ts";
import { meterOf, sayBudget, sayStop } from "./lines.ts";
import {
  COUNTER,
  type Observation,
  openEpoch,
  ownSource,
  readsTranscripts,
  takeReading,
} from "./meter.ts";
import { chosenMeter, type MeterChoice, observe, observeAfresh } from "./observe.ts";
import { restore } from "./restore.ts";
import { sayRun } from "./start.ts";

export interface ResumeRequest {
  readonly locator: Locator;
  /** Only those that were given. */
  readonly files: Files;
  readonly fromRecord: boolean;
  readonly choice: MeterChoice;
  readonly cap: Partial<Cap>;
  readonly approval: Partial<Approval>;
}

export async function resumeBudget(store: Store, request: ResumeRequest): Promise<Draft> {
  const { choice, cap } = request;
  const setsCap = cap.tokens !== undefined || cap.usd !== undefined;
  const approval = setsCap || (request.approval.by ?? request.approval.words) !== undefined
    ? requireApproval(setsCap ? "changing a cap" : "lifting a stop", request.approval)
    : undefined;
  if (request.files.prices !== undefined) await loadPrices(request.files.prices);
  const id = await rootIdOf(request.locator);
  const restored = await restore(store, id, request.files, request.fromRecord);
  const ledger = await BudgetLedger.open(store, id);
  requireOpen(ledger.state);

  const files = { ...ledger.state.files, ...request.files };
  const { tokens = ledger.state.cap.tokens, usd = ledger.state.cap.usd } = cap;
  const coming = { ...ledger.state, files, cap: { tokens, usd } };
  const meter = chosenMeter(choice, coming.meter);
  const namesSession = (choice.session ?? choice.nonce) !== undefined;
  const fresh = meter && (meter !== coming.meter || namesSession || !readsTranscripts(meter))
    ? await observeAfresh(coming, meter, choice)
    : undefined;
  const isNewEpoch = fresh !== undefined && startsAgain(coming, meter!, fresh);
  const old = await observe(coming, isNewEpoch ? {} : choice, isNewEpoch);

  return commit(ledger, (draft) => {
    const { state } = draft;
    requireOpen(state);
    draft.lines.push(...restored);
    if (JSON.stringify(files) !== JSON.stringify(state.files)) {
      draft.emit({ type: "located", files });
    }
    if (approval) draft.emit(...capChange(state, cap, approval));
    takeReading(draft, old, "never");
    if (isNewEpoch) {
      // The other sessions, such as a running child's, go on being counted.
      const others = old.sessions.filter(({ source }) => source !== fresh.sessions[0]?.source);
      openEpoch(draft, meter!, { ...fresh, sessions: [...fresh.sessions, ...others] });
      const { unit } = meterOf(state);
      draft.say("EPOCH", String(state.epoch), { meter, unit, carried_used: state.used.tokens });
    }
    sayRun(draft, ledger);
    if (approval && (state.stop || state.awaiting)) draft.emit({ type: "resumed", approval });
    if (state.stop) return sayStop(draft, state.stop);
    draft.say("RESUMED", { from: state.position ?? "start" });
    sayBudget(draft);
  });
}

/** Another meter, another session, or a counter that has restarted. */
function startsAgain(state: BudgetState, meter: MeterKind, fresh: Observation): boolean {
  if (meter !== state.meter) return true;
  if (readsTranscripts(meter)) return fresh.sessions[0]!.source !== ownSource(state);
  return (fresh.reading ?? Infinity) < (state.marks.get(COUNTER)?.tokens ?? 0);
}
