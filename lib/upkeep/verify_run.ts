/** Checks one run: each line of its journal, their order, its copy of the loop and its evidence. */

import { readLoopCopy } from "../engine/open.ts";
import { type Entry, FORMAT_VERSION } from "../ledger/entries.ts";
import { readJournal } from "../ledger/journal.ts";
import type { Store } from "../ledger/store.ts";
import { apply } from "../loop/fold.ts";
import { planOfCopy } from "../loop/load.ts";
import { initialState } from "../loop/state.ts";
import { messageOf } from "../platform/errors.ts";
import { exists } from "../platform/fs.ts";
import { join } from "../platform/path.ts";
import { type Finding, findingOf } from "./finding.ts";

export interface RunCheck {
  readonly damage: Finding[];
  readonly notes: Finding[];
  /** The snapshots that the journal names, each with the first line that does. */
  readonly snapshots: Map<string, number>;
  /** The repository that they travel by, for a run that was submitted with `--repo`. */
  readonly repo?: string;
  readonly evidenceFiles: number;
}

/** Takes each entry in turn, and says whether it can come next. */
type Order = (entry: Entry) => boolean;

export async function verifyRun(store: Store, runId: string): Promise<RunCheck> {
  const { journal: file, dir } = await store.locate(runId);
  const at = (line: number | null, message: string): Finding => ({ file, line, message });
  const entries: [Entry, number][] = [];
  const end = await readJournal(store, runId, (entry, _text, line) => {
    if (entry) entries.push([entry, line]);
  });
  const damage = end.damage.map((text) => findingOf(file, text));
  const notes = end.tornBytes === 0
    ? []
    : [at(end.line + 1, "this line is unfinished, so it counts as never written.")];

  const [[meta, metaLine] = []] = entries;
  if (meta?.type !== "meta") {
    if (meta && damage.length === 0) damage.push(at(metaLine!, "the meta entry is missing."));
  } else if ((meta.formatVersion ?? 0) > FORMAT_VERSION) {
    const unchecked = at(metaLine!, "a newer vernier wrote this run. Upgrade to check it.");
    return { damage: [unchecked], notes, snapshots: new Map(), evidenceFiles: 0 };
  } else {
    const follows = await orderOf(store, runId, meta).catch((error) =>
      void damage.push(at(metaLine!, messageOf(error)))
    );
    // After a line that cannot be read, or a gap, all the rest would be out of order too.
    const readable = Math.min(...damage.map(({ line }) => line ?? Infinity));
    const seen = new Set<string>();
    for (const [entry, line] of follows ? entries : []) {
      if (line > readable) break;
      const identity = "key" in entry ? `${entry.type} ${entry.key}` : "";
      if (follows!(entry)) seen.add(identity);
      else if (seen.has(identity)) notes.push(at(line, `a duplicate ${entry.type} is ignored.`));
      else {
        damage.push(at(line, `an entry that must come before this ${entry.type} is missing.`));
        break;
      }
    }
  }

  const [snapshots, evidence] = [new Map<string, number>(), new Map<string, number>()];
  for (const [entry, line] of entries) {
    for (const name of snapshotsOf(entry)) snapshots.getOrInsert(name, line);
    for (const { path } of "evidence" in entry ? entry.evidence ?? [] : []) {
      const own = meta?.type === "meta" && !meta.formatVersion ? withinRun(path, runId) : path;
      if (own !== undefined) evidence.getOrInsert(own, line);
    }
  }
  for (const [path, line] of evidence) {
    if (exists(join(dir, path))) continue;
    const stored = await store.readEvidence(runId, path);
    if (stored) await stored.cancel();
    else damage.push(at(line, `the evidence file ${path} is gone.`));
  }
  const repo = meta?.type === "meta" ? meta.settings?.repo?.url : undefined;
  return { damage, notes, snapshots, repo, evidenceFiles: evidence.size };
}

/** The fold that a resume uses. With no copy of the loop, a slot must at least have started. */
async function orderOf(store: Store, runId: string, meta: Entry<"meta">): Promise<Order> {
  if (meta.formatVersion === undefined) {
    const started = new Set<string>();
    return (entry) =>
      !("key" in entry) ||
      (entry.type === "step_started" ? started.add(entry.key) : started).has(entry.key);
  }
  const plan = await planOfCopy(JSON.parse(await readLoopCopy(store, runId, meta)));
  const state = initialState(plan, meta);
  return (entry) => apply(state, entry);
}

function snapshotsOf(entry: Entry): string[] {
  if (entry.type === "restored") return [entry.from, entry.to];
  if (entry.type === "external") return [entry.snapshot, ...Object.values(entry.rebased)];
  return ["snapshot" in entry && entry.snapshot, entry.type === "effects" && entry.baseline]
    .filter((name): name is string => !!name);
}

/** The Node implementation names a run's files absolutely, and files of the workdir relatively. */
function withinRun(path: string, runId: string): string | undefined {
  return path.split(`/runs/${runId}/`)[1];
}
