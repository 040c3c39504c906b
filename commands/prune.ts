import { countFlag } from "../lib/platform/args.ts";
import { readEnv } from "../lib/platform/env.ts";
import { usageError } from "../lib/platform/errors.ts";
import { table } from "../lib/platform/table.ts";
import { oneLine, plural } from "../lib/platform/text.ts";
import { parseDuration } from "../lib/platform/time.ts";
import { prune, type Pruning } from "../lib/upkeep/prune.ts";
import { defineCommand } from "./command.ts";

const DEFAULT_AGE = "30d";

export default defineCommand({
  details: "It only lists, unless --yes is given. A run that could go on, and one whose worktree " +
    "holds unmerged work, always stay.",
  example: "vernier prune --older-than 14d --keep 5 --yes",
  flags: {
    "older-than": { value: "AGE", help: `Runs that ended this long ago. Default: ${DEFAULT_AGE}` },
    keep: { value: "N", help: "Spare each loop's newest N finished runs" },
    loop: { value: "ID", help: "Only this loop's runs" },
    yes: { help: "Delete them, with the snapshots and budgets that only they need" },
  },
  needs: ({ yes }) => yes ? ["write", "run"] : ["run"],
  async run({ flags: { "older-than": age = DEFAULT_AGE, keep, loop, yes }, store }) {
    const ageMs = parseDuration(age);
    if (ageMs === undefined) {
      throw usageError(`--older-than takes a duration such as 30d, 12h or 0s, not "${age}".`);
    }
    if (yes && readEnv("VERNIER_STEP_KEY")) {
      throw usageError("prune --yes is refused from inside a step.");
    }
    const options = { before: new Date(Date.now() - ageMs), keep: countFlag("keep", keep), loop };
    const pruning = await prune(await store(), { ...options, deletes: yes });
    return { json: pruning, text: () => render(pruning, age) };
  },
});

function render(pruning: Pruning, age: string): string {
  const { deleted, runs, kept, snapshotBytes, baseBytes, notes } = pruning;
  const rows = runs.map(({ runId, status, endedAt, bytes, worktrees }) =>
    [runId, status, endedAt.replace(/\.\d+/, ""), formatBytes(bytes), worktrees.join(" ")]
      .map((cell) => oneLine(cell, 1000))
  );
  const head = ["RUN", "STATUS", "ENDED", "SIZE", rows.some((row) => row[4]) ? "WORKTREE" : ""];
  const total = runs.reduce((sum, { bytes }) => sum + bytes, 0);
  const count = `${plural(runs.length, "run")} (${formatBytes(total)})`;
  return [
    runs.length > 0 && table([head, ...rows], [3]),
    ...[...kept.map(({ runId, why }) => `${runId} stays: ${why}.`), ...notes]
      .map((line) => oneLine(line, 1000)),
    runs.length === 0
      ? `No run older than ${age} can be deleted.`
      : deleted
      ? `Deleted ${count}.`
      : `Nothing was deleted. Add --yes to delete ${count}.`,
    snapshotBytes && `Freed ${formatBytes(snapshotBytes)} of snapshots.`,
    baseBytes && `Freed ${formatBytes(baseBytes)} of base commits.`,
  ].filter(Boolean).join("\n");
}

function formatBytes(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
