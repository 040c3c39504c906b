/** One cell: an ordinary run, in a fresh repository and a private home, kept and then scored. */

import { answerRun } from "../engine/answer.ts";
import { runLoop } from "../engine/operations.ts";
import type { RunResult } from "../engine/result.ts";
import type { Host } from "../engine/run.ts";
import { readRun, type RunRecord } from "../ledger/read_run.ts";
import { snapshotStore } from "../ledger/root.ts";
import type { Store } from "../ledger/store.ts";
import { emptyConfig } from "../loop/config.ts";
import { loadLoop, type Loop } from "../loop/load.ts";
import type { Environment } from "../platform/env.ts";
import { VernierError } from "../platform/errors.ts";
import { exists, makeFolder } from "../platform/fs.ts";
import { GitFailed } from "../platform/git.ts";
import type { Grants } from "../platform/grants.ts";
import { dirname } from "../platform/path.ts";
import { oneLine } from "../platform/text.ts";
import { Countdown } from "../platform/time.ts";
import { type Access, accessTo } from "./access.ts";
import { CellStore } from "./cell_store.ts";
import { grantsIn, hiddenFromCells } from "./confinement.ts";
import { copyFolder, hashFolder, removeFolder } from "./files.ts";
import { type Ended, keep, pricesOf } from "./keep.ts";
import { endingOf, spentIn } from "./observe.ts";
import { foldersOf, Place } from "./place.ts";
import type { Cell } from "./protocol.ts";
import type { PilotRecord } from "./record.ts";
import { score } from "./score.ts";
import { objectFiles } from "./scrub.ts";
import { Workbench } from "./workbench.ts";

/** What all the cells of one drive share. */
export interface Setting {
  readonly record: PilotRecord;
  /** The protocol's, as far as the caller allows them. */
  readonly grants: Grants;
  readonly signal: AbortSignal;
  /** Laid over each run's environment. */
  readonly env?: Environment;
}

/** Rejects if the cell could not be tried or was interrupted. It can then be run again. */
export async function runCell(setting: Setting, cell: Cell): Promise<void> {
  const { record, grants, signal } = setting;
  const { layout, protocol } = record;
  const loop = await loadLoop(layout.loop(cell.variant));
  const named = [
    ...protocol.env,
    ...loop.plan.tasks.flatMap(({ definition }) => definition.env ?? []),
  ];
  const access = await accessTo(protocol.variants[cell.variant].models, named);

  await using place = new Place();
  const bench = new Workbench(place, grants, signal, access.credentials);
  await bench.prepare(cell.case, layout.fixture(cell.case));
  const before = cell.case.verify && hashFolder(place.workdir);
  // The frozen fixture was searched for credentials, but what setup made was not.
  const searched = cell.case.setup.length === 0 ? objectFiles(place.workdir) : undefined;
  await using store = storeOf(record, cell, layout.cell(cell, "ledger"), place.dir);
  await record.add([cell], { type: "started", place: place.dir });
  try {
    const ended = await drive(setting, cell, { store, loop, place, access });
    const [{ workdir }, { credentials }] = [place, access];
    const left = { ...ended, workdir, credentials, before, searched };
    const observation = await keep(record, cell, left);
    await record.add([cell], { type: "ran", observation });
    if (observation.cutOff) return;
  } catch (error) {
    await abandon(record, cell);
    throw error;
  }
  await record.add([cell], { type: "scored", score: await score(record, cell, place, bench) });
}

/** Scores a cell that has run, on a copy of the fixture that it left. */
export async function scoreKept({ record, grants, signal }: Setting, cell: Cell): Promise<void> {
  const kept = record.layout.cell(cell, "fixture");
  if (!exists(kept)) {
    throw new VernierError("error", `${kept} is gone, so its cell cannot be scored.`);
  }
  await using place = new Place();
  await copyFolder(kept, place.workdir);
  const bench = new Workbench(place, grants, signal);
  await record.add([cell], { type: "scored", score: await score(record, cell, place, bench) });
}

