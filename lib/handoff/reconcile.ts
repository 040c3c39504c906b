/** Ends a handoff. How it went and what it cost come from the child's ledger, not from its word. */

import { asCost, beyond, isZero, known, larger, plus, type Sum, ZERO } from "../budget/amounts.ts";
import { balanceOf } from "../budget/balance.ts";
import type { ChildStatus, Handoff, Progressed } from "../budget/events.ts";
import { BudgetLedger } from "../budget/ledger.ts";
import { stepsIn } from "../budget/projection.ts";
import { commit, Draft, requireOpen } from "../budget/standalone/draft.ts";
import { sayBudget, sayStop } from "../budget/standalone/lines.ts";
import { type Counters, readsTranscripts, takeReading } from "../budget/standalone/meter.ts";
import { observe } from "../budget/standalone/observe.ts";
import type { BudgetState } from "../budget/state.ts";
import type { Store } from "../ledger/store.ts";
import { unknownName, usageError } from "../platform/errors.ts";
import { exists, readUserText } from "../platform/fs.ts";
import { surveyTree } from "../platform/process_tree.ts";
import { sourceOf } from "./child_log.ts";
import { attachUpwards, isSameFile } from "./lineage.ts";
import { MOST_RETURN_LINES } from "./return.ts";

export interface ReconcileRequest extends Counters {
  readonly returnFile?: string;
  readonly sha256?: string;
}

export async function reconcile(named: BudgetLedger, request: ReconcileRequest): Promise<Draft> {
  const { returnFile } = request;
  const text = returnFile !== undefined && exists(returnFile) ? await readUserText(returnFile) : "";
  const claimed = /^\s*RETURN: handoff=(\w+)/.exec(text)?.[1];
  const { ledger, handoff } = await findHandoff(named, request, claimed);
  const { sha256, reservation: id } = handoff;
  const isValid = returnFile === undefined ||
    (claimed === sha256 && text.trim().split("\n").length <= MOST_RETURN_LINES);

  let child: BudgetState | undefined;
  const source = await sourceOf(handoff);
  if (!handoff.reconciled) {
    // A mistake in the reading must come to light before the child is closed.
    takeReading(new Draft(ledger.state), await observe(ledger.state, request), "underCap");
    child = await endChild(ledger.store, handoff);
    if (source) await attachUpwards(ledger, source);
  }
  const observation = await observe(ledger.state, request);

  return commit(ledger, (draft) => {
    const { state } = draft;
    const latest = state.handoffs.get(sha256)!;
    if (!latest.reconciled) {
      requireOpen(state);
      if (latest.child !== handoff.child || !latest.launched !== !handoff.launched) {
        throw usageError("the child has just started. Wait for its return, then reconcile.");
      }
      takeReading(draft, observation, "underCap");
      const status = isValid ? statusOf(latest, child) : "interrupted";
      const growth = beyond(state.metered, state.holds.get(id)!.metered);
      const { used, unknown } = costOf(state, latest, child, growth, source);
      const unseen = beyond(used, growth);
      const reconciled = { status, childUsed: used.tokens };
      draft.emit(
        {
          type: "settled",
          id,
          used: isZero(unseen) ? undefined : asCost(unseen),
          unknown,
        },
        { type: "progressed", sha256, progress: { reconciled } },
      );
      goOn(draft, handoff, status);
    }
    const { status, childUsed } = state.handoffs.get(sha256)!.reconciled!;
    Object.assign(draft.details, {
      status,
      childUsed,
      handoff: handoff.brief,
      returnFile: handoff.returnFile,
    });
    draft.say("RECONCILED", { handoff: sha256, child: status, child_used: childUsed });
    if (status === "complete") return sayBudget(draft);
    draft.say("NEXT", `hand off steps ${handoff.from}-${handoff.to} again, or stop.`);
    sayStop(draft, { reason: `child_${status}`, next: handoff.from });
  });
}

