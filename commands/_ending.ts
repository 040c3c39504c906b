/** How a run's story ends: where it stands, why, where the evidence is, and what to type next. */

import type { Values } from "../lib/agents/executor.ts";
import { blocks, type Decision, type Entry } from "../lib/ledger/entries.ts";
import { type RunSummary, verbsFor } from "../lib/ledger/summary.ts";
import { totalTokens } from "../lib/ledger/usage.ts";
import { resolve } from "../lib/platform/path.ts";
import type { Output } from "../lib/platform/terminal.ts";
import { indent, oneLine, printable, shellLine } from "../lib/platform/text.ts";
import type { Worktree } from "../lib/worktree/worktree.ts";
import { costOf, tokensOf } from "./_spend.ts";
import { suggest } from "./_suggest.ts";

const MOST_DETAIL_LINES = 15;
const MOST_LANES_DETAILED = 3;

export type Standing = Pick<RunSummary, "runId" | "status" | "reason" | "totals"> & {
  readonly decision?: Decision | null;
  /** A driver is at work on it now. */
  readonly live?: boolean;
  readonly worktree?: Worktree;
  /** Workers drive it. */
  readonly queued?: boolean;
};

/** Remembers the last attempt of each lane that has not been accepted. */
export class Ending {
  /** That of a run that is done. */
  output?: Values;
  readonly #open = new Map<string | undefined, Entry[]>();
  #drivable = true;
  #worktree?: Worktree;
  /** The branches whose work has not been merged, each with its lane. */
  readonly #unmerged = new Map<string, string>();

  add(entry: Entry): void {
    if (entry.type === "meta") this.#drivable = entry.formatVersion !== undefined;
    if (entry.type === "setup" && entry.lane === undefined) this.#worktree = entry.worktree;
    else if (entry.type === "setup") this.#unmerged.set(entry.worktree.branch, entry.lane!);
    else if (entry.type === "merged") {
      this.#unmerged.delete(
        [...this.#unmerged].findLast(([, lane]) => lane === entry.from)?.[0] ?? "",
      );
    }
    if (!("stepId" in entry)) return;
    if (entry.type === "decision" && entry.lane === undefined) this.output = entry.output;
    if (entry.type === "step_started") this.#open.set(entry.lane, []);
    this.#open.get(entry.lane)?.push(entry);
    if (entry.type === "decision" && entry.decision.classification === "success") {
      if (entry.lane === undefined) this.#open.clear();
      else this.#open.delete(entry.lane);
    }
  }

  /** `dir` is the run's folder. */
  text(standing: Standing, dir: string, output: Output): string {
    const { runId, status, reason, totals, decision } = standing;
    const color = status === "done" ? "green" : status === "running" ? "yellow" : "red";
    const why = reason && decision?.reason === reason ? `: ${oneLine(decision.summary, 600)}` : "";
    const lines = [
      `${runId} ${output.paint(color, describeStanding(standing))}${
        reason ? ` (${reason})` : ""
      }${why}`,
    ];
    if (status === "needs_human") lines.push(...this.#findings(dir));
    if (totalTokens(totals) || totals.unknownTokens) {
      lines.push(`Spent: tokens ${tokensOf(totals)}, cost ${costOf(totals)}`);
    }
    const { worktree = this.#worktree } = standing;
    if (worktree) {
      lines.push(oneLine(`The work is on the branch ${worktree.branch}, in ${worktree.top}`, 1000));
    }
    if (status !== "running" && this.#unmerged.size > 0) {
      lines.push(oneLine(`Not merged, and kept: ${[...this.#unmerged.keys()].join(", ")}`, 1000));
    }
    const next = this.next(standing);
    if (next.length > 0) lines.push("Next:", ...next.map((line) => indent(line, 2)));
    return lines.join("\n");
  }

  next(standing: Standing): string[] {
    const { worktree = this.#worktree } = standing;
    return this.#drivable ? nextCommands({ ...standing, worktree }) : [];
  }

  #findings(dir: string): string[] {
    const lanes = [...this.#open.values()].filter((entries) =>
      entries.some(({ type }) => type === "step_result")
    );
    const entries = lanes.slice(0, MOST_LANES_DETAILED).flat();
    const rest = lanes.length - MOST_LANES_DETAILED;
    const failures = entries.flatMap((entry) => {
      if (entry.type === "step_result" && String(entry.output.error).includes("\n")) {
        return lastLines(String(entry.output.error));
      }
      if (entry.type !== "contract") return [];
      return entry.result.checks.filter(blocks)
        .map(({ label, detail }) => lastLines(`The check "${label}" failed: ${detail}`));
    });
    const files = entries.flatMap((entry) => "evidence" in entry && entry.evidence || [])
      .map(({ path }) => indent(oneLine(resolve(dir, path), 1000), 2));
    return [
      ...failures,
      ...files.length > 0 ? ["Evidence:", ...files] : [],
      ...rest > 0 ? [`The journal has ${rest} more like these.`] : [],
    ];
  }
}

function lastLines(text: string): string {
  const [first, ...rest] = printable(text).split("\n");
  return [first, ...rest.slice(-MOST_DETAIL_LINES).map((line) => `  | ${line}`)].join("\n");
}

export function describeStanding(
  { status, live, queued }: Pick<Standing, "status" | "live" | "queued">,
): string {
  if (status === "running") {
    return live
      ? "is running"
      : queued
      ? "is queued"
      : "is not finished, and nothing is driving it";
  }
  return { done: "is done", needs_human: "needs a person", stopped: "is stopped" }[status];
}

export function nextCommands(
  { runId, status, reason, decision, live, queued, worktree }: Standing,
): string[] {
  const vernier = (...args: string[]): string => suggest(args[0]!, runId, ...args.slice(1));
  const thenResume = (command: string): string => `${command} && ${vernier("resume")}`;
  if (status === "done" && worktree) {
    const merge = shellLine(["git", "merge", worktree.branch]);
    return [
      // The branch begins with a commit of the uncommitted work, which git will not merge over.
      worktree.dirty
        ? `${
          vernier("diff", "--unmasked")
        } | git apply   # or, once your own changes are committed: ${merge}`
        : merge,
      shellLine(["git", "worktree", "remove", "--force", worktree.top]),
    ];
  }
  if (status === "running") return live || queued ? [] : [vernier("resume")];
  if (status === "needs_human") {
    const verbs = verbsFor(reason);
    return [
      ...verbs.length > 1 ? [vernier("diff")] : [],
      ...verbs.toReversed().map((verb) => thenResume(vernier(verb))),
      ...reason === "scope"
        ? [thenResume(vernier("approve", "--ignore", "GLOB")), vernier("restore")]
        : [],
    ];
  }
  if (reason === "deadline") return [vernier("resume", "--deadline", "1h")];
  if (reason !== "budget") return [];

  const { tokens, usd } = decision?.enough ?? {};
  const raise = [
    ...tokens !== undefined || usd === undefined ? ["--token-cap", String(tokens ?? "N")] : [],
    ...usd === undefined ? [] : ["--usd-cap", String(Math.ceil(usd * 100) / 100)],
    ...["--approved-by", "WHO", "--words", "TEXT"],
  ];
  const owner = decision?.budget;
  if (!owner) return [vernier("resume", ...raise)];
  const command = owner.standalone ? ["budget", "resume", "--run", owner.id] : ["resume", owner.id];
  return [thenResume(suggest(...command, ...raise))];
}
