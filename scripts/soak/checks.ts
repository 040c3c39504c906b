/** Holds what was seen from outside against the journal. Nothing here has an effect. */

import { Story } from "../../commands/_story.ts";
import type { Entry } from "../../lib/ledger/entries.ts";
import { sha256 } from "../../lib/platform/hash.ts";
import type { Output } from "../../lib/platform/terminal.ts";
import { CAP, TOKENS } from "./loops.ts";

export type FailureKind =
  | "entry lost"
  | "step repeated"
  | "violation missed"
  | "process left"
  | "cap passed"
  | "wrong end";

export interface Failure {
  readonly kind: FailureKind;
  readonly detail: string;
}

/** The first line that a driver prints for an entry, less its time. */
const TOLD = /^ *\+\S+ {2}(.*)$/gm;
const PLAIN = { paint: (_color, text) => text } as Output;

export function entriesOf(journal: string): Entry[] {
  return journal.split("\n").slice(0, -1).map((line) => JSON.parse(line));
}

/** A driver tells of an entry only once it is stored, so the journal must hold all that was told. */
export function* checkReports(entries: readonly Entry[], stderr: string): Generator<Failure> {
  const toldIn = (text: string): string[] => Array.from(text.matchAll(TOLD), ([, line]) => line!);
  const stored = entries.flatMap((entry) => toldIn(new Story(PLAIN).tell(entry)));
  for (const line of toldIn(stderr)) {
    const index = stored.indexOf(line);
    const detail = `a driver told "${line.trim()}", which is not stored`;
    if (index >= 0) stored.splice(index, 1);
    else yield { kind: "entry lost", detail };
  }
}

/** Each execution needs a start of its own on record, and no start may follow a result. */
export function* checkExecutions(
  entries: readonly Entry[],
  executions: readonly string[],
): Generator<Failure> {
  const starts = Map.groupBy(entries.filter((it) => it.type === "step_started"), ({ key }) => key);
  for (const [key, { length }] of Map.groupBy(executions, (key) => key)) {
    const recorded = starts.get(sha256(key))?.length ?? 0;
    if (length <= recorded) continue;
    const detail = `${key} ran ${length} times, and the journal starts it ${recorded} times`;
    yield { kind: recorded === 0 ? "entry lost" : "step repeated", detail };
  }
  const completed = new Set<string | undefined>();
  const executed = new Set(executions.map((key) => sha256(key)));
  for (const entry of entries) {
    if (entry.type === "step_started" && completed.has(entry.key)) {
      yield { kind: "step repeated", detail: `${entry.stepId} was started after it had completed` };
    }
    if (entry.type !== "step_result" || entry.status !== "completed") continue;
    completed.add(entry.key);
    if (entry.execution && !executed.has(entry.key!)) {
      yield { kind: "wrong end", detail: `${entry.stepId} has a result, and never ran` };
    }
  }
}

/** Whatever the budget's ledger says, each execution that ran was admitted and spent. */
export function* checkCap(executions: number): Generator<Failure> {
  if (executions * TOKENS <= CAP) return;
  yield { kind: "cap passed", detail: `${executions} executions of ${TOKENS} ran under ${CAP}` };
}
