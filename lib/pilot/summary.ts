/** What a pilot's rows amount to, as plain data. */

import { plural } from "../platform/text.ts";
import {
  type CaseValues,
  compare,
  type Comparison,
  type Total,
  totalOf,
  type Verdict,
} from "./comparison.ts";
import { type ByVariant, byVariant, VARIANTS } from "./format.ts";
import { type Row, type Status, STATUSES } from "./rows.ts";
import { mean, winsNeeded } from "./statistics.ts";

export const AMOUNTS = ["tokens", "cost", "durationMs"] as const;

export type Comparisons = Readonly<Record<"acceptance" | typeof AMOUNTS[number], Comparison>>;

export interface Summary extends Comparisons {
  /** Of acceptance, over all cases. */
  readonly verdict: Verdict;
  readonly pValue: number | null;
  /** The cases with a pair of scored cells: those that could have shown a difference. */
  readonly casesCompared: number;
  /** The fewest cases that can ever show one. */
  readonly casesNeeded: number;
  /** The same comparisons within each set of cases; `null` if the set is empty. */
  readonly development: Comparisons | null;
  readonly heldOut: Comparisons | null;
  readonly cells: ByVariant<Readonly<Record<Status, number>>>;
  /** Over every cell that ran, scored or not. */
  readonly totals: ByVariant<Readonly<Record<typeof AMOUNTS[number], Total>>>;
  /** What a reader must know before believing the rest. */
  readonly notes: readonly string[];
}

export function summarise(rows: readonly Row[]): Summary {
  const all = comparisonsOf(rows);
  const apart = (heldOut: boolean): Comparisons | null => {
    const some = rows.filter((row) => row.heldOut === heldOut);
    return some.length === 0 ? null : some.length === rows.length ? all : comparisonsOf(some);
  };
  const own = byVariant((name) => rows.filter(({ variant }) => variant === name));
  return {
    verdict: all.acceptance.verdict,
    pValue: all.acceptance.pValue,
    casesCompared: all.acceptance.cases.length,
    casesNeeded: winsNeeded(0),
    ...all,
    development: apart(false),
    heldOut: apart(true),
    cells: byVariant((name) =>
      recordOf(STATUSES, (wanted) => own[name].filter(({ status }) => status === wanted).length)
    ),
    totals: byVariant((name) =>
      recordOf(AMOUNTS, (amount) => totalOf(own[name].filter(hasRun).map((row) => row[amount])))
    ),
    notes: notesOn(rows),
  };
}

function hasRun({ runId }: Row): boolean {
  return runId !== null;
}

function comparisonsOf(rows: readonly Row[]): Comparisons {
  // A cell with no score takes its partner out too, so that a limit never counts as a loss.
  const pairs = [...Map.groupBy(rows, (row) => `${row.repeat} ${row.case}`).values()]
    .filter((pair) => pair.every(({ accepted }) => accepted !== null));
  const valuesOf = (measure: (row: Row) => number | null): CaseValues[] => {
    const known = pairs.filter((pair) => pair.every((row) => measure(row) !== null)).flat();
    return Array.from(Map.groupBy(known, (row) => row.case), ([id, cells]) => ({
      case: id,
      ...byVariant((name) =>
        mean(cells.filter(({ variant }) => variant === name).map((row) => measure(row)!))
      ),
    }));
  };
  return {
    acceptance: compare("share", valuesOf(({ accepted }) => Number(accepted))),
    ...recordOf(AMOUNTS, (amount) => compare("amount", valuesOf((row) => row[amount]))),
  };
}

function notesOn(rows: readonly Row[]): string[] {
  const cutOff = VARIANTS.map((name) =>
    rows.filter(({ variant, status }) => variant === name && status === "cut_off").length
  );
  const uncosted = rows.filter((row) => hasRun(row) && row.cost === null).length;
  const restarted = rows.filter(({ restarts }) => restarts > 0).length;
  const rescored = rows.filter(({ original, status, review }) =>
    original && original.status !== (review ? "needs_review" : status)
  );
  const reviewed = rows.filter(({ review }) => review).length;
  return [
    cutOff.some(Boolean) &&
    `Cut off: ${cutOff[0]} of the baseline's cells and ${cutOff[1]} of the candidate's. Their ` +
      "pairs are left out, so the verdict says nothing of finishing within the limits.",
    uncosted > 0 &&
    `The cost of ${
      plural(uncosted, "cell")
    } is unknown, and the dollar ceiling could not count it.`,
    restarted > 0 && `${plural(restarted, "cell")} began again after an interruption.`,
    rescored.length > 0 && `Rescoring changed ${plural(rescored.length, "score")}.`,
    reviewed > 0 && `A person's review settled ${plural(reviewed, "score")}.`,
    "The result holds for these cases and models only. Rerunning until one wins proves nothing.",
    "Cost is the provider's estimate: zero or missing cost does not mean free.",
    rows.some(({ heldOut }) => heldOut) &&
    "A held-out set is spent once used: judge the next change on fresh cases.",
    "Human corrections and rework were not measured.",
  ].filter((note) => note !== false);
}

function recordOf<K extends string, T>(keys: readonly K[], value: (key: K) => T): Record<K, T> {
  return Object.fromEntries(keys.map((key) => [key, value(key)])) as Record<K, T>;
}
