/** Makes a run for workers to drive, and follows it. */

import { AGENTS, isAgent } from "../agents/registry.ts";
import { type CreateOptions, createRun, withCap } from "../engine/create.ts";
import { openRun } from "../engine/open.ts";
import { preflight, realWorkdir } from "../engine/preflight.ts";
import { resultOf, type RunResult } from "../engine/result.ts";
import type { Host } from "../engine/run.ts";
import { requireCosts } from "../engine/spending.ts";
import { wire } from "../engine/wiring.ts";
import type { Settings } from "../ledger/entries.ts";
import { readJournal } from "../ledger/journal.ts";
import type { Store } from "../ledger/store.ts";
import { Tally } from "../ledger/summary.ts";
import { emptyConfig } from "../loop/config.ts";
import type { Loop } from "../loop/load.ts";
import { branchesOut } from "../loop/plan.ts";
import { readEnvironment } from "../platform/env.ts";
import { isError, usageError, VernierError } from "../platform/errors.ts";
import { LOG_START } from "../platform/log.ts";
import { overriding } from "../platform/overriding.ts";
import { resolve } from "../platform/path.ts";
import { findRepository } from "../platform/repository.ts";
import { sleep } from "../platform/time.ts";
import type { PostgresStore } from "../postgres/postgres_store.ts";

export interface SubmitOptions extends Omit<CreateOptions, "queued"> {
  /** Without it, all workers must share the workdir. */
  readonly repo?: Settings["repo"];
}

const FOLLOW_MS = 100;

/** Returns the run's id. */
export async function submitRun(
  store: PostgresStore,
  loop: Loop,
  { repo, ...options }: SubmitOptions = {},
): Promise<string> {
  // A clone stands in for the repository around here, so programs are named from its top.
  const workdir = realWorkdir(
    options.workdir ?? (repo && findRepository(resolve("."))?.top) ?? ".",
  );
  if (repo) requireOneTree(loop, options);
  await checkAnywhere(store, loop, { ...options, workdir });
  const queued: Settings = repo ? { repo, observer: loop.plan.definition.observer ?? "git" } : {};
  // Whoever takes a run over needs its snapshots, so they lie where its files do.
  const submitting = overriding<Store>(store, {
    create: (runId, root = `${workdir}/.vernier`) =>
      Promise.resolve(store.submission(runId, repo ? null : root)),
  });
  await using run = await createRun(submitting, loop, { ...options, workdir, queued });
  return run.id;
}

/** Only one work tree travels. */
function requireOneTree({ plan }: Loop, { worktree }: CreateOptions): void {
  if (worktree) {
    throw usageError("give --repo or --worktree, not both: a clone has its own branch.");
  }
  const group = plan.steps.find(branchesOut);
  if (!group) return;
  throw usageError(
    `step "${group.path}" writes side by side, in worktrees that --repo cannot carry between ` +
      "workers. Use a shared --workdir, or let its steps write in turn.",
  );
}

/** Refuses what no worker could run. A program that this machine lacks may be on theirs. */
async function checkAnywhere(
  store: Store,
  { plan }: Loop,
  options: CreateOptions & { workdir: string },
): Promise<void> {
  const { workdir, budget, config = emptyConfig(workdir), prices = config.prices } = options;
  if (options.worktree && !findRepository(workdir)) {
    throw usageError(`--worktree needs a git repository, and ${workdir} is not in one.`);
  }
  const { env = readEnvironment() } = options;
  // An executor that a script supplies is never looked for on PATH.
  const functions = { ...AGENTS, ...config.executors };
  const wiring = await wire(plan, { ...options, config, env, functions });
  const { executors, bindings } = wiring.settings;
  const isBuiltInAgent = (id = ""): boolean => isAgent(id) && !executors[id];
  const problems = [
    ...wiring.steps.filter(({ ok }) => !ok).map(({ stepId, why }) => `step "${stepId}": ${why}`),
    ...plan.tasks
      .filter(({ path, definition }) =>
        isBuiltInAgent(bindings[path]) && definition.prompt === undefined
      )
      .map(({ path }) => `step "${path}": it needs a "prompt".`),
  ];
  if (problems.length > 0) throw usageError(problems.join("\n"));

  const settings = { prices, budget: budget === undefined ? undefined : { id: budget } };
  await preflight(store, [], wiring, settings, env);
  if (withCap(plan.definition.budget, options.cap)?.usd !== undefined) {
    requireCosts(Object.values(bindings).filter(isBuiltInAgent), settings);
  }
}

/** Tells each entry of a submitted run until the run ends or needs a person. */
export async function followRun(
  store: PostgresStore,
  runId: string,
  host: Host,
): Promise<RunResult> {
  const tally = new Tally();
  for (let position = LOG_START; !host.signal?.aborted; await sleep(FOLLOW_MS, host.signal)) {
    const isDue = await store.isDue(runId);
    position = await readJournal(store, runId, (entry) => {
      if (!entry) return;
      tally.add(entry);
      host.onEntry?.(entry);
    }, position);
    if (isDue) continue;
    if (tally.status === "running") {
      throw new VernierError("error", `no worker could drive ${runId}. See: vernier show ${runId}`);
    }
    try {
      await using run = await openRun(store, runId, { idle: true });
      if (run.tally.status !== "running") return resultOf(run);
    } catch (error) {
      if (!isError(error, "lease_held")) throw error;
    }
  }
  throw new VernierError("error", `stopped waiting. ${runId} goes on; see: vernier show ${runId}`);
}
