/** Sums of usage. A total adds what is known, and counts the parts that were not. */

import type { RecordedUsage } from "./entries.ts";

export interface Totals {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  durationMs: number;
  reportedCostUsd: number;
  hasUsage: boolean;
  /** Executions whose tokens are unknown, or only a lower bound. */
  unknownTokens: number;
  /** Executions that reported no cost, or only a lower bound. */
  unknownCost: number;
}

export interface StepTotals extends Totals {
  readonly stepId: string;
  executions: number;
}

export function emptyTotals(): Totals {
  return {
    inputTokens: 0,
    outputTokens: 0,
    cacheReadTokens: 0,
    cacheWriteTokens: 0,
    durationMs: 0,
    reportedCostUsd: 0,
    hasUsage: false,
    unknownTokens: 0,
    unknownCost: 0,
  };
}

export function addExecution(totals: Totals, usage: RecordedUsage | undefined): void {
  totals.inputTokens += figure(usage?.inputTokens);
  totals.outputTokens += figure(usage?.outputTokens);
  totals.cacheReadTokens += figure(usage?.cacheReadTokens);
  totals.cacheWriteTokens += figure(usage?.cacheWriteTokens);
  totals.durationMs += figure(usage?.durationMs);
  totals.reportedCostUsd += figure(usage?.costUsd);
  totals.hasUsage ||= Boolean(usage);
  const counted = typeof usage?.inputTokens === "number" && typeof usage.outputTokens === "number";
  if (!counted || usage.lowerBound) totals.unknownTokens++;
  if (typeof usage?.costUsd !== "number" || usage.lowerBound) totals.unknownCost++;
}

export function addTotals(sum: Totals, part: Totals): void {
  sum.inputTokens += part.inputTokens;
  sum.outputTokens += part.outputTokens;
  sum.cacheReadTokens += part.cacheReadTokens;
  sum.cacheWriteTokens += part.cacheWriteTokens;
  sum.durationMs += part.durationMs;
  sum.reportedCostUsd += part.reportedCostUsd;
  sum.hasUsage ||= part.hasUsage;
  sum.unknownTokens += part.unknownTokens;
  sum.unknownCost += part.unknownCost;
}

/** The row of a step, which is added the first time that it is asked for. */
export function totalsOfStep(steps: Map<string, StepTotals>, stepId: string): StepTotals {
  let row = steps.get(stepId);
  if (!row) steps.set(stepId, row = Object.assign(emptyTotals(), { stepId, executions: 0 }));
  return row;
}

function figure(value: unknown): number {
  return typeof value === "number" ? value : 0;
}