/** A record leads to the child while that runs, so the handoff may be in a budget above. */
async function findHandoff(
  ledger: BudgetLedger,
  request: ReconcileRequest,
  claimed: string | undefined,
): Promise<{ ledger: BudgetLedger; handoff: Progressed }> {
  const { returnFile, sha256 } = request;
  if ((returnFile === undefined) === (sha256 === undefined)) {
    throw usageError("reconcile needs either --return FILE or --handoff SHA.");
  }
  const { handoffs, settings: { child } } = ledger.state;
  const handoff =
    handoffs.values().find((each) => returnFile && isSameFile(each.returnFile, returnFile)) ??
      handoffs.get(sha256 ?? claimed ?? "");
  if (handoff) return { ledger, handoff };
  if (child) {
    return findHandoff(await BudgetLedger.open(ledger.store, child.parent), request, claimed);
  }
  const known = Array.from(handoffs.values(), (each) => sha256 ? each.sha256 : each.returnFile);
  throw usageError(unknownName(sha256 ? "handoff" : "return file", sha256 ?? returnFile!, known));
}

/** Closes a child's budget and those below it, so that none can be admitted to more work. */
async function endChild(store: Store, handoff: Progressed): Promise<BudgetState | undefined> {
  const ledger = handoff.child ? await BudgetLedger.open(store, handoff.child) : undefined;
  const hasEnded = !reportsLast(handoff) &&
    (handoff.refused ?? ledger?.state.closed ?? ledger?.state.stop);
  const [running] = hasEnded || !handoff.launched
    ? []
    : await surveyTree({ ...handoff.launched.tree });
  if (running) {
    throw usageError(
      `the child is still running, as process ${running.pid}. Wait for it or end it, then reconcile.`,
    );
  }
  if (!ledger) return;
  for (const below of [...ledger.state.handoffs.values()]) {
    if (!below.reconciled) await endChild(store, below);
  }
  await ledger.change((state) => state.closed ? [] : [{ type: "closed" }]);
  return ledger.state;
}

/** Nothing is known of this child's cost until its process ends. */
function reportsLast({ launched }: Progressed): boolean {
  return launched?.agent === "cursor-agent";
}

function statusOf(handoff: Progressed, child: BudgetState | undefined): ChildStatus {
  if (handoff.refused) return "refused";
  const returned = child?.closed?.returned;
  if (!returned) return child?.stop ? "incomplete" : "interrupted";
  return returned.status === "complete" && returned.to !== handoff.to
    ? "incomplete"
    : returned.status;
}

/** `growth` is what the parent's own meter has seen since the handoff, `source` included. */
function costOf(
  parent: BudgetState,
  handoff: Progressed,
  child: BudgetState | undefined,
  growth: Sum,
  source: string | undefined,
): { used: Sum; unknown: Sum } {
  const isSeen = parent.meter !== "estimate" || source !== undefined;
  const isAccounted = handoff.refused ?? child?.closed?.returned ?? child?.stop;
  const unknown = child?.unknown ?? ZERO;
  if (reportsLast(handoff) && !parent.marks.get(source!)?.tokens) {
    return { used: growth, unknown: larger(unknown, known(handoff.subCap)) };
  }
  if (!isSeen && !isAccounted && !readsTranscripts(child?.meter)) {
    return { used: larger(beyond(known(handoff.subCap), unknown), child?.used ?? ZERO), unknown };
  }
  if (!child || (child.settings.child!.parentMetered && isSeen)) return { used: growth, unknown };
  // Transcripts go on after the child's last command, and the parent has read them to the end.
  if (readsTranscripts(child.meter)) return { used: larger(child.used, growth), unknown };
  const used = isAccounted ? child.used : larger(child.used, growth);
  const unsettled = beyond(plus(child.used, balanceOf(child).reserved), larger(used, growth));
  return { used, unknown: plus(unknown, unsettled) };
}

function goOn(draft: Draft, handoff: Handoff, status: ChildStatus): void {
  const { state } = draft;
  const isOwnStop = state.stop?.reason.startsWith("child_");
  if (status !== "complete") {
    const stop = { reason: `child_${status}`, next: handoff.from };
    return state.stop && !isOwnStop ? undefined : draft.emit({ type: "stopped", stop });
  }
  const steps = [...stepsIn(state, handoff).map(({ id }) => id), handoff.to];
  draft.emit({ type: "reached", steps });
  if (isOwnStop && !state.awaiting) draft.emit({ type: "resumed" });
}
