/** What a run did to the work tree. */

import type { Change } from "../effects/observer.ts";
import { openObserver } from "../effects/open_observer.ts";
import { readJournal, readMeta } from "../ledger/journal.ts";
import type { Store } from "../ledger/store.ts";
import { planOfCopy } from "../loop/load.ts";
import { readEnvironment } from "../platform/env.ts";
import { unknownName, usageError } from "../platform/errors.ts";
import { exists } from "../platform/fs.ts";
import { Secrets } from "../platform/secrets.ts";
import { readLoopCopy } from "./open.ts";
import { realWorkdir, requireClone } from "./preflight.ts";

/** A stretch of a run's work. With no `after`, a step was cut off, and the work tree has the rest. */
interface Span {
  readonly before: string;
  after?: string;
  readonly paths: Set<string>;
}

export interface RunDiff {
  readonly changes: readonly Change[];
  /** Those that the patch lacks, as their content is never stored. */
  readonly unstored: readonly Change[];
  /** False under the hash observer, which keeps no content. */
  readonly hasContent: boolean;
  /** Whether a secret was masked in the patch, which then differs from the files. */
  readonly masked: boolean;
}

export interface DiffOptions {
  /** Only this step's changes. */
  readonly step?: string;
  readonly workdir?: string;
  readonly format?: "patch" | "stat";
  readonly unmasked?: boolean;
  write?(chunk: Uint8Array): void;
}

/** The steps' own changes: by-products of checks and a person's edits are left out. It needs no lease. */
export async function diffRun(
  store: Store,
  runId: string,
  options: DiffOptions = {},
): Promise<RunDiff> {
  const meta = await readMeta(store, runId);
  const plan = await planOfCopy(JSON.parse(await readLoopCopy(store, runId, meta)));
  const steps = [...plan.steps, ...plan.tasks].map(({ path }) => path);
  if (options.step && !steps.includes(options.step)) {
    throw usageError(unknownName("step", options.step, steps));
  }
  const { spans, workdir, isItsOwn } = await spansOf(store, runId, options.step);
  if (spans.length === 0) return { changes: [], unstored: [], hasContent: true, masked: false };
  const folder = options.workdir ?? workdir!;
  requireClone(meta.settings!, folder);

  await using observer = await openObserver({
    kind: meta.settings!.observer!,
    workdir: realWorkdir(folder),
    root: Deno.realPathSync((await store.locate(runId)).root),
    excluded: store.localFolders(),
    watch: plan.tasks.flatMap(({ scope }) => scope.watch),
    earlier: options.workdir === undefined && isItsOwn ? spans[0]!.before : undefined,
  });
  const [changes, unstored]: [Change[], Change[]] = [[], []];
  const { format = "patch" } = options;
  const patch = options.write &&
    new Secrets(options.unmasked ? {} : readEnvironment()).stream(options.write);
  for (const { before, after, paths } of spans) {
    const end = after
      ? await observer.overlay(before, after, [...paths])
      : await observer.snapshot(before);
    changes.push(...(await observer.compare(before, end)).changes);
    if (!patch || !observer.content) continue;
    unstored.push(...await observer.content.diff(before, end, format, patch.push));
  }
  const hasContent = observer.content !== undefined;
  return { changes, unstored, hasContent, masked: patch?.end() ?? false };
}

/** One span for the whole run, or one for each visit to `step`. */
async function spansOf(
  store: Store,
  runId: string,
  step?: string,
): Promise<{ spans: Span[]; workdir?: string; isItsOwn: boolean }> {
  const spans = new Map<string, Span>();
  const apart = new Set<string | undefined>();
  let workdir: string | undefined;
  const own = new Set<string | undefined>();
  await readJournal(store, runId, (entry) => {
    if (entry?.type === "meta") own.add(entry.workdir);
    if (entry?.type === "setup") own.add(entry.dir);
    if (entry && "settings" in entry) workdir = entry.settings?.workdir ?? workdir;
    if (entry?.type === "setup" && entry.lane !== undefined) apart.add(entry.lane);
    // Once a worktree has been removed, the checkout that it was made from will do.
    else if (entry?.type === "setup" && exists(entry.dir)) workdir = entry.dir;
    else if (entry?.type === "step_started" && entry.items) apart.clear();
    if (!entry || !("stepId" in entry) || !("snapshot" in entry) || !entry.snapshot) return;
    if (step && entry.stepId !== step && !entry.stepId.startsWith(`${step}/`)) return;
    const key = step ? `${entry.stepId} ${entry.lane} ${entry.iteration}` : "";
    const span = spans.getOrInsert(key, { before: entry.snapshot, paths: new Set() });
    if (entry.type === "effects") entry.observation.changed.forEach((path) => span.paths.add(path));
    // What a lane did in its own worktree reaches the run's by a merge.
    if (!step && apart.has(entry.lane)) return;
    if (entry.type === "step_started") span.after = undefined;
    const movesOn = entry.type === "effects" ||
      (!step && (entry.type === "set_aside" || entry.type === "merged"));
    if (movesOn) span.after = entry.snapshot;
  });
  return { spans: [...spans.values()], workdir, isItsOwn: own.has(workdir) };
}
