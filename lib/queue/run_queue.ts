/**
 * Hands submitted runs to workers, through pg-boss. A run's row says when it is due, whoever made
 * it so: a submit, an answer, a reset quota or a lease that ran out. A due run gets one job, and
 * the transaction that takes the job trades it for the lease. From then on the lease alone says
 * who has the run, and no job is left to expire.
 */

import { type Db, PgBoss } from "pg-boss";
import { sha256 } from "../platform/hash.ts";
import type { Query } from "../postgres/database.ts";
import type { Grant } from "../postgres/postgres_claim.ts";
import type { PostgresStore } from "../postgres/postgres_store.ts";

const QUEUE = "runs";
const IS_DUE = "NOT queued AND due_at <= now() AND NOT vernier.is_held(runs)";
/** A submission takes no lease, so a run with a `pid` has had its turn, even if it wrote nothing. */
const OFFER = `
  UPDATE vernier.runs SET queued = true WHERE id = ANY (ARRAY(
    SELECT id FROM vernier.runs WHERE ${IS_DUE} ORDER BY due_at LIMIT 1000 FOR UPDATE SKIP LOCKED
  )) RETURNING id, due_at AS "dueAt", pid IS NOT NULL AS "hadTurn"`;
/** The order makes each a look at an index, whatever the planner believes of the table. */
const anyRun = (condition: string): string =>
  `(SELECT true FROM vernier.runs WHERE ${condition} ORDER BY queued, due_at LIMIT 1) IS NOT NULL`;
const SURVEY = `SELECT ${anyRun(IS_DUE)} AS due,
  ${anyRun("queued AND due_at IS NOT NULL")} AS queued,
  ${anyRun("NOT queued AND due_at < now() + interval '1 minute'")} AS coming`;

export interface Outlook {
  /** A job is waiting. */
  readonly queued: boolean;
  /** A run is being driven, or will be due within a minute. */
  readonly coming: boolean;
}

export class RunQueue implements AsyncDisposable {
  readonly #store: PostgresStore;
  readonly #boss: PgBoss;

  private constructor(store: PostgresStore) {
    this.#store = store;
    this.#boss = new PgBoss({
      db: {
        executeSql: async (text, values) => ({ rows: await store.database.query(text, values) }),
      },
      schema: "vernier_queue",
      // A job is deleted as it is taken, so none expires, is retried or needs clearing away.
      supervise: false,
      schedule: false,
      registerInstance: false,
    });
    // Its timers meet an outage too, which the worker's own next statement reports.
    this.#boss.on("error", () => {});
  }

  static async open(store: PostgresStore): Promise<RunQueue> {
    await using cleanup = new AsyncDisposableStack();
    const queue = cleanup.use(new RunQueue(store));
    await queue.#boss.start();
    await queue.#boss.createQueue(QUEUE);
    cleanup.move();
    return queue;
  }

  /** Gives each due run a job. Those that have had a turn go before those that wait for their first. */
  async refill(): Promise<Outlook> {
    const { database } = this.#store;
    const [outlook] = await database.query<Outlook & { due: boolean }>(SURVEY);
    if (!outlook!.due) return outlook!;
    await database.transaction(async (query) => {
      const runs = await query<{ id: string; dueAt: Date; hadTurn: boolean }>(OFFER);
      const jobs = runs.map(({ id, dueAt, hadTurn }) => (
        { data: { id }, startAfter: dueAt, priority: Number(hadTurn) }
      ));
      if (jobs.length > 0) await this.#boss.insert(QUEUE, jobs, { db: within(query) });
    });
    return { queued: true, coming: true };
  }

  /** One grant for each job. It is not `taken` if the run has since been cancelled or claimed. */
  take(most: number, token: string): Promise<Grant[]> {
    return this.#store.database.transaction(async (query) => {
      const db = within(query);
      const jobs = await this.#boss.fetch<{ id: string }>(QUEUE, { batchSize: most, db });
      if (jobs.length === 0) return [];
      await this.#boss.deleteJob(QUEUE, jobs.map(({ id }) => id), { db });
      return await this.#store.requestLeases(query, jobs.map(({ data }) => data.id), token, true);
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#boss.stop({ graceful: false });
  }
}

const names = new Map<string, string>();

/** Planning pg-boss's statements takes longer than running them, so they are given names. */
function within(query: Query): Db {
  return {
    executeSql: async (text, values) => ({
      rows: await query(
        { name: names.getOrInsertComputed(text, sha256).slice(0, 32), text },
        values,
      ),
    }),
  };
}
