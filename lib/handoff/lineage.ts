/** Finds a brief's handoff, and the budgets above a child. */

import type { Files, Progressed, Reading } from "../budget/events.ts";
import { budgetIds, BudgetLedger } from "../budget/ledger.ts";
import { commit } from "../budget/standalone/draft.ts";
import { attach } from "../budget/standalone/meter.ts";
import { defaultRoot } from "../ledger/root.ts";
import type { Store } from "../ledger/store.ts";
import { usageError } from "../platform/errors.ts";
import { ifPresent, readUserText } from "../platform/fs.ts";
import { sha256 } from "../platform/hash.ts";
import { parseObject } from "../platform/lines.ts";
import { basename, resolve } from "../platform/path.ts";

export interface FoundBrief {
  readonly parent: BudgetLedger;
  readonly sha256: string;
  /** The handoff with this hash; failing that, the one whose brief was written to this path. */
  readonly handoff?: Progressed;
}

export async function findBrief(store: Store, path: string): Promise<FoundBrief> {
  const text = await readUserText(path);
  const ids = [/^(.+)-r\d+\.md$/.exec(basename(path))?.[1], parentNamedIn(text)];
  const known = await budgetIds(store);
  const id = ids.find((id) => id !== undefined && known.includes(id)) ?? ids[1];
  if (id === undefined) {
    throw usageError(`${path} is not a brief that vernier budget handoff wrote.`);
  }
  const parent = await BudgetLedger.open(store, id);
  const { handoffs } = parent.state;
  const hash = sha256(text);
  const handoff = handoffs.get(hash) ??
    handoffs.values().find(({ brief }) => isSameFile(brief, path));
  return { parent, sha256: hash, handoff };
}

/** Where a budget's files are on this machine. Briefs and snapshots are under `root`. */
export type Places = Files & { readonly root: string };

export function placesOf({ store, state }: BudgetLedger): Places {
  return { ...state.files, root: homeVariable(store).VERNIER_HOME ?? defaultRoot() };
}

/** How a child finds the ledger from any folder. A database's address it has inherited. */
export function homeVariable({ location }: Store): { VERNIER_HOME?: string } {
  return location.startsWith("/") ? { VERNIER_HOME: location } : {};
}

export function isSameFile(a: string, b: string): boolean {
  const real = (path: string): string => ifPresent(() => Deno.realPathSync(path)) ?? resolve(path);
  return real(a) === real(b);
}

/** Has a budget, and each one above it, count a child's session. */
export async function attachUpwards(
  ledger: BudgetLedger,
  source: string,
  from?: Reading,
): Promise<void> {
  await commit(ledger, (draft) => attach(draft, source, from));
  const { child } = ledger.state.settings;
  if (child) await attachUpwards(await BudgetLedger.open(ledger.store, child.parent), source, from);
}

/** The budget that a brief claims to come from. Only that budget's ledger can vouch for it. */
function parentNamedIn(brief: string): string | undefined {
  const { parent } = parseObject(/^`{3,}json\n([^]*?)\n`{3}/m.exec(brief)?.[1] ?? "") ?? {};
  return typeof parent === "string" ? parent : undefined;
}
