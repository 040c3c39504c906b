/** Adds up what an agent's events say it spent, and squares that with its transcript. */

import { addUsage, NO_USAGE, type Spend, totalTokens, type Usage } from "../ledger/usage.ts";
import { UNNAMED_MODEL } from "../transcripts/call.ts";

/** `spend` with more of one model's usage. What used no tokens cost nothing, even unpriced. */
export function withUsage(spend: Spend | undefined, model: string | undefined, part: Usage): Spend {
  spend ??= NO_USAGE;
  if (totalTokens(part) === 0) return spend;
  return { ...addUsage(spend, part), models: withModelUsage(spend.models, model, part) };
}

export function withModelUsage(
  models: Spend["models"] = {},
  model: string = UNNAMED_MODEL,
  part: Usage,
): Spend["models"] {
  const before = Object.hasOwn(models, model) ? models[model]! : NO_USAGE;
  return { ...models, [model]: addUsage(before, part) };
}

/** Each source can only miss spend, so the one that saw more is right. */
export function fuller(streamed?: Spend, recorded?: Spend): Spend | undefined {
  if (!streamed || !recorded) return streamed ?? recorded;
  const lead = (totalTokens(streamed) ?? 0) - (totalTokens(recorded) ?? 0);
  if (lead !== 0) return lead > 0 ? streamed : recorded;
  // Not every stream names the model or the cost, and not every transcript has the cost.
  return recorded.costUsd === null && streamed.costUsd !== null
    ? streamed
    : { ...recorded, lowerBound: recorded.lowerBound && streamed.lowerBound };
}
