/** The tables, and the steps by which a database comes to have them. */

import { messageOf, usageError } from "../platform/errors.ts";
import type { Database, Query } from "./database.ts";

/** Never edit one that has been released: add the next. */
const MIGRATIONS = [
  `
  CREATE TABLE vernier.runs (
    id text COLLATE "C" PRIMARY KEY,
    lines integer NOT NULL DEFAULT 0,
    loop_id text,
    started_at text COLLATE "C",
    -- Null from the taking of the lease to its release: the journal must then be read.
    summary text,
    -- The ledger root that holds the run's snapshots, on the machines that have it.
    root text,
    -- The lease. Each taking of it has a token of its own.
    holder text,
    pid integer,
    host text,
    heartbeat_at timestamptz,
    ttl interval,
    -- Workers drive a submitted run, once it is due. It is queued while it has a job.
    submitted boolean NOT NULL DEFAULT false,
    due_at timestamptz,
    queued boolean NOT NULL DEFAULT false,
    setbacks integer NOT NULL DEFAULT 0
  ) WITH (fillfactor = 70);
  CREATE INDEX ON vernier.runs (started_at, id);
  CREATE INDEX ON vernier.runs (loop_id, started_at, id);
  CREATE INDEX ON vernier.runs (queued, due_at) WHERE due_at IS NOT NULL;

  -- A row is one append: whole lines, of which the last has this number.
  CREATE TABLE vernier.journal (
    run_id text COLLATE "C", line integer, text text NOT NULL, PRIMARY KEY (run_id, line)
  );
  CREATE TABLE vernier.evidence (
    run_id text COLLATE "C", path text COLLATE "C", part integer,
    executable boolean NOT NULL, pinned boolean NOT NULL, data bytea NOT NULL,
    PRIMARY KEY (run_id, path, part)
  );
  CREATE TABLE vernier.logs (
    name text COLLATE "C", batch integer, writer text NOT NULL, text text NOT NULL,
    PRIMARY KEY (name, batch)
  );

  -- While the server was down no driver could be heard, so that time does not count as silence.
  CREATE FUNCTION vernier.is_held(run vernier.runs) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT run.holder IS NOT NULL
      AND greatest(run.heartbeat_at, pg_postmaster_start_time()) + run.ttl > now()
  $$;

  -- Takes the leases that are free, and returns with each run what its driver reads first.
  -- Plans are kept, and one made for an empty table must not scan a full one.
  CREATE FUNCTION vernier.claim(
    ids text[], token text, by_pid integer, by_host text, ttl_ms float8, for_job boolean
  ) RETURNS SETOF json LANGUAGE plpgsql SET enable_seqscan = off AS $$
  DECLARE
    run vernier.runs;
    wanted text;
    taken boolean;
  BEGIN
    FOREACH wanted IN ARRAY ids LOOP
      SELECT * INTO run FROM vernier.runs WHERE id = wanted FOR UPDATE;
      CONTINUE WHEN NOT FOUND;
      taken := (run.holder IS NOT DISTINCT FROM token OR NOT vernier.is_held(run))
        AND (NOT for_job OR run.due_at IS NOT NULL);
      IF taken THEN
        UPDATE vernier.runs SET holder = token, pid = by_pid, host = by_host, heartbeat_at = now(),
          ttl = ttl_ms * interval '1 ms', summary = NULL, queued = queued AND NOT for_job,
          due_at = CASE WHEN submitted THEN least(due_at, now()) END
        WHERE id = wanted;
      ELSIF for_job THEN
        UPDATE vernier.runs SET queued = false WHERE id = wanted;
      END IF;
      RETURN NEXT json_build_object(
        'id', wanted, 'taken', taken, 'lines', run.lines, 'root', run.root,
        'submitted', run.submitted, 'setbacks', run.setbacks,
        'driver', CASE WHEN run.holder <> token THEN
          json_build_object('pid', run.pid, 'host', run.host, 'heartbeatAt', run.heartbeat_at) END,
        'journal', CASE WHEN taken AND run.lines <= 64 THEN
          (SELECT string_agg(text, '' ORDER BY line) FROM vernier.journal WHERE run_id = wanted) END,
        'pinned', (SELECT json_object_agg(path, convert_from(data, 'UTF8'))
          FROM vernier.evidence WHERE run_id = wanted AND pinned AND taken),
        'hasSkills', EXISTS (SELECT FROM vernier.evidence
          WHERE run_id = wanted AND path > 'skills-snapshot/' AND path < 'skills-snapshot0'));
    END LOOP;
  END $$;

  -- Renews leases, appends under them and releases them. Returns the places of those it refused.
  -- The update that checks a lease locks its row, so no takeover can fall before the insert.
  CREATE FUNCTION vernier.write(writes json) RETURNS integer[]
  LANGUAGE plpgsql SET enable_seqscan = off AS $$
  DECLARE
    w record;
    refused integer[] := '{}';
  BEGIN
    FOR w IN SELECT * FROM json_to_recordset(writes) AS (
      place integer, id text, token text, lines integer, text text, "loopId" text, started text,
      release boolean, summary text, "dueInMs" float8, setbacks integer
    ) LOOP
      IF w.release THEN
        UPDATE vernier.runs SET holder = NULL, summary = CASE WHEN lines = w.lines THEN w.summary END,
          setbacks = w.setbacks,
          due_at = CASE WHEN submitted THEN now() + w."dueInMs" * interval '1 ms' END
        WHERE id = w.id AND holder = w.token;
      ELSE
        UPDATE vernier.runs SET heartbeat_at = now(), lines = greatest(lines, w.lines),
          loop_id = coalesce(loop_id, w."loopId"), started_at = coalesce(started_at, w.started)
        WHERE id = w.id AND holder = w.token;
      END IF;
      IF NOT FOUND THEN
        refused := refused || w.place;
      ELSIF w.text IS NOT NULL THEN
        INSERT INTO vernier.journal VALUES (w.id, w.lines, w.text) ON CONFLICT DO NOTHING;
      END IF;
    END LOOP;
    RETURN refused;
  END $$;
  `,
  "ALTER TABLE vernier.runs ADD COLUMN submission uuid",
];

