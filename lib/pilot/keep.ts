/** Keeps what a cell's run left, free of credentials, so that it can be scored at any time. */

import type { Values } from "../agents/executor.ts";
import { loadPrices, type Prices } from "../budget/prices.ts";
import type { RunRecord } from "../ledger/read_run.ts";
import type { Environment } from "../platform/env.ts";
import { exists, writeDurably } from "../platform/fs.ts";
import { join, relative } from "../platform/path.ts";
import { Secrets } from "../platform/secrets.ts";
import { type Activity, readActivity } from "./activity.ts";
import { changedPaths, copyFolder, type Hashes, hashFolder, removeFolder } from "./files.ts";
import { VARIANTS } from "./format.ts";
import { effortOf, outputOf, sessionsOf, spentIn } from "./observe.ts";
import type { Cell, Layout } from "./protocol.ts";
import type { PilotRecord } from "./record.ts";
import type { Observation } from "./rows.ts";
import { scrub } from "./scrub.ts";

export interface Ended extends Pick<Observation, "cutOff" | "failure" | "durationMs"> {
  readonly run: RunRecord;
  readonly runDir: string;
}

/** Stores the cell's fixture and output beside its ledger. */
export async function keep(
  record: PilotRecord,
  cell: Cell,
  parts: Ended & { workdir: string; credentials: Environment; before?: Hashes; searched?: string },
): Promise<Observation> {
  const { layout, protocol } = record;
  const { run, runDir, workdir, credentials, before, searched } = parts;
  const changed = before ? changedPaths(before, hashFolder(workdir)) : null;
  if (Object.keys(credentials).length > 0) {
    const secrets = new Secrets({}, credentials);
    await scrub(workdir, secrets, searched);
    // The engine masks what it streams, but a patch that it set aside holds whole files.
    await scrub(runDir, secrets);
  }
  await removeFolder(layout.cell(cell, "fixture"));
  await copyFolder(workdir, layout.cell(cell, "fixture"));
  writeDurably(layout.cell(cell, "output.json"), `${JSON.stringify(outputOf(run), null, 2)}\n`);

  const sessions = sessionsOf(run).map((one) => ({ ...one, events: join(runDir, one.events) }));
  const loaded: string[] = [];
  for (const { agent, events, skills, nativeSkills } of sessions) {
    if (nativeSkills) loaded.push(...readActivity(agent, events).skills);
    for (const skill of skills) {
      if (!nativeSkills || await isInPrompt(layout.skill(cell.variant, skill))) loaded.push(skill);
    }
  }
  const skills = VARIANTS.flatMap((name) => protocol.variants[name].skills);
  return {
    runId: run.runId,
    cutOff: parts.cutOff,
    failure: parts.failure,
    durationMs: parts.durationMs,
    ...spentIn(run, await pricesOf(record)),
    ...effortOf(run),
    skillsLoaded: Object.fromEntries(skills.map((skill) => [skill, loaded.includes(skill)])),
    sessions: sessions.map(({ agent, events }) => ({
      agent,
      events: relative(layout.dir, events),
    })),
    workdir,
    changed,
  };
}

export function keptOutput(layout: Layout, cell: Cell): Values {
  return JSON.parse(Deno.readTextFileSync(layout.cell(cell, "output.json")));
}

export function activitiesOf(layout: Layout, { sessions }: Observation): Activity[] {
  return sessions.map(({ agent, events }) => readActivity(agent, join(layout.dir, events)));
}

/** An agent that loads skills by itself cannot ask for a manual one, so it is given its text. */
async function isInPrompt(skill: string): Promise<boolean> {
  const { readSkill } = await import("../skills/skill.ts");
  return Boolean((await readSkill(skill)).manual);
}

export async function pricesOf({ layout }: PilotRecord): Promise<Prices | undefined> {
  return exists(layout.prices) ? await loadPrices(layout.prices) : undefined;
}
