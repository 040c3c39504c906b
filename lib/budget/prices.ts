/** Dollars for tokens, from a price list that the user gives. No price is ever guessed. */

import { type Spend, TOKEN_COUNTERS, type Usage } from "../ledger/usage.ts";
import { UNNAMED_MODEL } from "../transcripts/call.ts";

/** Dollars for a million tokens. A counter that has no rate is unpriced. */
export type Rates = Readonly<Partial<Record<typeof TOKEN_COUNTERS[number], number>>>;

/** Rates by model. Plain JSON. */
export type Prices = Readonly<Record<string, Rates>>;

export interface Cost {
  /** `null` unless every token has a price. */
  readonly usd: number | null;
  /** The models that lack one. */
  readonly unpriced: readonly string[];
}

/** The entry for usage that names no model. */
const ANY_MODEL = "*";

/** Reads a price file: vernier's own format, or LiteLLM's. */
export async function loadPrices(path: string): Promise<Prices> {
  return (await import("./price_file.ts")).readPriceFile(path);
}

/** The agent's own figure where there is one, else what `prices` make of each model's tokens. */
export function costOf(spend: Spend, prices: Prices | undefined): Cost {
  if (spend.costUsd !== null) return { usd: spend.costUsd, unpriced: [] };
  const models = Object.entries(spend.models ?? {});
  const unpriced: string[] = [];
  let usd = 0;
  for (const [model, usage] of models.length > 0 ? models : [[UNNAMED_MODEL, spend] as const]) {
    const cost = usage.costUsd ?? priceOf(usage, ratesOf(model, prices));
    if (cost === null) unpriced.push(model);
    else usd += cost;
  }
  return { usd: unpriced.length > 0 ? null : usd, unpriced };
}

/** A model's rates, under its full name or without its provider, as in `openai/gpt-5.5`. */
export function ratesOf(model: string, prices: Prices = {}): Rates | undefined {
  const names = [model, model === UNNAMED_MODEL ? ANY_MODEL : model.slice(model.indexOf("/") + 1)];
  const name = names.find((name) => Object.hasOwn(prices, name));
  return name === undefined ? undefined : prices[name];
}

function priceOf(usage: Usage, rates: Rates = {}): number | null {
  let microUsd = 0;
  for (const counter of TOKEN_COUNTERS) {
    const [tokens, rate] = [usage[counter], rates[counter]];
    if (tokens === 0) continue;
    if (tokens === null || rate === undefined) return null;
    microUsd += tokens * rate;
  }
  return microUsd / 1e6;
}
