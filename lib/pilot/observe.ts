/** Reads from a cell's journal what it spent, how it ended and what it said. */

import type { Values } from "../agents/executor.ts";
import { isAgent } from "../agents/registry.ts";
import { costOf, type Prices } from "../budget/prices.ts";
import type { Entry } from "../ledger/entries.ts";
import type { RunRecord } from "../ledger/read_run.ts";
import { totalTokens, UNKNOWN_USAGE } from "../ledger/usage.ts";
import { oneLine } from "../platform/text.ts";
import type { Observation, Spent } from "./rows.ts";
import { sum } from "./statistics.ts";

/** The failures of a step that say nothing of its answer, by their code or kind. */
const CUTOFFS: Readonly<Record<string, string>> = {
  max_turns: "turn limit",
  timeout: "time limit",
  idle_timeout: "time limit",
  max_output_tokens: "output token limit",
  quota: "usage limit",
  overload: "provider outage",
  missing: "missing program",
};

function entriesOf<T extends Entry["type"]>(run: RunRecord, ...types: T[]): Entry<T>[] {
  return run.entries.filter(({ type }) => types.includes(type as T)) as unknown as Entry<T>[];
}

export function spentIn(run: RunRecord | undefined, prices: Prices | undefined): Spent {
  const spends = (run ? entriesOf(run, "step_result", "step_interrupted") : [])
    .map(({ usage }) => ({ ...UNKNOWN_USAGE, ...usage }) as Parameters<typeof costOf>[0]);
  const costs = spends.map((spend) => costOf(spend, prices).usd);
  const knownCost = Number(sum(costs.map((cost) => cost ?? 0)).toFixed(9));
  const isWhole = !costs.includes(null) && !spends.some(({ lowerBound }) => lowerBound);
  return {
    tokens: run?.totals.unknownTokens === 0 ? totalTokens(run.totals) : null,
    cost: isWhole ? knownCost : null,
    knownCost,
  };
}

/** `stoppedBy` is the limit at which the pilot itself ended the run, if it did. */
export function endingOf(
  run: RunRecord,
  stoppedBy: string | undefined,
): Pick<Observation, "cutOff" | "failure"> {
  if (run.status === "done") return { cutOff: null, failure: null };
  const decision = entriesOf(run, "decision").at(-1)?.decision;
  const last = entriesOf(run, "step_result").findLast(({ status }) => status !== "completed");
  const isOutage = decision?.reason === "deadline" &&
    ["quota", "overload"].includes(`${last?.output.kind}`);
  const endedOnIt = isOutage ||
    (decision?.reason === "failed" && last &&
      last === entriesOf(run, "step_result").findLast(({ stepId }) => stepId === last.stepId));
  const cutOff = stoppedBy ??
    (endedOnIt ? CUTOFFS[`${last!.output.code}`] ?? CUTOFFS[`${last!.output.kind}`] : undefined) ??
    { budget: "budget", deadline: "time limit" }[decision?.reason as string];
  return {
    cutOff: cutOff ?? null,
    failure: oneLine(decision?.summary ?? "it did not finish", 500),
  };
}

/** Each execution of an agent or a config executor, with its events relative to the run's folder. */
export function sessionsOf(
  run: RunRecord,
): { agent?: string; events: string; skills: readonly string[]; nativeSkills: boolean }[] {
  const { executors = {} } = entriesOf(run, "meta")[0]!.settings!;
  const starts = new Map(entriesOf(run, "step_started").map((start) => [start.execution, start]));
  return entriesOf(run, "step_result", "step_interrupted").flatMap(({ execution, evidence }) => {
    const events = evidence?.find(({ role }) => role === "worker-events")?.path;
    if (!events) return [];
    const { executorId: id, skills } = starts.get(execution)!;
    return [{
      agent: isAgent(id) && !executors[id] ? id : undefined,
      events,
      skills: skills?.resolved.map(({ name }) => name) ?? [],
      nativeSkills: skills?.delivery === "native",
    }];
  });
}

export function effortOf(run: RunRecord): Pick<Observation, "turns" | "models"> {
  const ends = entriesOf(run, "step_result", "step_interrupted");
  const turns = entriesOf(run, "step_result").flatMap(({ turns }) => turns ?? []);
  const isWhole = turns.length > 0 && ends.every(({ type }) => type === "step_result");
  const models = ends.flatMap(({ usage }) => Object.keys(usage?.models ?? {}));
  return { turns: isWhole ? sum(turns) : null, models: [...new Set(models)] };
}

/** What the steps gave, the latest value of each field last. */
export function outputOf(run: RunRecord): Values {
  const outputs = entriesOf(run, "step_result").filter(({ status }) => status === "completed");
  return Object.assign({}, ...outputs.map(({ output }) => output));
}
