/** A run's side of its budget. A run with no cap and no parent loads none of the budget's code. */

import { AGENTS, isAgent } from "../agents/registry.ts";
import type { OpenBudget } from "../budget/open_run_budget.ts";
import type { Hold, WorkAdmission, WorkRequest } from "../budget/run_budget.ts";
import type { Settings } from "../ledger/entries.ts";
import { openStore } from "../stores/open_store.ts";
import { isGroup, type Task } from "../loop/plan.ts";
import type { RunState } from "../loop/state.ts";
import type { Environment } from "../platform/env.ts";
import { isError, usageError } from "../platform/errors.ts";
import type { Run } from "./run.ts";
import { fallbackOf } from "./wiring.ts";

export class Spending {
  readonly #run: Run;
  #budget?: OpenBudget;
  #pricesClaude = false;

  constructor(run: Run) {
    this.#run = run;
  }

  /** Opens the budget, if the run has one, and squares it with the journal. */
  async open(): Promise<void> {
    const { store, state: { runId, plan, settings }, host, spent } = this.#run;
    const { cap, budget: parent, prices } = settings;
    if (!cap && !parent) return;
    const { openRunBudget } = await import("../budget/open_run_budget.ts");
    const rates = prices === undefined
      ? undefined
      : await (await import("../budget/prices.ts")).loadPrices(prices);
    this.#pricesClaude = Object.keys(rates ?? {}).some((model) => model.includes("claude"));
    this.#budget = await openRunBudget(store, {
      runId,
      loopId: plan.id,
      cap,
      prices: rates,
      parent: parent?.id,
      parentStore: parent?.home && parent.home !== store.location
        ? await openStore(parent.home)
        : store,
      within: parent?.within,
      onWait: (summary) => {
        this.#run.workspaces.markStale();
        host.onNote?.(`Waiting for other work to settle: ${summary}`);
      },
    });
    await this.#budget.reconcile(spent);
  }

  /** `undefined` means that no budget applies. */
  async admit(request: WorkRequest): Promise<WorkAdmission | undefined> {
    if (!this.#budget) return;
    const dollarShares = this.#pricesClaude
      ? undefined
      : dollarSharesOf(this.#run.state, request.stepId);
    const admission = await this.#budget.admit({ ...request, dollarShares }, this.#run.signal);
    return "hold" in admission ? { ...admission, hold: this.#guarded(admission.hold) } : admission;
  }

  /** A step that cuts a budget's log is ended. The next driver charges a new log from the journal. */
  #guarded(hold: Hold): Hold {
    const noteDamage = (error: unknown): true => {
      if (!isError(error, "ledger_damaged")) throw error;
      this.#run.damaged.push("budget");
      return true;
    };
    return {
      ...hold,
      overspent: (spend) => hold.overspent(spend).catch(noteDamage),
      settle: (spend) => hold.settle(spend).catch((error) => void noteDamage(error)),
    };
  }

  /** What makes a run that a step starts draw on this run's budget. */
  variables(execution: number | undefined): Environment {
    if (!this.#budget) return {};
    return {
      VERNIER_BUDGET: this.#budget.id,
      VERNIER_BUDGET_HOME: this.#run.store.location,
      VERNIER_BUDGET_WITHIN: String(execution ?? ""),
    };
  }
}

/**
 * Claude Code gives its cost only as it ends, so without prices for it, it is bound by nothing but
 * the limit that it starts with. Lanes that have yet to start such a step are left their share.
 */
function dollarSharesOf({ plan, main, settings }: RunState, stepId: string): number | undefined {
  if (Object.hasOwn(settings.executors ?? {}, "claude")) return;
  const isUnwatched = (task: Task): boolean =>
    [settings.bindings?.[task.path], fallbackOf(task)?.executor].includes("claude");
  const step = plan.steps[main.index]!;
  if (!isGroup(step)) return isUnwatched(step) ? 1 : undefined;
  const tasks = step.lanes.flatMap(({ steps }) => steps);
  if (!tasks.some((task) => task.path === stepId && isUnwatched(task))) return;
  const lanes = (main.visit.lanes ?? []).filter(({ end, pause, sequence }) =>
    !end && !pause && sequence.steps.some((task) => !isGroup(task) && isUnwatched(task))
  );
  return Math.max(1, Math.min(step.concurrency, lanes.length));
}

/** What a run draws on: the budget that is `named`, or that of the step in which it was started. */
export function parentBudget(env: Environment, named?: string): Settings["budget"] {
  const { VERNIER_BUDGET: id, VERNIER_BUDGET_HOME: home, VERNIER_BUDGET_WITHIN: within } = env;
  if (!id) return named === undefined ? undefined : { id: named };
  if ((named ?? id) === id) return { id, home, within: Number(within) || undefined };
  throw usageError(`work inside a step draws on its run's budget, ${id}. Leave out --budget.`);
}

/** A cap that could never be reached is worse than none. */
export function requireCosts(executors: readonly string[], { prices }: Settings): void {
  const blind = executors.find((id) => isAgent(id) && !AGENTS[id].reportsCost);
  if (blind === undefined || prices !== undefined) return;
  throw usageError(
    `a dollar cap cannot hold, as ${blind} reports no cost. Give --prices FILE, or cap tokens instead.`,
  );
}
