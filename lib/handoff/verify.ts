/** A child's first act: proves that its brief is current, and opens its own budget. Once only. */

import type { MeterKind, Progressed } from "../budget/events.ts";
import { BudgetLedger } from "../budget/ledger.ts";
import { commit, Draft, type Fields } from "../budget/standalone/draft.ts";
import { sayResult } from "../budget/standalone/lines.ts";
import { type Observation, readsTranscripts } from "../budget/standalone/meter.ts";
import { chosenMeter, type MeterChoice, observeAfresh } from "../budget/standalone/observe.ts";
import { admitFirst, begin, newBudgetId, sayRun } from "../budget/standalone/start.ts";
import type { BudgetState } from "../budget/state.ts";
import type { Store } from "../ledger/store.ts";
import { usageError } from "../platform/errors.ts";
import { depthOfChild } from "./brief.ts";
import { awaitSession } from "./child_log.ts";
import { attachUpwards, findBrief, placesOf } from "./lineage.ts";
import { movedPins } from "./pins.ts";
import { writeRefusal } from "./return.ts";

export async function verifyHandoff(
  store: Store,
  path: string,
  choice: MeterChoice,
): Promise<Draft> {
  const { parent, sha256, handoff } = await findBrief(store, path);
  if (handoff?.sha256 !== sha256) {
    const expected = handoff?.sha256 ?? "on_record";
    return refuse(parent, handoff, [{ pin: "brief", expected, actual: sha256 }]);
  }
  const spent = whySpent(parent.state, sha256);
  const moved = spent ? [spent] : await movedPins(handoff, placesOf(parent));
  if (moved.length > 0) return refuse(parent, handoff, moved.map((pin) => ({ ...pin })));

  const { meter, observation, parentMetered } = await meterOfChild(parent.state, handoff, choice);
  const { settings: { plan, callFloor, neverDelegate }, files, reached } = parent.state;
  const { from, to, subCap } = handoff;
  const depth = depthOfChild(parent.state);
  const child = { from, to, parent: parent.id, handoff: sha256, depth, parentMetered };
  const settings = { plan, callFloor, neverDelegate, child };

  // The child's ledger comes first, so that a parent never knows of a child that it cannot close.
  const ledger = await BudgetLedger.read(store, newBudgetId());
  await commit(ledger, (draft) => {
    begin(draft, ledger.id, { settings, cap: subCap, files: {}, meter, observation });
    draft.emit({ type: "reached", steps: [...reached] });
  });
  let lost: Fields | undefined;
  await parent.change((state) => {
    lost = whySpent(state, sha256);
    return lost ? [] : [{ type: "progressed", sha256, progress: { child: ledger.id } }];
  });
  if (lost) {
    await ledger.change(() => [{ type: "closed" }]);
    return refuse(parent, handoff, [lost]);
  }
  for (const total of observation.sessions) await attachUpwards(parent, total.source, total);

  return commit(ledger, (draft) => {
    draft.emit({ type: "located", files });
    draft.say("HANDOFF_OK", { steps: `${from}-${to}`, sha256 });
    if (parentMetered) draft.say("METER", "parent");
    sayRun(draft, ledger);
    Object.assign(draft.details, { handoff: handoff.brief, returnFile: handoff.returnFile });
    admitFirst(draft, plan?.steps.length ? from : undefined);
  });
}

/** Why a brief can no longer be used, if it cannot. */
export function whySpent({ handoffs }: BudgetState, sha256: string): Fields | undefined {
  const { reconciled, child, refused } = handoffs.get(sha256)!;
  const actual = reconciled ? "reconciled" : child ? "verified" : refused && "refused";
  return actual && { pin: "handoff", expected: "unused", actual };
}

async function meterOfChild(
  parent: BudgetState,
  handoff: Progressed,
  given: MeterChoice,
): Promise<{ meter: MeterKind; observation: Observation; parentMetered: boolean }> {
  const { launched: { agent } = {}, childSession, subCap } = handoff;
  const byParent = {
    meter: "estimate",
    observation: { sessions: [] },
    parentMetered: true,
  } as const;
  if (agent === "cursor-agent") return byParent;
  if (agent) {
    // All that a launched session has spent, it has spent on this brief.
    const session = await awaitSession(handoff, agent) ?? given.session;
    if (!session) throw usageError("this brief was launched. Its child must pass --session ID.");
    const sessions = [{ source: `${agent}:${session}`, tokens: 0, usd: 0, shrank: false }];
    return { meter: agent, observation: { sessions }, parentMetered: false };
  }
  const session = given.session ?? (given.nonce === undefined ? childSession : undefined);
  const choice = { ...given, session };
  const meter = chosenMeter(choice, parent.meter)!;
  const parentMetered = meter === "reading"
    ? choice.reading === undefined
    : !readsTranscripts(meter) && parent.settings.child?.parentMetered === true;
  if (parentMetered) return byParent;
  const state = { marks: new Map(), cap: subCap, files: parent.files };
  return { meter, observation: await observeAfresh(state, meter, choice), parentMetered };
}

/** The return goes where the ledger says, and never over that of a child that was let in. */
async function refuse(
  parent: BudgetLedger,
  handoff: Progressed | undefined,
  moved: readonly Fields[],
): Promise<Draft> {
  const draft = new Draft(parent.state);
  draft.verdict = "stop";
  Object.assign(draft.details, { reason: "handoff_pin_moved", moved });
  for (const pin of moved) draft.say("HANDOFF_PIN_MOVED", pin);
  sayResult(draft, "refused");
  if (!handoff) return draft;

  const { sha256, brief, returnFile } = handoff;
  Object.assign(draft.details, { handoff: brief, returnFile });
  const { events } = await commit(parent, (change) => {
    if (whySpent(change.state, sha256)) return;
    change.emit({ type: "progressed", sha256, progress: { refused: true } });
  });
  if (events.length > 0) writeRefusal(handoff, draft.lines);
  return draft;
}
