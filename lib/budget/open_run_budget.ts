/** A run's budget: its own ledger, and every budget above it. All of them must admit its work. */

import type { Store } from "../ledger/store.ts";
import { type Spend, totalTokens } from "../ledger/usage.ts";
import { usageError } from "../platform/errors.ts";
import { sleep } from "../platform/time.ts";
import { beyond, type Cost, inEachUnit, isZero, known, larger, type Sum, ZERO } from "./amounts.ts";
import { balanceOf, itemise, type Statement, statementOf } from "./balance.ts";
import { type BudgetEvent, FORMAT_VERSION, type Link, type Reservation } from "./events.ts";
import { apply, enclosing } from "./fold.ts";
import { BudgetLedger } from "./ledger.ts";
import { chainFrom, deadHolds } from "./neighbours.ts";
import { costOf, type Prices } from "./prices.ts";
import { HEADROOM } from "./projection.ts";
import { remedyFor } from "./remedy.ts";
import type { Amount, Hold, Remedy, RunBudget, WorkAdmission, WorkRequest } from "./run_budget.ts";
import { type BudgetState, copyState } from "./state.ts";
import { StepCosts } from "./step_costs.ts";
import {
  allowanceOf,
  ceilingOf,
  judgeWork,
  overrun,
  roomWithin,
  settlement,
  spendSoFar,
  type WorkVerdict,
  writeOff,
} from "./work.ts";

const POLL_MS = 100;
const UNWATCHED_STEP = " (the Claude Code step that started this run may spend all the dollars " +
  "reserved for it; to share them, give that step's run --prices FILE with its model)";

export interface RunBudgetOptions {
  readonly runId: string;
  readonly loopId: string;
  /** It counts when the budget is first opened. After that, only `raiseCap` changes the cap. */
  readonly cap?: Amount;
  /** A standalone budget or another run's. It is remembered, so a resume need not give it. */
  readonly parent?: string;
  /** Default: the run's own store. */
  readonly parentStore?: Store;
  /** The execution of the parent run inside which this run was started. */
  readonly within?: number;
  readonly prices?: Prices;
  /** Told, once for each request, that it waits for open holds to settle. */
  onWait?(summary: string): void;
}

export async function openRunBudget(store: Store, options: RunBudgetOptions): Promise<OpenBudget> {
  const { runId: id, cap: { tokens = null, usd = null } = {}, parentStore = store } = options;
  const own = await BudgetLedger.read(store, id);
  let parent: Link | undefined;
  if (options.parent !== undefined && !own.state.parent) {
    const { state } = await BudgetLedger.open(parentStore, options.parent);
    if (state.closed) throw usageError(`the budget ${options.parent} is closed.`);
    parent = {
      id: options.parent,
      home: parentStore.location === store.location ? undefined : parentStore.location,
      within: options.within === undefined ? undefined : holdId(options.parent, options.within),
    };
  }
  await own.change((state) => {
    const events: BudgetEvent[] = state.revision > 0
      ? []
      : [{ type: "started", version: FORMAT_VERSION, settings: { id }, cap: { tokens, usd } }];
    return parent && !state.parent ? [...events, { type: "linked", parent }] : events;
  });
  const stores = [store, parentStore];
  return new OpenBudget(await chainFrom(own, stores), stores, options);
}

function holdId(run: string, execution: number): string {
  return `${run}#${execution}`;
}

function least(chain: readonly BudgetState[], amountOf: (state: BudgetState) => Sum): Sum {
  const amounts = chain.map(amountOf);
  return inEachUnit((unit) => Math.min(...amounts.map((amount) => amount[unit])));
}

/** Takes the ledger's lock only if there is something to store. */
async function changeIfAny(
  ledger: BudgetLedger,
  decide: (state: BudgetState) => BudgetEvent[],
): Promise<void> {
  if (decide(ledger.state).length > 0) await ledger.change(decide);
}

export class OpenBudget implements RunBudget {
  /** What a run inside one of this run's steps draws on: the run's id, in the run's store. */
  readonly id: string;
  readonly #chain: readonly BudgetLedger[];
  readonly #stores: Store[];
  readonly #options: RunBudgetOptions;
  readonly #costs: StepCosts;
  /** Requests are decided in the order in which they came. */
  #queue: Promise<unknown> = Promise.resolve();
  #wake = new AbortController();

  constructor(chain: readonly BudgetLedger[], stores: Store[], options: RunBudgetOptions) {
    this.id = options.runId;
    this.#chain = chain;
    this.#stores = stores;
    this.#options = options;
    this.#costs = new StepCosts(stores[0]!, options.loopId, options.runId);
  }

