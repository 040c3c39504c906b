/** Makes a run: checks everything, then writes its copy of the loop and its first entry. */

import type { Values } from "../agents/executor.ts";
import type { Cap } from "../budget/amounts.ts";
import { type Entry, FORMAT_VERSION, type Settings } from "../ledger/entries.ts";
import { IdTaken, newRunId } from "../ledger/run_id.ts";
import type { Claim, Store } from "../ledger/store.ts";
import { type Config, emptyConfig } from "../loop/config.ts";
import type { Loop } from "../loop/load.ts";
import { checkNames } from "../loop/names.ts";
import type { Plan } from "../loop/plan.ts";
import { readEnvironment } from "../platform/env.ts";
import { anchored, intersect } from "../platform/grants.ts";
import { sha256 } from "../platform/hash.ts";
import { type Document, documentOf } from "../platform/jsonc.ts";
import { isObject } from "../platform/lines.ts";
import { relative, resolve } from "../platform/path.ts";
import { Secrets } from "../platform/secrets.ts";
import {
  chooseObserver,
  defaultFields,
  preflight,
  realWorkdir,
  requireActive,
  requireWorktrees,
} from "./preflight.ts";
import { requireGrants } from "./confine.ts";
import { type Host, Run, type RunParts } from "./run.ts";
import { parentBudget } from "./spending.ts";
import { wire, type WiringOptions } from "./wiring.ts";

export const LOOP_COPY = "loop.json";

/** What a first run and a resume can both be told. */
export interface RunSettings extends Host, Pick<WiringOptions, "bindings" | "skills" | "base"> {
  /** Default: the current directory; on a resume, the run's own. */
  readonly workdir?: string;
  /** Default: none, so only built-in executors and `functions`. */
  readonly config?: Config;
  /** A new run works on a branch in a worktree of its own, and commits each accepted step. */
  readonly worktree?: boolean;
  /** Nothing new starts after it. */
  readonly deadline?: Date;
  /** Overrides the loop's `budget`, unit by unit. `null` lifts a cap. */
  readonly cap?: Partial<Cap>;
  /** A price file, for agents that report no cost. Default: the config's. */
  readonly prices?: string;
}

export interface CreateOptions extends RunSettings {
  readonly input?: Values;
  /** Takes the place of `input`, and can point at the line of a mistake. */
  readonly inputDocument?: Document;
  /** A standalone budget to draw on. */
  readonly budget?: string;
  /** A worker will drive it, so what this machine lacks does not matter. */
  readonly queued?: Pick<Settings, "repo">;
}

export function partsOf(store: Store, host: Host): Omit<RunParts, "claim"> {
  const own = readEnvironment();
  const shared = Object.entries(host.env ?? own).filter(([name]) =>
    !store.privateVariables.includes(name)
  );
  return {
    store,
    host,
    env: Object.fromEntries(shared),
    secrets: new Secrets({ ...own, ...host.env }, host.secrets),
  };
}

export function withCap(cap: Settings["cap"], change: Partial<Cap> = {}): Settings["cap"] {
  const { tokens = cap?.tokens, usd = cap?.usd } = change;
  return { tokens: tokens ?? undefined, usd: usd ?? undefined };
}

export function withLogs({ workdir, logs = [] }: Settings, host: Host): Settings["logs"] {
  const all = new Set([...logs, ...(host.logs ?? []).map((path) => relative(workdir!, path))]);
  return all.size > 0 ? [...all] : undefined;
}

export async function snapshotSkills(claim: Claim, { skills = {} }: Settings): Promise<void> {
  for (const skill of Object.values(skills).flat()) {
    const { snapshotSkill } = await import("../skills/deliver.ts");
    await claim.keep(snapshotSkill(claim.dir, skill));
  }
}

