/** The outcome record: one row for each real task. What nobody observed is `null`. */

import * as z from "zod/mini";
import type { OpenLog } from "../ledger/shared_log.ts";
import { readEnvironment } from "../platform/env.ts";
import { formatPath } from "../platform/jsonc.ts";
import { Secrets } from "../platform/secrets.ts";
import { validate } from "../platform/validate.ts";

const FORMAT_VERSION = 1;
/** The log's name in a store. */
export const OUTCOMES_LOG = "outcomes";
export const RESULTS = ["accepted", "rejected", "unknown"] as const;
export const AMOUNTS = ["humanCorrections", "rework", "durationMs", "tokens", "cost"] as const;

const orNull = <T extends z.ZodMiniType>(schema: T) => z._default(z.nullable(schema), null);
const text = orNull(z.string());
const amount = orNull(z.number().check(z.nonnegative()));

const OUTCOME = z.object({
  version: z._default(
    z.literal(FORMAT_VERSION, "must be 1. A newer vernier may have written this."),
    FORMAT_VERSION,
  ),
  at: text,
  task: z.string(),
  revision: text,
  variant: text,
  acceptance: orNull(z.array(z.object({ command: z.string(), passed: z.boolean() }))),
  outcome: z.pipe(orNull(z.enum(RESULTS)), z.transform((result) => result ?? "unknown")),
  humanCorrections: amount,
  rework: amount,
  durationMs: amount,
  tokens: amount,
  cost: amount,
  runId: text,
  note: text,
});

export type Outcome = Readonly<z.output<typeof OUTCOME>>;

export async function addOutcome(
  open: OpenLog,
  observed: z.input<typeof OUTCOME>,
): Promise<Outcome> {
  const masked = new Secrets(readEnvironment()).maskAll(observed);
  const outcome = parsed({ ...masked, at: new Date().toISOString() });
  // Reading what is there keeps a row out of a file that is something else.
  await open(parsed).transact(() => [outcome]);
  return outcome;
}

export async function readOutcomes(open: OpenLog): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  await open((entry) => outcomes.push(parsed(entry))).refresh();
  return outcomes;
}

function parsed(entry: unknown): Outcome {
  const result = validate(OUTCOME, entry);
  if ("value" in result) return result.value;
  const { path, message } = result.problems[0]!;
  throw new Error(`not an outcome: ${formatPath(path)}: ${message}`);
}