  /** The run's own figures. */
  async balance(): Promise<Statement> {
    await this.#chain[0]!.refresh();
    return statementOf(this.#chain[0]!.state);
  }

  async reconcile(spent: ReadonlyMap<number, Spend>): Promise<void> {
    const spends = new Map([...spent].map(([number, spend]) => [holdId(this.id, number), spend]));
    await this.#changeAll((state) => {
      const isOpen = (id: string): boolean => state.holds.has(id) || state.writtenOff.has(id);
      const neverStarted = [...state.holds.keys(), ...state.writtenOff.keys()]
        .filter((id) => id.startsWith(`${this.id}#`) && !spends.has(id));
      return [
        ...neverStarted.map((id): BudgetEvent => ({ type: "released", id })),
        // Spend that never had a hold, as from before the run had a cap, counts too.
        ...[...spends].flatMap(([id, spend]) =>
          isOpen(id) || !isZero(known(this.#costOf(spend))) ? this.#settled(state, id, spend) : []
        ),
      ];
    });
  }

  admit(request: WorkRequest, signal: AbortSignal): Promise<WorkAdmission> {
    const admission = this.#queue.then(() => this.#admit(request, signal));
    this.#queue = admission.catch(() => {});
    return admission;
  }

  async #admit(request: WorkRequest, signal: AbortSignal): Promise<WorkAdmission> {
    for (let told = false;;) {
      signal.throwIfAborted();
      const woken = (this.#wake = new AbortController()).signal;
      await this.#refresh();
      await this.#costs.refresh();
      const amount = this.#projection(request, this.#states);
      const wanted = (state: BudgetState): Reservation => this.#reservation(state, request, amount);
      const judged = (verdict: WorkVerdict): BudgetLedger[] =>
        this.#chain.filter(({ state }) => judgeWork(state, wanted(state)) === verdict);

      const [refusing, [full]] = [judged("refused"), judged("wait")];
      if (refusing.length > 0) return this.#refusal(refusing, request, amount);
      if (!full) {
        const limitUsd = this.#limitUsd(request, amount);
        if (await this.#reserve((state) => ({ ...wanted(state), limitUsd }))) {
          return { kind: "admitted", hold: this.#hold(request) };
        }
      } else if (!await this.#writeOffDead(full)) {
        if (!told) this.#options.onWait?.(`${full.id}: ${itemise(balanceOf(full.state), amount)}`);
        told = true;
        await this.#markBlocked(wanted);
        await sleep(POLL_MS, AbortSignal.any([signal, woken]));
      }
    }
  }

  /** What an enclosing step has spent within its hold is in its own run's ledger alone, until now. */
  async #refresh(): Promise<void> {
    for (const ledger of this.#chain) await ledger.refresh();
    const steps = this.#states.flatMap((state) => enclosing(state, this.#within(state)));
    for (const { reservation: { id }, spent = ZERO } of steps) {
      for (const ledger of this.#chain) {
        await changeIfAny(ledger, (state) => spendSoFar(state, id, spent));
      }
    }
  }

  get #states(): BudgetState[] {
    return this.#chain.map(({ state }) => state);
  }

  #projection({ stepId, projected = {} }: WorkRequest, chain: readonly BudgetState[]): Sum {
    return this.#costs.project(stepId, projected, least(chain, ceilingOf));
  }

  /** An agent cannot be told a lower limit later, so the one that it is told is held for it. */
  #limitUsd({ dollarShares }: WorkRequest, amount: Sum): number | undefined {
    const { usd } = least(this.#states, (state) => roomWithin(state, this.#within(state)));
    if (dollarShares === undefined || usd === Infinity) return;
    const served = this.#chain[0]!.state.holds.values()
      .filter(({ reservation: { owner, limitUsd } }) => owner?.run === this.id && limitUsd);
    const shares = Math.max(1, dollarShares - [...served].length);
    // Rounded down to a millionth, so that the shares never add up to more than there is.
    return Math.max(amount.usd, Math.floor(Math.round(usd * 1e9) / 1e3 / shares) / 1e6);
  }

