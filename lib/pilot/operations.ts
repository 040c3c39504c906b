/** Planning a pilot, running it, resuming it, and scoring it again by machine or by hand. */

import { prepareRoot } from "../ledger/root.ts";
import { type Environment, readEnvironment } from "../platform/env.ts";
import { usageError, VernierError } from "../platform/errors.ts";
import { exists, makeFolder, namesIn } from "../platform/fs.ts";
import { type Grants, intersect } from "../platform/grants.ts";
import { join, resolve } from "../platform/path.ts";
import { shellLine } from "../platform/text.ts";
import { accessTo } from "./access.ts";
import { abandon, scoreKept, type Setting } from "./cell.ts";
import {
  commandRefusals,
  type Confinement,
  ownPaths,
  refusalsOf,
  refuse,
  requireFolder,
} from "./confinement.ts";
import { readDraft } from "./draft.ts";
import { changedPaths, hashFile, hashFolder, removeFolder } from "./files.ts";
import { VARIANTS } from "./format.ts";
import { freezeCases, freezeVariants } from "./freeze.ts";
import { Place, sweep } from "./place.ts";
import { type PilotPlan, planOf, warningsFor } from "./plan.ts";
import { Layout } from "./protocol.ts";
import { changedSinceFrozen, PilotRecord, type Results } from "./record.ts";
import { isFinished, type Review, type Row, rowOf } from "./rows.ts";
import { runPairs } from "./schedule.ts";
import { isFile } from "./sources.ts";

/** A long pilot's results take a while to write, and its log is what a crash falls back on. */
const RESULTS_EVERY_MS = 1000;

export interface PilotOptions {
  /** Ends the cells under way. The pilot can be resumed. */
  readonly signal: AbortSignal;
  /** How many pairs run side by side. Default: 1. */
  readonly concurrency?: number;
  /** Laid over each run's environment. */
  readonly env?: Environment;
  /** On a resume or a rescoring, they narrow those that were frozen. */
  readonly grants?: Grants;
  /** Called before the first cell. `own` are the paths that vernier itself goes on needing. */
  onGrants?(grants: Grants, own: Grants): void;
  onCell?(row: Row): void;
  onNote?(text: string): void;
}

/** Checks a pilot file. No agent is started, and no command of a case. */
export async function planPilot(
  file: string,
  options: Confinement & Pick<PilotOptions, "concurrency"> = {},
): Promise<PilotPlan> {
  await sweep();
  const draft = await readDraft(file, options);
  await using place = new Place();
  const { protocol, problems } = await freezeVariants(draft, new Layout(place.workdir));
  return planOf(protocol, problems, options.concurrency);
}

export async function runPilot(
  file: string,
  dir: string,
  options: PilotOptions & Confinement,
): Promise<Results> {
  await sweep();
  const draft = await readDraft(file, options);
  requireFolder(resolve(dir), options.grants);
  const isNew = !exists(dir);
  if (isFile(dir) || namesIn(dir).length > 0) {
    throw usageError(
      `${dir} exists already. Name a new folder, or run: ${resumeLine(dir)}`,
    );
  }
  makeFolder(dir);
  const layout = new Layout(Deno.realPathSync(resolve(dir)));
  using _lock = lock(layout.dir);
  let record: PilotRecord;
  try {
    const { protocol, problems } = await freezeVariants(draft, layout);
    if (problems.length > 0) throw usageError(problems.join("\n"));
    record = await PilotRecord.create(
      layout,
      await freezeCases(draft, protocol, layout, options.signal),
    );
  } catch (error) {
    await removeFolder(isNew ? layout.dir : layout.frozen);
    throw error;
  }
  warningsFor(record.protocol).forEach((warning) => options.onNote?.(warning));
  return await drive(record, options);
}

/** Runs the cells that are not finished. One that was under way starts again, on a fresh fixture. */
export async function resumePilot(dir: string, options: PilotOptions): Promise<Results> {
  using _lock = lock(dir);
  const record = await recovered(dir, options);
  if (record.pairs.flat().some((cell) => !isFinished(record.stateOf(cell)))) {
    requireSamePrograms(record);
    for (const name of VARIANTS) await accessTo(record.protocol.variants[name].models, []);
    await requireGranted(record, options, refusalsOf);
  }
  return await drive(record, options);
}

/** Scores every scored cell again, from what was kept of it. The first scores stay on record. */
export async function rescorePilot(dir: string, options: PilotOptions): Promise<Results> {
  using _lock = lock(dir);
  const record = await recovered(dir, options);
  await requireGranted(record, options, commandRefusals);
  const setting = confined(record, options);
  const scored = record.pairs.flat().filter((cell) => record.stateOf(cell).scores.length > 0);
  try {
    for (const cell of scored) {
      await scoreKept(setting, cell);
      options.onCell?.(rowOf(cell, record.stateOf(cell)));
    }
  } finally {
    record.writeResults();
  }
  return record.results();
}

