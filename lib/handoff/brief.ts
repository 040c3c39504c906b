/** The brief: all that a child needs to take over a range of steps. */

import type { Handoff } from "../budget/events.ts";
import type { BudgetLedger } from "../budget/ledger.ts";
import { stepsIn } from "../budget/projection.ts";
import type { Draft } from "../budget/standalone/draft.ts";
import { COUNTER } from "../budget/standalone/meter.ts";
import type { BudgetState } from "../budget/state.ts";
import { makeFolder, writeDurably } from "../platform/fs.ts";
import { sha256 } from "../platform/hash.ts";
import { dirname, join } from "../platform/path.ts";
import { shellLine } from "../platform/text.ts";
import { homeVariable, placesOf } from "./lineage.ts";

/** What a child must do about each answer. It may know nothing else of vernier. */
const PROTOCOL = [
  "- For a batch, NEXT is `dispatch:ROLE,ROLE`, with one role for each subagent. When they have " +
  "ended, run `settle --run CHILD --reservation ID` with the `RESERVATION_ID`; if none ran, `release`.",
  "- `ADMIT: k of n`: start only the first k, settle them, then check for the remaining roles.",
  "- `verdict=delegate`: do not do the step. Run the `DELEGATE:` command, `launch --in` the brief " +
  "that it prints, wait for the `RETURN_FILE`, and `reconcile --run CHILD --return` that file.",
  "- `CONTEXT_HIGH:` go on.",
  "- `verdict=stop`: end with its `STOP:`, `RECOVER:` and `VERNIER_RESULT:` lines. Your parent has been told.",
].join("\n");

export function depthOfChild({ settings }: BudgetState): number {
  return (settings.child?.depth ?? 0) + 1;
}

export interface Brief {
  readonly handoff: Handoff;
  readonly text: string;
}

export function pathsOf(
  ledger: BudgetLedger,
  reservation: string,
): Pick<Handoff, "brief" | "returnFile"> {
  const stem = join(placesOf(ledger).root, "handoffs", reservation);
  return { brief: `${stem}.md`, returnFile: `${stem}.return.txt` };
}

export function draftBrief(
  state: BudgetState,
  ledger: BudgetLedger,
  terms: Omit<Handoff, "sha256">,
): Brief {
  const text = render(state, ledger, terms);
  return { handoff: { ...terms, sha256: sha256(text) }, text };
}

export function writeBrief({ handoff: { brief }, text }: Brief): void {
  makeFolder(dirname(brief));
  writeDurably(brief, text);
}

export function sayBrief(draft: Draft, { brief, returnFile, sha256, subCap }: Handoff): void {
  draft.say("HANDOFF", brief, {
    sha256,
    sub_cap: subCap.tokens ?? "none",
    usd_sub_cap: subCap.usd ?? undefined,
  });
  draft.say("RETURN_FILE", returnFile);
  Object.assign(draft.details, { handoff: brief, returnFile, sha256, subCap: subCap.tokens });
}

function render(
  state: BudgetState,
  ledger: BudgetLedger,
  handoff: Omit<Handoff, "sha256">,
): string {
  const { decisions, trail, trailRun } = handoff.carried ?? {};
  const { from, to, subCap, brief, returnFile, pins, base, workdir, reservation } = handoff;
  const facts = {
    parent: ledger.id,
    ledger: ledger.location,
    reservation,
    from,
    to,
    subCap,
    meter: state.meter,
    epoch: state.epoch,
    reading: state.marks.get(COUNTER)?.tokens,
    depth: depthOfChild(state),
    workdir,
    record: state.files.record,
    returnFile,
    trail: handoff.trail,
    trailRun,
    base,
    pins,
  };
  const { VERNIER_HOME: root } = homeVariable(ledger.store);
  const home = root ? `VERNIER_HOME=${shellLine([root])} ` : "";
  const command = (...words: string[]): string =>
    fenced("sh", home + shellLine(["vernier", "budget", ...words]));
  const reading = stepsIn(state, handoff).flatMap(({ read = [] }) => read);
  return [
    `# Handoff: steps ${from} to ${to}`,
    fenced("json", JSON.stringify(facts, null, 2)),
    "## First",
    `Run this in ${workdir} before you change anything. If it exits with any code but 0, stop.`,
    command("verify-handoff", "--in", brief),
    "It prints the id of your own budget, CHILD below. Before each further step, and each batch " +
    "of subagents, ask; and start nothing unless it exits 0.",
    command("check", "--run", "CHILD", "--step", "DONE", "--next", "NEXT"),
    PROTOCOL,
    ...reading.length > 0
      ? ["## Read", [...new Set(reading)].map((it) => `READ: ${it}`).join("\n")]
      : [],
    ...decisions ? ["## Decisions so far", decisions] : [],
    ...trail === undefined ? [] : ["## Trail", fenced("", trail)],
    "## Last",
    `Your last step is ${to}. ${
      state.files.record ? "Put what you found in the record, then" : "Then"
    } end with:`,
    command("return", "--run", "CHILD", "--to", to, "--changed", "WHAT_YOU_CHANGED"),
  ].join("\n\n") + "\n";
}

function fenced(language: string, text: string): string {
  const longest = text.matchAll(/`+/g).reduce((most, [run]) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}
