/** Connections to the server, which outlast its restart. */

import pg from "pg";
import { messageOf, VernierError } from "../platform/errors.ts";
import { sleep } from "../platform/time.ts";
import type { Address } from "./address.ts";

/** A statement with a name is planned once on each connection. */
export type Statement = string | { readonly name: string; readonly text: string };

export type Query = <Row>(statement: Statement, values?: readonly unknown[]) => Promise<Row[]>;

/** The server is away. It says nothing of the work that needed it. */
export class Unreachable extends VernierError {
  constructor(message: string) {
    super("error", message);
  }
}

const MOST_CONNECTIONS = 4;
const PATIENCE_MS = 30_000;
const RETRY_MS = 100;
/** Connection failures, shutdowns, a full server, a deadlock, and a transaction left idle. */
const PASSING_STATES = /^(08...|57P0[1235]|53300|40P01|25P03)$/;

/**
 * An acknowledged write is on disk, and a frozen process keeps no lock, whatever the defaults. One
 * that froze before a large answer is never idle: the server is still trying to send to it.
 */
const SESSION = `
  SET default_transaction_isolation = 'read committed';
  SET idle_in_transaction_session_timeout = '3s';
  SET tcp_user_timeout = '10s';
  SELECT set_config('synchronous_commit', 'on', false)
  WHERE current_setting('synchronous_commit') = 'off'`;

export class Database implements AsyncDisposable {
  readonly address: Address;
  readonly #pool: pg.Pool;
  /** A server that has never answered is more likely misnamed than restarting. */
  #hasAnswered = false;

  constructor(address: Address) {
    this.address = address;
    this.#pool = new pg.Pool({
      connectionString: address.url,
      fallback_application_name: "vernier",
      max: MOST_CONNECTIONS,
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      onConnect: (client) => client.query(SESSION),
    });
    // A broken connection is reported to the statement that meets it.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  /** Sends a statement again if the connection breaks, so it must be safe to repeat. */
  readonly query: Query = (statement, values) =>
    this.#persist(() => send(this.#pool, statement, values));

  /** As `query`, for several statements that take effect together. */
  transaction<T>(work: (query: Query) => Promise<T>): Promise<T> {
    return this.#persist(async () => {
      const client = await this.#pool.connect();
      let failed = true;
      try {
        await client.query("BEGIN");
        const result = await work((statement, values) => send(client, statement, values));
        await client.query("COMMIT");
        failed = false;
        return result;
      } finally {
        client.release(failed);
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // A connection to a server that has vanished never finishes closing.
    const closed = new AbortController();
    await Promise.race([this.#pool.end(), sleep(1000, closed.signal)]);
    closed.abort();
  }

  async #persist<T>(attempt: () => Promise<T>): Promise<T> {
    for (let deadline;; await sleep(RETRY_MS)) {
      try {
        const result = await attempt();
        this.#hasAnswered = true;
        return result;
      } catch (error) {
        const { location } = this.address;
        const cause = this.address.mask(messageOf(error));
        if (!isPassing(error)) throw new VernierError("error", `${location}: ${cause}`);
        deadline ??= performance.now() + PATIENCE_MS;
        if (!this.#hasAnswered || this.#pool.ending || performance.now() > deadline) {
          throw new Unreachable(`cannot reach ${location}: ${cause}`);
        }
      }
    }
  }
}

async function send<Row>(
  to: pg.Pool | pg.PoolClient,
  statement: Statement,
  values?: readonly unknown[],
): Promise<Row[]> {
  const config = typeof statement === "string" ? { text: statement } : statement;
  return (await to.query({ ...config, values: values as unknown[] })).rows;
}

function isPassing(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return PASSING_STATES.test(error.code ?? "");
  const { code } = error as { code?: string };
  return /^E[A-Z_]+$/.test(code ?? "") && !code!.startsWith("ERR_") ||
    /connect|timeout|socket/i.test(messageOf(error));
}
