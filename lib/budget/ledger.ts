/** One budget's ledger: its state, kept current, and the one way to change it. */

import { FileLog, type SharedLog } from "../ledger/shared_log.ts";
import type { Store } from "../ledger/store.ts";
import { isError, unknownName, usageError, VernierError } from "../platform/errors.ts";
import { ifPresent } from "../platform/fs.ts";
import type { BudgetEvent, Entry } from "./events.ts";
import { apply } from "./fold.ts";
import { type BudgetState, emptyState } from "./state.ts";

const ID_PATTERN = /^\w[\w.:+@-]{0,199}$/;
/** A damaged log is never rewritten: the budget is rebuilt in `ID~2`, then `ID~3`. */
const GENERATION_MARK = "~";

export function invalidLedger(id: string, cause: string): VernierError {
  const repair = `If it has a record or a checkpoint, run: vernier budget resume --run ${id} ` +
    "with --record FILE --rebuild-from-record, or with --checkpoint DIR.";
  return usageError(`${cause} ${repair} (BUDGET_LEDGER_INVALID)`);
}

export async function budgetIds(store: Store): Promise<string[]> {
  const names = await store.logNames("budgets");
  return [...new Set(names.map((name) => name.split(GENERATION_MARK)[0]!))];
}

export class BudgetLedger {
  readonly store: Store;
  readonly id: string;
  readonly state: BudgetState;
  /** Why the log before this one could not be read, if this one is still empty. */
  readonly damage?: VernierError;
  #log: SharedLog;
  /** The file that the store's log points to, when that is all that it holds. */
  #keptAt?: string;

  private constructor(store: Store, id: string, generation: number, damage?: VernierError) {
    this.store = store;
    this.id = id;
    this.state = emptyState(id);
    this.damage = damage;
    const name = generation === 1 ? id : `${id}${GENERATION_MARK}${generation}`;
    this.#log = store.log(`budgets/${name}`, this.#visit);
  }

  readonly #visit = ({ events, keptAt }: Record<string, unknown>): void => {
    if (typeof keptAt === "string" && !this.exists) return void (this.#keptAt = keptAt);
    if (!Array.isArray(events)) throw new Error("this is not an entry of a budget.");
    for (const event of events) apply(this.state, event);
  };

  /** A new budget. With `file`, its ledger is kept there and the store points to it. */
  static async create(store: Store, id: string, file?: string): Promise<BudgetLedger> {
    if (file !== undefined) {
      if (ifPresent(() => Deno.statSync(file).size)) {
        throw usageError(`${file} exists already. A new budget needs a ledger of its own.`);
      }
      await store.log(`budgets/${id}`, () => {}).transact(() => [{ keptAt: file }]);
    }
    return BudgetLedger.read(store, id);
  }

  /** Reads a budget that may be missing or damaged. Either way its revision is 0. */
  static async probe(store: Store, id: string): Promise<BudgetLedger> {
    if (!ID_PATTERN.test(id)) throw usageError(`"${id}" is not the id of a budget.`);
    let damage: VernierError | undefined;
    for (let generation = 1;; generation++) {
      const ledger = new BudgetLedger(store, id, generation, damage);
      try {
        await ledger.refresh();
        if (ledger.#keptAt === undefined) return ledger;
        ledger.#log = new FileLog(ledger.#keptAt, ledger.#visit);
        await ledger.refresh();
        return ledger;
      } catch (error) {
        if (!isError(error, "ledger_damaged")) throw error;
        damage = error;
      }
    }
  }

  /** Reads a budget that need not exist yet. */
  static async read(store: Store, id: string): Promise<BudgetLedger> {
    const ledger = await BudgetLedger.probe(store, id);
    if (ledger.exists || !ledger.damage) return ledger;
    throw invalidLedger(id, ledger.damage.message);
  }

  static async open(store: Store, id: string): Promise<BudgetLedger> {
    const ledger = await BudgetLedger.read(store, id);
    if (ledger.exists) return ledger.#current();
    if (ledger.#keptAt) throw invalidLedger(id, `${ledger.location} is missing or empty.`);
    const others = (await budgetIds(store)).filter((other) => other !== id);
    throw usageError(`in ${store.location}: ${unknownName("budget", id, others)}`);
  }

  get exists(): boolean {
    return this.state.revision > 0;
  }

  get location(): string {
    return this.#log.location;
  }

  refresh(): Promise<void> {
    return this.#log.refresh();
  }

  /** Stores what `decide` makes of the latest state, as one step across processes. */
  async change(decide: (state: BudgetState) => readonly BudgetEvent[]): Promise<void> {
    const copies = await this.#copies();
    await this.#log.transact((): Entry[] => {
      const events = decide(this.state);
      // A hold whose copy then failed would stay, for work that was told not to start.
      if (events.some(({ type }) => type === "reserved")) copies?.requireWritable(this.state);
      return events.length === 0 ? [] : [{ at: new Date().toISOString(), events }];
    });
    // Even with nothing stored, as the last writer may have died before it got this far.
    await (await this.#copies())?.updateCopies(this.state, this.location, () => this.refresh());
  }

  async #copies(): Promise<typeof import("./copies.ts") | undefined> {
    const { record, checkpoint } = this.state.files;
    return (record ?? checkpoint) === undefined ? undefined : await import("./copies.ts");
  }

  /** A copy that is ahead means that entries were lost, or that another machine has gone on. */
  async #current(): Promise<this> {
    const copied = (await this.#copies())?.copiedRevision(this.state) ?? 0;
    if (copied > this.state.revision) await this.refresh();
    if (copied <= this.state.revision) return this;
    throw invalidLedger(this.id, `${this.location} is behind its record or its checkpoint.`);
  }
}
