/** Decides whether an interactive Claude Code session may make one more tool call. */

import type { Store } from "../../ledger/store.ts";
import { readEnv } from "../../platform/env.ts";
import { roomOf } from "../admission.ts";
import { type Cap, isCapped, UNITS, ZERO } from "../amounts.ts";
import { balanceOf, itemise } from "../balance.ts";
import type { Files } from "../events.ts";
import { budgetIds, BudgetLedger } from "../ledger.ts";
import { commit } from "./draft.ts";
import { findBudget, type Locator } from "./find.ts";
import { awaitTranscript, type HookEvent } from "./hook_event.ts";
import { recoveryOf } from "./lines.ts";
import { attach, takeReading } from "./meter.ts";
import { observe } from "./observe.ts";
import { readSource } from "./sessions.ts";
import { holdsOf } from "./settling.ts";
import { begin, ID_PREFIX } from "./start.ts";

/** How many more responses a session gets in which to wind up, once its tools are denied. */
const LAST_RESPONSES = 3;

export interface HookRequest {
  readonly event: HookEvent;
  readonly locator: Locator;
  /** For a budget of the session's own. */
  readonly cap: Cap;
  readonly files: Files;
}

export interface Denial {
  readonly reason: string;
  /** It has gone on calling tools, at the price of a response each. */
  readonly endsTurn: boolean;
}

export async function judgeToolCall(
  store: Store,
  request: HookRequest,
): Promise<Denial | undefined> {
  const source = `claude:${request.event.session}`;
  const ledger = await budgetOf(store, request, source);
  if (!ledger || ledger.state.closed) return;
  await awaitTranscript(request.event);

  // A step's spend is charged by its run, and a caller's counter holds the session's already.
  const counts = !readEnv("VERNIER_STEP_KEY") && ledger.state.meter !== "reading";
  const { sessions } = await observe(ledger.state, {});
  const own = sessions.find((total) => total.source === source) ??
    (counts ? await readSource(ledger.state, source) : undefined);
  const { state } = await commit(ledger, (draft) => {
    if (counts) attach(draft, source);
    takeReading(draft, { sessions: own ? [...sessions, own] : sessions }, "never");
  });

  // The session's own reservations are for the very work that it is doing.
  const balance = { ...balanceOf(state, counts ? holdsOf(state, "work") : []), kept: ZERO };
  const room = roomOf(balance);
  const isStopped = state.stop?.reason === "budget_exhausted";
  if (!isStopped && UNITS.every((unit) => room[unit] > 0)) return;
  const stop = state.stop ?? { reason: "budget_exhausted" };
  const call = {
    tokens: own?.call ?? Infinity,
    usd: (own?.usd ?? 0) * (own?.call ?? 0) / (own?.tokens || 1),
  };
  return {
    reason: `The vernier budget ${ledger.id} has reached its cap (${itemise(balanceOf(state))}). ` +
      "No more tools or subagents may run: say what is done and what is left, and stop. " +
      `Its owner can go on with: ${recoveryOf(state, stop)}`,
    endsTurn: UNITS.some((unit) =>
      call[unit] > 0 && Math.min(-room[unit], own?.[unit] ?? 0) > LAST_RESPONSES * call[unit]
    ),
  };
}

async function budgetOf(
  store: Store,
  { event, locator, cap, files }: HookRequest,
  source: string,
): Promise<BudgetLedger | undefined> {
  if ((locator.run ?? locator.record) !== undefined) return findBudget(store, locator);
  if (isCapped(cap)) {
    const ledger = await BudgetLedger.read(store, `session-${event.session}`);
    if (ledger.exists) return ledger;
    await commit(ledger, (draft) => {
      if (draft.state.revision > 0) return;
      const observation = { sessions: [{ source, tokens: 0, usd: 0, shrank: false }] };
      begin(draft, ledger.id, { settings: {}, cap, files, meter: "claude", observation });
    });
    return ledger;
  }
  // Ids sort by time, and a child comes after the parents that count its session too.
  const ids = (await budgetIds(store)).filter((id) => id.startsWith(ID_PREFIX));
  for (const id of ids.sort().reverse()) {
    const ledger = await BudgetLedger.probe(store, id);
    if (!ledger.state.closed && ledger.state.marks.has(source)) return ledger;
  }
}
