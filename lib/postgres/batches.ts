/** Sends items to one statement. Those that wait together share a round trip and a commit. */

import type { Query, Statement } from "./database.ts";

export class Batches<Item extends object> {
  readonly #query: Query;
  readonly #statement: Statement;
  #waiting: { item: Item; outcome: PromiseWithResolvers<boolean> }[] = [];
  #busy = false;

  /** `statement` gets the items as JSON, each with its `place`, and gives the places `refused`. */
  constructor(query: Query, statement: Statement) {
    this.#query = query;
    this.#statement = statement;
  }

  /** Resolves, once the statement has ended, to whether it accepted the item. */
  send(item: Item): Promise<boolean> {
    const outcome = Promise.withResolvers<boolean>();
    this.#waiting.push({ item, outcome });
    if (!this.#busy) this.#drain();
    return outcome.promise;
  }

  async #drain(): Promise<void> {
    this.#busy = true;
    while (this.#waiting.length > 0) {
      const batch = this.#waiting;
      this.#waiting = [];
      try {
        const items = JSON.stringify(batch.map(({ item }, place) => ({ place, ...item })));
        const [answer] = await this.#query<{ refused: number[] }>(this.#statement, [items]);
        batch.forEach(({ outcome }, place) => outcome.resolve(!answer!.refused.includes(place)));
      } catch (error) {
        for (const { outcome } of batch) outcome.reject(error);
      }
    }
    this.#busy = false;
  }
}
