import { costOf as priceOf, loadPrices } from "../lib/budget/prices.ts";
import { type LoopStats, rollUp } from "../lib/ledger/stats.ts";
import type { RunSummary } from "../lib/ledger/summary.ts";
import { UNKNOWN_USAGE, type Usage } from "../lib/ledger/usage.ts";
import { findConfig } from "../lib/loop/config.ts";
import { amountFlag, countFlag, type FlagValues } from "../lib/platform/args.ts";
import { messageOf, usageError } from "../lib/platform/errors.ts";
import { table } from "../lib/platform/table.ts";
import { stderr } from "../lib/platform/terminal.ts";
import { oneLine } from "../lib/platform/text.ts";
import { formatDuration } from "../lib/platform/time.ts";
import { noRuns, warnOfDamage } from "./_listing.ts";
import { costOf, type Priced, pricedCostOf, tokensOf } from "./_spend.ts";
import { defineCommand } from "./command.ts";

const FLAGS = {
  loop: { value: "ID", help: "Only this loop's runs" },
  last: { value: "N", help: "Only the newest N" },
  "price-in": { value: "USD", help: "Dollars for a million input tokens" },
  "price-out": { value: "USD", help: "Dollars for a million output tokens" },
  prices: { value: "FILE", help: "Price, by model, what no agent reported a cost for" },
  html: { value: "FILE", help: "Write a page with plots, instead of the tables" },
} as const;

interface Pricing {
  readonly prices: object;
  of(totals: RunSummary["totals"], runs: readonly RunSummary[]): Priced;
}

type RunRow = Omit<RunSummary, "uncosted" | "lastStep"> & Priced;

export default defineCommand({
  example: "vernier stats --loop fix --last 20",
  flags: FLAGS,
  needs: ({ html }) => html === undefined ? [] : ["write"],
  async run({ flags, store: open }) {
    const page = flags.html === undefined
      ? undefined
      : (await import("./_page.ts")).pageFile(flags.html);
    const filters = { loop: flags.loop, last: countFlag("last", flags.last) };
    const pricing = await pricingFrom(flags);
    const store = await open();
    const summaries = await store.summaries(filters);
    await warnOfDamage(store, summaries);
    const runs = summaries.map((run): RunRow => {
      const row = {
        runId: run.runId,
        loopId: run.loopId,
        loopVersion: run.loopVersion,
        status: run.status,
        reason: run.reason,
        startedAt: run.startedAt,
        iterations: run.iterations,
        stepsRun: run.stepsRun,
        wallMs: run.wallMs,
        totals: run.totals,
        steps: run.steps,
      };
      return pricing ? { ...row, ...pricing.of(run.totals, [run]) } : row;
    });
    const loops = [...Map.groupBy(summaries, ({ loopId }) => loopId)].map(([loopId, runs]) => {
      const row = rollUp(loopId, runs);
      return { ...row, ...pricing?.of(row.totals, runs) };
    });
    const json = {
      ledgerRoot: store.location,
      filters: { loop: filters.loop ?? null, last: filters.last ?? null },
      prices: pricing?.prices ?? null,
      runs,
      loops,
    };
    if (page) {
      const { statsPage } = await import("./views/stats_page.ts");
      return page.write(statsPage(store.location, runs, loops), json);
    }
    return {
      json,
      text: () => runs.length === 0 ? noRuns(store, flags.loop) : render(runs, loops),
    };
  },
});

async function pricingFrom(flags: FlagValues<typeof FLAGS>): Promise<Pricing | undefined> {
  const inUsdPerMTok = amountFlag("price-in", flags["price-in"]);
  const outUsdPerMTok = amountFlag("price-out", flags["price-out"]);
  if (inUsdPerMTok !== undefined || outUsdPerMTok !== undefined) {
    if (inUsdPerMTok === undefined || outUsdPerMTok === undefined || flags.prices) {
      throw usageError("give both --price-in and --price-out, or --prices alone.");
    }
    return {
      prices: { inUsdPerMTok, outUsdPerMTok },
      of: (totals) => ({
        costUsd: (totals.inputTokens * inUsdPerMTok + totals.outputTokens * outUsdPerMTok) / 1e6,
        unpricedTokens: totals.cacheReadTokens + totals.cacheWriteTokens,
      }),
    };
  }
  // A broken config is no reason to hide the ledger.
  const file = flags.prices ?? await findConfig().then(
    ({ prices }) => prices,
    (error) => void stderr.line(oneLine(`warning: ${messageOf(error)}`, 1000)),
  );
  if (file === undefined) return;
  const prices = await loadPrices(file);
  return {
    prices: { file },
    of: (totals, runs) => {
      const costs = runs.flatMap(({ uncosted }) => uncosted)
        .map((usage) => priceOf({ ...UNKNOWN_USAGE, ...usage as Partial<Usage> }, prices));
      return {
        costUsd: costs.reduce((sum, { usd }) => sum + (usd ?? 0), totals.reportedCostUsd),
        unpriced: [...new Set(costs.flatMap(({ unpriced }) => unpriced))],
      };
    },
  };
}

function render(runs: readonly RunRow[], loops: readonly (LoopStats & Priced)[]): string {
  const isPriced = runs[0]!.costUsd !== undefined;
  const spendHeads = ["TIME", "TOKENS", "REPORTED COST", ...isPriced ? ["AT YOUR PRICES"] : []];
  const spend = (row: RunRow | LoopStats & Priced): string[] => [
    formatDuration(row.wallMs),
    tokensOf(row.totals),
    costOf(row.totals),
    ...isPriced ? [pricedCostOf(row)] : [],
  ];
  const runRows = runs.map((
    run,
  ) => [oneLine(run.runId), run.status, String(run.iterations), ...spend(run)]);
  const loopRows = loops.flatMap((loop) => [
    [
      oneLine(loop.loopId),
      String(loop.runs),
      `${Math.round(loop.successRate * 100)}%`,
      loop.meanIterations.toFixed(1),
      ...spend(loop),
    ],
    ...loop.steps.map((
      step,
    ) => [
      `  ${oneLine(step.stepId)}`,
      String(step.executions),
      "",
      "",
      formatDuration(step.durationMs),
      tokensOf(step),
      costOf(step),
    ]),
  ]);
  const unpriced = new Set(loops.flatMap(({ unpriced = [] }) => unpriced));
  return [
    table([["RUN", "STATUS", "ITERATIONS", ...spendHeads], ...runRows], [2, 3, 4, 5, 6]),
    table([["LOOP, STEP", "RUNS", "DONE", "MEAN ITERATIONS", ...spendHeads], ...loopRows], [
      1,
      2,
      3,
      4,
      5,
      6,
      7,
    ]),
    ...unpriced.size > 0 ? [`Unpriced: ${oneLine([...unpriced].join(", "), 1000)}`] : [],
  ].join("\n\n");
}