  #within(state: BudgetState): string | undefined {
    return this.#states.map(({ parent }) => parent?.within)
      .find((id) => id !== undefined && state.holds.has(id));
  }

  #reservation(state: BudgetState, request: WorkRequest, amount: Sum): Reservation {
    return {
      id: holdId(this.id, request.execution),
      kind: "work",
      amount,
      step: request.stepId,
      owner: { run: this.id, home: this.#homeSeenFrom(state) },
      within: this.#within(state),
    };
  }

  /** Machines may call one server by different names, so a budget's own store goes unnamed. */
  #homeSeenFrom(state: BudgetState): string | undefined {
    const { location } = this.#stores[0]!;
    const { store } = this.#chain.find((ledger) => ledger.state.settings.id === state.settings.id)!;
    return store.location === location ? undefined : location;
  }

  /** Stores the hold in every budget, or in none. */
  async #reserve(wanted: (state: BudgetState) => Reservation): Promise<boolean> {
    const made: BudgetLedger[] = [];
    let stored = false;
    try {
      for (const ledger of this.#chain) {
        let verdict: WorkVerdict | undefined;
        await ledger.change((state) => {
          verdict = judgeWork(state, wanted(state));
          return verdict === "fits" ? [{ type: "reserved", ...wanted(state) }] : [];
        });
        if (verdict === "fits") made.push(ledger);
        else if (verdict !== "held") return false;
      }
      return stored = true;
    } finally {
      for (const ledger of stored ? [] : made) {
        await ledger.change((state) => [{ type: "released", id: wanted(state).id }]);
      }
    }
  }

  async #writeOffDead(ledger: BudgetLedger): Promise<boolean> {
    const dead = await deadHolds(ledger, this.#stores, this.id);
    if (dead.length > 0) await ledger.change((state) => dead.flatMap((id) => writeOff(state, id)));
    return dead.length > 0;
  }

  async #markBlocked(wanted: (state: BudgetState) => Reservation): Promise<void> {
    const marks = (state: BudgetState): BudgetEvent[] =>
      judgeWork(state, wanted(state)) === "refused"
        ? []
        : enclosing(state, wanted(state).within).filter(({ blocked }) => !blocked)
          .map(({ reservation: { id } }) => ({ type: "blocked", id }));
    for (const ledger of this.#chain) await changeIfAny(ledger, marks);
  }

  #refusal(refusing: readonly BudgetLedger[], request: WorkRequest, amount: Sum): WorkAdmission {
    const summary = refusing.map(({ id, state }) => {
      const halted = state.closed ? " is closed" : state.stop ? " is stopped" : "";
      const name = id === this.id ? "" : `the budget ${id}${halted}: `;
      const isTold = enclosing(state, this.#within(state))
        .some(({ reservation }) => reservation.limitUsd);
      return name + itemise(balanceOf(state), amount) + (isTold ? UNWATCHED_STEP : "");
    }).join("; ");
    return { kind: "refused", summary, ...this.#remedy(this.#states, request, ZERO) };
  }

  #remedy(states: readonly BudgetState[], request: WorkRequest, atLeast: Sum): Remedy {
    return remedyFor(
      states,
      (state, chain) =>
        this.#reservation(state, request, larger(atLeast, this.#projection(request, chain))),
    );
  }

  #hold(request: WorkRequest): Hold {
    const { execution, stepId } = request;
    const id = holdId(this.id, execution);
    const allowance = (): Sum => least(this.#states, (state) => allowanceOf(state, id));
    const usd = this.#chain[0]!.state.holds.get(id)?.reservation.limitUsd ?? allowance().usd;
    return {
      remainingUsd: usd === Infinity ? undefined : usd,
      overspent: async (spend) => {
        const spent = known(this.#costOf(spend));
        await this.#refresh();
        for (const ledger of this.#chain) {
          const news = ledger === this.#chain[0] ? spendSoFar : overrun;
          await changeIfAny(ledger, (state) => news(state, id, spent));
        }
        return !isZero(beyond(spent, allowance()));
      },
      remedy: (spend) => {
        const settled = this.#states.map(copyState);
        for (const state of settled) {
          for (const event of this.#settled(state, id, spend)) apply(state, event);
        }
        const spent = known(this.#costOf(spend));
        return this.#remedy(settled, request, inEachUnit((unit) => HEADROOM * spent[unit]));
      },
      release: async () => {
        await this.#changeAll((state) => state.holds.has(id) ? [{ type: "released", id }] : []);
        this.#wake.abort();
      },
      settle: async (spend) => {
        const isFirst = this.#chain[0]!.state.holds.has(id);
        await this.#changeAll((state) => this.#settled(state, id, spend));
        if (isFirst) await this.#costs.add(stepId, this.#costOf(spend));
        this.#wake.abort();
      },
    };
  }

  #settled(state: BudgetState, id: string, spend: Spend): BudgetEvent[] {
    const partial = spend.inputTokens === null || spend.outputTokens === null;
    return settlement(state, id, this.#costOf(spend), spend.lowerBound || partial);
  }

  #costOf(spend: Spend): Cost {
    return { tokens: totalTokens(spend), usd: costOf(spend, this.#options.prices).usd };
  }

  async #changeAll(decide: (state: BudgetState) => BudgetEvent[]): Promise<void> {
    for (const ledger of this.#chain) await ledger.change(decide);
  }
}
