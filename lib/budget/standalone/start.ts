/** Starts a standalone budget. */

import type { Store } from "../../ledger/store.ts";
import { usageError } from "../../platform/errors.ts";
import { randomHex } from "../../platform/hash.ts";
import { dirname } from "../../platform/path.ts";
import { type Cap, isCapped, UNITS } from "../amounts.ts";
import { lockFolder } from "../copies.ts";
import { type Files, FORMAT_VERSION, type MeterKind, type Settings } from "../events.ts";
import { BudgetLedger } from "../ledger.ts";
import { loadPrices } from "../prices.ts";
import { admitNext } from "./check.ts";
import { commit, Draft, refusal } from "./draft.ts";
import { rootBlockOf } from "./find.ts";
import { sayBudget, sayStop } from "./lines.ts";
import { type Observation, openEpoch } from "./meter.ts";
import { chosenMeter, type MeterChoice, observeAfresh } from "./observe.ts";

export const ID_PREFIX = "budget-";

export interface StartRequest {
  readonly settings: Omit<Settings, "id">;
  readonly cap: Partial<Cap>;
  readonly files: Files;
  readonly choice: MeterChoice;
}

export interface Opening {
  readonly settings: Omit<Settings, "id">;
  readonly cap: Cap;
  readonly files: Files;
  readonly meter: MeterKind;
  readonly observation: Observation;
}

export function newBudgetId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${ID_PREFIX}${time}-${randomHex(6)}`;
}

/** Answers `undefined` where there is neither a cap nor a meter, and so nothing to keep. */
export async function startBudget(store: Store, request: StartRequest): Promise<Draft | undefined> {
  const { settings, files, choice } = request;
  if (files.prices !== undefined) await loadPrices(files.prices);
  using _lock = files.record === undefined ? undefined : await lockFolder(dirname(files.record));
  const block = files.record === undefined ? undefined : await rootBlockOf(files.record);
  if (block && !block.isClosed) return rejoin(await BudgetLedger.open(store, block.run), request);

  const cap = { tokens: request.cap.tokens ?? null, usd: request.cap.usd ?? null };
  const meter = chosenMeter(choice);
  if (!meter) {
    if (!isCapped(cap)) return;
    throw refusal(
      "BUDGET_METER_UNAVAILABLE",
      "a cap needs a meter. Pass --reading N, --session ID, or --meter claude; or --meter " +
        "estimate, which counts reservations and the runs that draw on this budget.",
    );
  }
  const observation = await observeAfresh({ marks: new Map(), cap, files }, meter, choice);
  const ledger = await BudgetLedger.create(store, newBudgetId(), files.ledger);
  return await commit(ledger, (draft) => {
    begin(draft, ledger.id, { settings, cap, files, meter, observation });
    sayRun(draft, ledger);
    admitFirst(draft, settings.plan?.steps[0]?.id);
  });
}

export function begin(draft: Draft, id: string, opening: Opening): void {
  const { cap, files, meter, observation } = opening;
  const settings = { ...opening.settings, id, standalone: true } as const;
  draft.emit({ type: "started", version: FORMAT_VERSION, settings, cap }, {
    type: "located",
    files,
  });
  openEpoch(draft, meter, observation);
}

export function admitFirst(draft: Draft, first: string | undefined): void {
  if (first === undefined || draft.state.settings.observe) sayBudget(draft, first);
  else admitNext(draft, { next: first });
}

export function sayRun(draft: Draft, { id, location }: BudgetLedger): void {
  draft.details.ledger = location;
  draft.say("BUDGET_RUN", { id, ledger: location });
}

function rejoin(ledger: BudgetLedger, { cap, files }: StartRequest): Draft {
  const { state } = ledger;
  if (UNITS.some((unit) => cap[unit] !== undefined && cap[unit] !== state.cap[unit])) {
    throw usageError(
      `${files.record} has the live budget ${ledger.id}, with another cap. To change it, run ` +
        "vernier budget resume with the cap, --approved-by and --words.",
    );
  }
  const draft = new Draft(state);
  sayRun(draft, ledger);
  if (state.stop) sayStop(draft, state.stop);
  else sayBudget(draft);
  return draft;
}