/** Ends a start that was interrupted, and records what it spent. Its ledger moves aside. */
export async function abandon(record: PilotRecord, cell: Cell): Promise<void> {
  const { place, abandoned } = record.stateOf(cell);
  const ledger = record.layout.cell(cell, "ledger");
  const aside = `${ledger}-interrupted-${abandoned.length + 1}`;
  if (exists(ledger)) Deno.renameSync(ledger, aside);
  await using store = storeOf(record, cell, aside, place!);
  const [summary] = await store.summaries();
  // Its transcript, in the home that it had, knows what it spent after its driver died.
  const run = summary && await closed(store, summary.runId, { env: foldersOf(place!, "agent") });
  await record.add([cell], { type: "abandoned", spent: spentIn(run, await pricesOf(record)) });
}

function storeOf(
  { layout, protocol }: PilotRecord,
  cell: Cell,
  root: string,
  place: string,
): Store {
  const detour = protocol.variants[cell.variant].skills.length > 0 ? place : undefined;
  return new CellStore(root, { hidden: hiddenFromCells(layout, protocol), detour });
}

interface Parts {
  readonly store: Store;
  readonly loop: Loop;
  readonly place: Place;
  readonly access: Access;
}

async function drive(
  setting: Setting,
  cell: Cell,
  { store, loop, place, access }: Parts,
): Promise<Ended> {
  const { layout, protocol } = setting.record;
  const { variants, limits, sandbox } = protocol;
  const { input, bindings, executors, boundSteps } = variants[cell.variant];
  const env = place.housed({ ...access.env, ...setting.env }, "agent");
  await access.install(env.HOME!);
  const host = { env, secrets: access.credentials };

  const limit = new AbortController();
  using _countdown = new Countdown(limits.timeoutMs, () => limit.abort("time limit"));
  const began = performance.now();
  const result = await runLoop(store, loop, {
    ...host,
    workdir: place.workdir,
    input: { ...cell.case.input, ...input },
    config: { ...emptyConfig(layout.variant(cell.variant)), executors, skills: ["skills"] },
    bindings,
    sandbox,
    grants: grantsIn(place, { ...protocol, grants: setting.grants }, layout),
    prices: exists(layout.prices) ? layout.prices : undefined,
    // A wait for a usage limit that would outlast the cell is not begun.
    deadline: new Date(Date.now() + limits.timeoutMs),
    signal: AbortSignal.any([setting.signal, limit.signal]),
    onEntry: (entry) => {
      // Another attempt would get round the pilot's limit.
      const isOver = entry.type === "step_result" && entry.output.code === "max_turns" &&
        entry.status === "failed" && boundSteps.includes(entry.stepId);
      if (isOver) limit.abort("turn limit");
    },
  }).catch((error) => {
    if (error instanceof GitFailed || !exists(place.workdir)) return error as Error;
    throw error;
  });
  const durationMs = Math.round(performance.now() - began);
  const isWrecked = result instanceof Error;
  if (!isWrecked) requireOwnEnding(result, limit.signal.aborted ? undefined : setting.signal);

  const [summary] = await store.summaries();
  // Until a step has run, the cell cannot have broken its repository itself.
  if (isWrecked && !summary?.lastStep) throw result;
  const run = await closed(store, summary!.runId, host);
  await removeFolder(dirname(env.HOME!));
  makeFolder(place.workdir);
  const isStopped = summary!.status === "running" || limit.signal.reason === "turn limit";
  const ending = isWrecked
    ? { cutOff: null, failure: `it broke its repository: ${oneLine(result.message)}` }
    : endingOf(run, isStopped ? limit.signal.reason : undefined);
  return { run, runDir: (await store.locate(run.runId)).dir, durationMs, ...ending };
}

/** Throws if what ended the run would end any other too, and a person can put it right. */
function requireOwnEnding(
  { status, reason, decision }: RunResult,
  interruption?: AbortSignal,
): void {
  if (status === "running") interruption?.throwIfAborted();
  if (reason === "auth" || decision?.budget) throw new VernierError("error", decision!.summary);
}

/** Leaves a run that nobody will resume, and none of its snapshots, which no mask can reach. */
async function closed(store: Store, runId: string, host: Host): Promise<RunRecord> {
  let run = await readRun(store, runId);
  if (run.status === "running") {
    await answerRun(store, runId, { verb: "cancel", by: "vernier pilot" }, host);
    run = await readRun(store, runId);
  }
  await removeFolder(snapshotStore(store.location));
  return run;
}
