/** A plan: what is particular to one workflow. */

import * as z from "zod/mini";
import { conform, readDocument } from "../platform/jsonc.ts";
import { unknownName } from "../platform/errors.ts";
import type { Problem } from "../platform/validate.ts";
import { NAME } from "./events.ts";

const count = z.optional(z.int().check(z.gte(0)));
const positive = z.optional(z.int().check(z.gte(1)));
const dollars = z.optional(z.number().check(z.gte(0)));
const name = z.string().check(z.regex(NAME, "must be a name with no space , : or ="));

/** The figures that are measured on one host, and may serve many plans. */
const CALIBRATION = z.strictObject({
  tail: count,
  stopReserve: count,
  callTokens: positive,
  readerTokens: positive,
  headroom: z.optional(z.number().check(z.gte(1))),
  rounding: positive,
});

const PLAN = z.strictObject({
  steps: z._default(
    z.array(z.strictObject({
      id: name,
      tokens: count,
      usd: dollars,
      calls: positive,
      readers: count,
      read: z.optional(z.array(z.string())),
    })),
    [],
  ),
  roles: z.optional(
    z.record(
      name,
      z.strictObject({ tokens: count, usd: dollars, invisible: z.optional(z.boolean()) }),
    ),
  ),
  segments: z._default(z.array(z.strictObject({ from: name, to: name })), []),
  ...CALIBRATION.shape,
  context: z.optional(z.strictObject({ floor: count, start: count, segment: count })),
  headings: z.optional(z.array(z.string())),
});

export type Plan = z.infer<typeof PLAN>;

/** A calibration file's figures replace the plan's own. */
export async function readPlan(path?: string, calibration?: string): Promise<Plan> {
  return {
    ...path === undefined ? { steps: [], segments: [] } : await readWorkflow(path),
    ...calibration !== undefined && conform(await readDocument(calibration), CALIBRATION),
  };
}

async function readWorkflow(path: string): Promise<Plan> {
  const document = await readDocument(path);
  const plan = conform(document, PLAN);
  const problems: Problem[] = [];
  const places = new Map<string, number>();
  plan.steps.forEach(({ id }, index) => {
    if (places.has(id)) problems.push({ path: ["steps", index, "id"], message: "is given twice." });
    places.set(id, index);
  });
  plan.segments.forEach((segment, index) => {
    const { from, to } = segment;
    // A segment may lie wholly after the priced steps. One end that is unknown is more likely a slip.
    if (!places.has(from) && !places.has(to)) {
      for (const id of new Set([from, to])) places.set(id, plan.steps.push({ id }) - 1);
    }
    const unknown = (["from", "to"] as const).find((end) => !places.has(segment[end]));
    if (unknown) {
      const message = unknownName("step", segment[unknown], places.keys());
      problems.push({ path: ["segments", index, unknown], message });
    } else if (places.get(from)! > places.get(to)!) {
      problems.push({ path: ["segments", index], message: "ends before it begins." });
    }
  });
  if (problems.length > 0) throw document.reject(problems);
  return plan;
}
