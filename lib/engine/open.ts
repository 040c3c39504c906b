/** Takes up a stored run: its lease, its copy of the loop, and a fold of its journal. */

import { type Entry, FORMAT_VERSION } from "../ledger/entries.ts";
import { damagedJournal, readJournal, readMeta } from "../ledger/journal.ts";
import type { Store } from "../ledger/store.ts";
import { planOfCopy } from "../loop/load.ts";
import { usageError, VernierError } from "../platform/errors.ts";
import { sha256 } from "../platform/hash.ts";
import { LOOP_COPY, partsOf } from "./create.ts";
import { type Host, Run } from "./run.ts";

export interface OpenOptions extends Host {
  /** No step will run, so a masked variable need not be set. */
  readonly idle?: boolean;
}

export async function openRun(
  store: Store,
  runId: string,
  options: OpenOptions = {},
): Promise<Run> {
  const parts = partsOf(store, options);
  const meta = await readMeta(store, runId);
  const copy = await readLoopCopy(store, runId, meta);

  await using cleanup = new AsyncDisposableStack();
  const claim = cleanup.use(await store.claim(runId));
  claim.notes.forEach((note) => options.onNote?.(note));

  const unmasked = parts.secrets.unmaskAll(
    { definition: JSON.parse(copy), meta },
    meta.masked ?? [],
  );
  if (unmasked.missing.length > 0 && !options.idle) {
    throw usageError(
      `this run's loop or input holds the value of ${unmasked.missing.join(", ")}. Set that again.`,
    );
  }
  const plan = await planOfCopy(unmasked.value.definition);
  const run = new Run({ ...parts, claim }, plan, { ...unmasked.value.meta, runId });
  await replayJournal(run);
  await claim.pin(LOOP_COPY, copy);
  cleanup.move();
  return run;
}

async function replayJournal(run: Run): Promise<void> {
  const seen = new Set<string>();
  const gaps: string[] = [];
  const { damage } = await readJournal(run.store, run.id, (entry, _text, line) => {
    if (!entry || entry.type === "meta") return;
    const identity = "key" in entry ? `${entry.type} ${entry.key}` : "";
    if (run.replay(entry)) return void seen.add(identity);
    const place = `${run.claim.journal}:${line}`;
    if (seen.has(identity)) run.host.onNote?.(`${place}: ignored a duplicate ${entry.type}.`);
    else gaps.push(`${place}: an entry that must come before this ${entry.type} is missing.`);
  });
  if (damage.length + gaps.length > 0) throw damagedJournal([...damage, ...gaps]);
}

/** The loop as the run began with it, secrets masked. */
export async function readLoopCopy(
  store: Store,
  runId: string,
  meta: Entry<"meta">,
): Promise<string> {
  if (meta.formatVersion === undefined) {
    throw usageError(
      `${runId} was made by the earlier Node implementation and holds no copy of its loop, so it ` +
        "can be shown but not driven. Start a new run.",
    );
  }
  if (meta.formatVersion > FORMAT_VERSION) {
    throw usageError(`${runId} was written by a newer vernier. Upgrade to drive it.`);
  }
  const copy = await new Response(await store.readEvidence(runId, LOOP_COPY)).text();
  if (sha256(copy) === meta.loopHash) return copy;
  const { dir } = await store.locate(runId);
  throw new VernierError(
    "ledger_damaged",
    `${dir}/${LOOP_COPY}, the run's copy of its loop, is changed or gone. Put it back, or start a new run.`,
  );
}