/** A database that is up to date is only read, so a role that may not write can use it. */
export async function migrate(database: Database): Promise<void> {
  const { location } = database.address;
  const version = await versionOf(database.query);
  if (version > MIGRATIONS.length) {
    throw usageError(`${location} was set up by a newer vernier. Upgrade to use it.`);
  }
  if (version === MIGRATIONS.length) return;

  const [server] = await database.query<{ server_encoding: string }>("SHOW server_encoding");
  if (server!.server_encoding !== "UTF8") {
    throw usageError(`${location} has the encoding ${server!.server_encoding}, and needs UTF8.`);
  }
  await database.transaction(async (query) => {
    await query("SELECT pg_advisory_xact_lock(hashtext('vernier.migrations'))");
    const reached = await versionOf(query);
    if (reached === 0) {
      await query(`CREATE SCHEMA IF NOT EXISTS vernier;
        CREATE TABLE vernier.migrations (version integer PRIMARY KEY, at timestamptz DEFAULT now())`);
    }
    for (let next = reached; next < MIGRATIONS.length; next++) {
      await query(`${MIGRATIONS[next]}; INSERT INTO vernier.migrations VALUES (${next + 1})`);
    }
  }).catch((error) => {
    if (version === 0 || !/must be owner/.test(messageOf(error))) throw error;
    throw usageError(`${location} is from an earlier vernier. Run any command once as its owner.`);
  });
}

async function versionOf(query: Query): Promise<number> {
  const tables = await query(
    "SELECT FROM pg_tables WHERE schemaname = 'vernier' AND tablename = 'migrations'",
  );
  if (tables.length === 0) return 0;
  return (await query<{ max: number }>("SELECT max(version) FROM vernier.migrations"))[0]!.max;
}