export async function createRun(
  store: Store,
  loop: Loop,
  options: CreateOptions = {},
): Promise<Run> {
  const { plan } = loop;
  const parts = partsOf(store, options);
  const { env } = parts;
  requireActive(plan.id, plan.definition.trust);
  const inputs = parseInputs(plan, options);
  const workdir = realWorkdir(options.workdir ?? ".");
  const config = options.config ?? emptyConfig(workdir);
  const wiring = await wire(plan, { ...options, config, workdir, env });
  const cap = withCap(plan.definition.budget, options.cap);
  const prices = options.prices ?? config.prices;
  // Whatever the repository's config says can only narrow what the caller allows.
  const { base } = options;
  const configured = config.permissions &&
    anchored(config.permissions, base?.inCheckout(config.folder) ?? config.folder);
  const grants = intersect(options.grants, base?.granting(configured) ?? configured);
  const root = base ? undefined : plan.definition.ledger?.root;
  const settings: Settings = {
    workdir,
    observer: chooseObserver(plan, workdir),
    ...wiring.settings,
    deadline: options.deadline?.toISOString(),
    cap: (cap?.tokens ?? cap?.usd) === undefined ? undefined : cap,
    budget: parentBudget(env, options.budget),
    prices: prices && resolve(prices),
    logs: withLogs({ workdir }, options),
    worktree: options.worktree || undefined,
    sandbox: options.sandbox || config.sandbox || plan.definition.sandbox || undefined,
    grants: Object.keys(grants).length > 0 ? grants : undefined,
    ...options.queued,
  };
  if (!options.queued) {
    const roots = [store.localFolders()[0] ?? [], root ?? []].flat();
    await requireGrants(grants, { plan, settings, env, roots, sandbox: settings.sandbox ?? false });
    await preflight(store, plan.tasks, wiring, settings, env);
    await requireWorktrees(plan, settings);
  }
  const problems = checkNames(plan, {
    inputs: Object.keys(inputs),
    fieldsOf: ({ path }) => defaultFields(settings.bindings![path]!, settings, options.functions),
  });
  if (problems.length > 0) throw loop.document.reject(problems);

  while (true) {
    try {
      return await storeRun(parts, loop, { inputs, settings, root });
    } catch (error) {
      if (!(error instanceof IdTaken)) throw error;
    }
  }
}

async function storeRun(
  parts: Omit<RunParts, "claim">,
  { plan, source }: Loop,
  { inputs, settings, root }: { inputs: Values; settings: Settings; root: string | undefined },
): Promise<Run> {
  const { store, host, secrets } = parts;
  const runId = newRunId(plan.id);
  const copy = `${JSON.stringify(secrets.maskAll(plan.definition), null, 2)}\n`;
  const masked = secrets.namesIn([plan.definition, inputs, settings.executors]);
  const meta: Entry<"meta"> = {
    type: "meta",
    runId,
    traceId: runId,
    loopId: plan.id,
    loopVersion: plan.version,
    trust: "active",
    inputs,
    keyVersion: "slot-v1",
    workdir: settings.workdir,
    formatVersion: FORMAT_VERSION,
    loopHash: sha256(copy),
    source,
    settings,
    masked: masked.length > 0 ? masked : undefined,
    at: new Date().toISOString(),
  };
  const stored = {
    ...meta,
    inputs: secrets.maskAll(inputs),
    settings: { ...settings, executors: secrets.maskAll(settings.executors) },
  };

  await using cleanup = new AsyncDisposableStack();
  const claim = cleanup.use(await store.create(runId, root));
  await claim.pin(LOOP_COPY, copy);
  await snapshotSkills(claim, settings);
  await claim.append([stored]);
  host.onEntry?.(stored);
  cleanup.move();
  return new Run({ ...parts, claim }, plan, meta);
}

function parseInputs(plan: Plan, { input = {}, inputDocument }: CreateOptions): Values {
  const document = inputDocument ??
    documentOf(JSON.parse(JSON.stringify(input)), "the input", "usage_error");
  if (!isObject(document.value)) {
    throw document.reject([{ path: [], message: "must be a JSON object." }]);
  }
  const inputs = plan.input?.parse(document.value) ?? { value: document.value };
  if ("problems" in inputs) throw document.reject(inputs.problems);
  return inputs.value;
}
