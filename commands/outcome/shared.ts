/** Where the outcome commands keep their rows. */

import type { OpenLog } from "../../lib/ledger/shared_log.ts";
import { usersFile } from "../../lib/ledger/users_file.ts";
import { type Outcome, OUTCOMES_LOG, readOutcomes } from "../../lib/outcomes/outcome.ts";
import { usageError } from "../../lib/platform/errors.ts";
import { exists } from "../../lib/platform/fs.ts";
import type { Invocation } from "../command.ts";

export const FILE_FLAG = {
  file: { value: "FILE", help: "A JSON Lines file of outcomes. Default: the ledger root's" },
} as const;

export const NO_OUTCOMES = "No outcomes. Record one with: vernier outcome add";

type Source = Pick<Invocation<typeof FILE_FLAG>, "flags" | "store">;

export async function logOf({ flags: { file }, store }: Source): Promise<OpenLog> {
  if (file !== undefined) return usersFile(file);
  const opened = await store();
  return (visit) => opened.log(OUTCOMES_LOG, visit);
}

export async function outcomesOf(source: Source): Promise<Outcome[]> {
  const { file } = source.flags;
  if (file !== undefined && !exists(file)) throw usageError(`cannot read ${file}: no such file.`);
  return await readOutcomes(await logOf(source));
}