/** Records whether, by a person's reading, a cell that needs review ran its command. */
export async function reviewCell(dir: string, name: string, review: Review): Promise<Row> {
  using _lock = lock(dir);
  const record = await PilotRecord.open(dir);
  const cell = record.cellNamed(name);
  const state = record.stateOf(cell);
  if (state.scores.at(-1)?.status !== "needs_review") {
    const { status } = rowOf(cell, state);
    throw usageError(`${cell.id} is ${status}. Only a cell that needs review can be given one.`);
  }
  await record.add([cell], { type: "reviewed", review });
  record.writeResults();
  return rowOf(cell, state);
}

export function resumeLine(dir: string): string {
  return shellLine(["vernier", "pilot", "resume", dir]);
}

async function requireGranted(
  { protocol, layout }: PilotRecord,
  { grants }: PilotOptions,
  check: typeof refusalsOf,
): Promise<void> {
  await using place = new Place();
  refuse(await check({ ...protocol, grants: intersect(protocol.grants, grants) }, layout, place));
}

/** Lets the caller narrow its own paths. */
function confined(record: PilotRecord, options: PilotOptions): Setting {
  const { protocol, layout } = record;
  const { signal, env } = options;
  const grants = intersect(protocol.grants, options.grants);
  options.onGrants?.(grants, ownPaths(protocol, layout, { ...readEnvironment(), ...env }));
  return { record, grants, signal, env };
}

async function drive(record: PilotRecord, options: PilotOptions): Promise<Results> {
  const { layout, protocol } = record;
  // The cells hold repositories, which must not show in the user's own.
  prepareRoot(layout.cells);
  let writtenAt = -Infinity;
  try {
    await runPairs(confined(record, options), {
      concurrency: options.concurrency,
      beforeCell: (cell) => {
        for (const folder of [layout.variant(cell.variant), layout.fixture(cell.case)]) {
          requireFrozen(record, folder);
        }
        requireSamePrograms(record, [protocol.variants[cell.variant]]);
      },
      afterCell: (cell) => {
        options.onCell?.(rowOf(cell, record.stateOf(cell)));
        if (performance.now() - writtenAt < RESULTS_EVERY_MS) return;
        record.writeResults();
        writtenAt = performance.now();
      },
    });
  } catch (error) {
    record.writeResults();
    if (!(error instanceof VernierError)) throw error;
    throw new VernierError(
      "error",
      `${error.message}\nThen go on with: ${resumeLine(layout.dir)}`,
    );
  }
  return record.writeResults();
}

/** Opens a pilot, and clears away what a killed driver left, whether or not it can go on. */
async function recovered(dir: string, { grants }: PilotOptions): Promise<PilotRecord> {
  requireFolder(resolve(dir), grants);
  const places: string[] = [];
  try {
    const record = await PilotRecord.open(dir);
    for (const cell of record.pairs.flat()) {
      const { place } = record.stateOf(cell);
      if (place === undefined) continue;
      places.push(place);
      await abandon(record, cell);
    }
    requireFrozen(record, record.layout.frozen);
    return record;
  } finally {
    await sweep(places);
  }
}

function requireFrozen({ layout, protocol }: PilotRecord, folder: string): void {
  const prefix = `${folder}/`.slice(layout.frozen.length + 1);
  const frozen = Object.entries(protocol.hashes).filter(([path]) => path.startsWith(prefix))
    .map(([path, hash]) => [path.slice(prefix.length), hash]);
  const changed = changedPaths(Object.fromEntries(frozen), hashFolder(folder));
  if (changed.length > 0) throw changedSinceFrozen(changed.map((path) => join(folder, path)));
}

function requireSamePrograms(
  { protocol }: PilotRecord,
  variants = Object.values(protocol.variants),
): void {
  const changed = variants.flatMap(({ programs }) => Object.entries(programs))
    .filter(([path, hash]) => !isFile(path) || hashFile(path) !== hash).map(([path]) => path);
  if (changed.length > 0) throw changedSinceFrozen([...new Set(changed)]);
}

/** The lock is on the folder itself, and dies with its holder. */
function lock(dir: string): Disposable {
  if (!exists(dir)) throw usageError(`${dir} holds no pilot. Name the --output of a pilot run.`);
  const folder = Deno.openSync(dir);
  if (folder.tryLockSync(true)) return folder;
  folder.close();
  throw new VernierError("lease_held", `another vernier is at work on the pilot in ${dir}.`);
}
