/** How much a run may hold. Past these, it is refused before time and memory are spent. */

import { MOST_DOCUMENT_BYTES } from "../platform/fs.ts";
import { DEEPEST_NESTING } from "../platform/jsonc.ts";

export const MOST_ITEMS = 100_000;

/** Why a step's output is too much to record, if it is. Size is counted in characters and values. */
export function excessIn(output: unknown): string | undefined {
  let size = 0;
  const measure = (value: unknown, depth: number): string | undefined => {
    size += typeof value === "string" ? value.length + 1 : 1;
    if (size > MOST_DOCUMENT_BYTES) return "the output is over the limit of 16 MiB.";
    if (typeof value !== "object" || value === null) return;
    if (depth === DEEPEST_NESTING) return `the output is nested more than ${depth} levels deep.`;
    for (const part of Object.values(value)) {
      const excess = measure(part, depth + 1);
      if (excess) return excess;
    }
  };
  return measure(output, 0);
}
