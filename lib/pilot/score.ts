/** Scores a cell by execution, and by its record. No model is asked. */

import type { Values } from "../agents/executor.ts";
import { oneLine, shellLine } from "../platform/text.ts";
import { plainEnvironment } from "./access.ts";
import { hiddenFromCells } from "./confinement.ts";
import type { Verification } from "./format.ts";
import { activitiesOf, keptOutput } from "./keep.ts";
import type { Place } from "./place.ts";
import type { Answer, Cell } from "./protocol.ts";
import type { PilotRecord } from "./record.ts";
import { type Check, type Observation, type Score, scoreOf } from "./rows.ts";
import type { Workbench } from "./workbench.ts";

/** A line of its own, so that quoting the instruction says nothing. */
const VERDICT_LINE = /^[\s*_`#]*VERDICT[*_`]*:[\s*_`]*(verified|failed)[\s*_`.]*$/i;

const RAN_DETAILS = {
  yes: "it ran",
  no: "it never ran",
  unclear: "the events neither show nor rule out that it ran",
} as const;

/** The cell's fixture, as the agent left it, is in `place`. */
export async function score(
  record: PilotRecord,
  cell: Cell,
  place: Place,
  bench: Workbench,
): Promise<Score> {
  const { layout, protocol } = record;
  const { accept, scorer, verify, answer } = cell.case;
  const seen = record.stateOf(cell).observation!;
  const checks: Check[] = [{
    check: "loop",
    passed: seen.failure === null,
    detail: seen.failure ?? "done",
  }];
  if (verify) checks.push(...await verificationChecks(record, cell, verify, answer!, seen));

  if (accept.length > 0) await bench.restore(scorer, layout.fixture(cell.case));
  for (const command of accept) {
    const { passed, detail } = await bench.run(
      command,
      place.housed(plainEnvironment(protocol.env), "scorer"),
      hiddenFromCells(layout, protocol),
    );
    checks.push({ check: command.id ?? shellLine(command.run), passed, detail });
  }
  return scoreOf(checks);
}

async function verificationChecks(
  { layout }: PilotRecord,
  cell: Cell,
  verify: Verification,
  answer: Answer,
  seen: Observation,
): Promise<Check[]> {
  const { changed, workdir } = seen;
  const checks: Check[] = [];
  if (verify.verdict) {
    const said = verdictIn(keptOutput(layout, cell));
    const detail = `it ${
      said ? `said ${said}` : "gave none"
    }, and the right one is ${answer.verdict}`;
    checks.push({ check: "verdict", passed: said === answer.verdict, detail });
  }
  if (verify.unchanged) {
    const isIgnored = (await import("../platform/glob.ts")).matcher(verify.ignore);
    const byproducts = new Set(answer.byproducts);
    const edits = changed!.filter((path) => !byproducts.has(path) && !isIgnored(path));
    const detail = `it changed ${oneLine(edits.join(", ")) || "nothing"}`;
    checks.push({ check: "unchanged", passed: edits.length === 0, detail });
  }
  if (verify.ran) {
    const { ranCommand } = await import("./recognise.ts");
    const activities = activitiesOf(layout, seen);
    const finding = ranCommand(activities, { argv: verify.run, workdir, stdout: answer.stdout });
    const passed = finding === "unclear" ? null : finding === "yes";
    checks.push({
      check: "ran",
      passed,
      detail: `${RAN_DETAILS[finding]} ${shellLine(verify.run)}`,
    });
  }
  return checks;
}

/** From a field `verdict` or `passed`, else from the last line of text that gives one. */
function verdictIn(output: Values): string | undefined {
  const { verdict, passed } = output;
  if (verdict === "verified" || verdict === "failed") return verdict;
  if (typeof passed === "boolean") return passed ? "verified" : "failed";
  const text = Object.values(output).filter((value) => typeof value === "string").join("\n");
  const said = text.split("\n").flatMap((line) => VERDICT_LINE.exec(line)?.[1] ?? []);
  return said.at(-1)?.toLowerCase();
}
