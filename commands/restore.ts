import { type Restoration, restoreRun } from "../lib/engine/restore.ts";
import { findRun } from "../lib/ledger/run_id.ts";
import { usageError } from "../lib/platform/errors.ts";
import { plural } from "../lib/platform/text.ts";
import { listPaths } from "./_story.ts";
import { suggest } from "./_suggest.ts";
import { defineCommand } from "./command.ts";

export default defineCommand({
  args: ["RUN"],
  details:
    "Uncommitted work comes back too. What is replaced is saved first; git's index and refs are not touched.",
  example: "vernier restore latest",
  flags: {
    undo: { help: "Bring back what the last restore replaced" },
    forward: {
      help: "Bring the run's work into a fresh checkout, so that it can be resumed there",
    },
    "as-is": { help: "Change no file, and let the run go on although its work is gone" },
    workdir: { value: "DIR", help: "Where the work tree is now, if it has moved" },
  },
  needs: ["write", "run"],
  async run({ args, flags, store }) {
    const [to, other] = (["undo", "forward", "as-is"] as const).filter((name) => flags[name]);
    if (other) throw usageError(`give --${to} or --${other}, not both.`);
    const runId = await findRun(await store(), args[0]!);
    const restoration = await restoreRun(await store(), runId, { to, workdir: flags.workdir });
    const text = (): string =>
      to === "as-is"
        ? `Recorded. Go on with: ${suggest("resume", runId)}`
        : render(runId, restoration);
    return { json: { runId, ...restoration }, text };
  },
});

function render(runId: string, { changes, left, saved }: Restoration): string {
  if (changes.length + left.length === 0) return "The work tree is as it was; nothing to restore.";
  const paths = (list: Restoration["changes"]): string => listPaths(list.map(({ path }) => path));
  return [
    changes.length > 0 && `Restored ${plural(changes.length, "file")}: ${paths(changes)}`,
    left.length > 0 && `Not restored, as their content is never stored: ${paths(left)}`,
    saved &&
    `What was replaced is in ${saved}. Bring it back with: ${suggest("restore", runId, "--undo")}`,
  ].filter(Boolean).join("\n");
}
