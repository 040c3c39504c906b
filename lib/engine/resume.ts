/** Readies a stored run to go on, with whatever a person has changed about it. */

import type { Settings } from "../ledger/entries.ts";
import { emptyConfig } from "../loop/config.ts";
import { isGroup, type Task } from "../loop/plan.ts";
import type { RunState } from "../loop/state.ts";
import { readDocument } from "../platform/jsonc.ts";
import { isObject } from "../platform/lines.ts";
import { resolve } from "../platform/path.ts";
import { type RunSettings, snapshotSkills, withCap, withLogs } from "./create.ts";
import { preflight, realWorkdir, requireActive } from "./preflight.ts";
import type { Run } from "./run.ts";
import { wire } from "./wiring.ts";

export interface ResumeOptions extends RunSettings {
  /** Who allows a change of cap, and in what words. */
  readonly approval?: { readonly by?: string; readonly words?: string };
}

/** Whether driving could do anything before a person has answered. */
export function canGoOn({ state: { main, cancelled } }: Run): boolean {
  return !cancelled && !main.end && main.pause?.decision.kind !== "escalate";
}

export async function prepareResume(run: Run, options: ResumeOptions): Promise<void> {
  const { state, env, store } = run;
  const previous = state.settings;
  await requireSourceActive(run);
  const drivesHere = !run.claim.forWorkers;
  const named = options.workdir ?? previous.workdir!;
  const workdir = drivesHere ? realWorkdir(named) : resolve(named);
  const config = options.config ?? emptyConfig(workdir);
  const wiring = await wire(state.plan, { ...options, config, workdir, env, previous });
  const changesCap = options.cap?.tokens !== undefined || options.cap?.usd !== undefined;
  const settings: Settings = {
    ...previous,
    ...wiring.settings,
    workdir,
    deadline: options.deadline?.toISOString() ?? previous.deadline,
    cap: changesCap ? withCap(previous.cap, options.cap) : previous.cap,
    logs: withLogs({ ...previous, workdir }, options),
    prices: options.prices ? resolve(options.prices) : previous.prices,
  };
  if (drivesHere) await preflight(store, tasksAhead(state), wiring, settings, env);

  if (changesCap) {
    const { raiseCap, requireApproval } = await import("../budget/approval.ts");
    const approval = requireApproval("changing a cap", options.approval ?? {});
    // A run that had no budget gets one, with this cap, when it is next driven.
    if ((await store.logNames("budgets")).includes(run.id)) {
      await raiseCap(store, run.id, options.cap!, approval);
    }
  }
  const changes = Object.entries(settings)
    .filter(([key, value]) =>
      JSON.stringify(value) !== JSON.stringify(previous[key as keyof Settings])
    );
  if (changes.length === 0 && !state.main.pause) return;
  await snapshotSkills(run.claim, settings);
  const { by, words: note } = changesCap ? options.approval! : { by: undefined, words: undefined };
  run.record({ type: "resumed", settings: Object.fromEntries(changes), by, note });
}

/** The run follows its own copy of the loop, but marking the original a draft still stops it. */
async function requireSourceActive({ tally, state }: Run): Promise<void> {
  const source = tally.meta?.source;
  const loop = source && (await readDocument(source).catch(() => undefined))?.value;
  if (isObject(loop) && loop.id === state.plan.id) requireActive(state.plan.id, loop.trust);
}

function tasksAhead({ plan, main }: RunState): Task[] {
  return plan.steps.slice(Math.min(main.index, plan.until?.restartAt ?? Infinity))
    .flatMap((step) => isGroup(step) ? step.lanes.flatMap((lane) => lane.steps) : [step]);
}
