/** Tells a run's entries as a story, line by line. `run` prints it as it happens, and `show` after. */

import type { Check, Entry, RecordedUsage, SlotEntry } from "../lib/ledger/entries.ts";
import { totalTokens } from "../lib/ledger/usage.ts";
import type { Output } from "../lib/platform/terminal.ts";
import { formatCount, formatUsd, oneLine, plural, someOf } from "../lib/platform/text.ts";
import { formatDuration } from "../lib/platform/time.ts";

const MARKS = {
  continue: ["green", "✓"],
  retry: ["yellow", "↻"],
  iterate: ["yellow", "↻"],
  wait: ["yellow", "…"],
  escalate: ["red", "!"],
  stop: ["red", "■"],
} as const;

export class Story {
  readonly #output: Output;
  #startedAt = NaN;
  /** Steps that only compute values get one line, not four. */
  readonly #quiet = new Set<string>();

  /** `output` is asked only whether to colour. */
  constructor(output: Output, startedAt?: string) {
    this.#output = output;
    this.#startedAt = Date.parse(startedAt ?? "");
  }

  /** The lines for one entry, each with its `\n`. */
  tell(entry: Entry): string {
    const at = Date.parse(entry.at);
    this.#startedAt ||= at;
    const lines = this.#linesOf(entry);
    if (lines.length === 0) return "";
    const clock = this.#output.paint("dim", `+${formatDuration(at - this.#startedAt)}`.padStart(7));
    return lines.map((line, index) => `${index === 0 ? clock : " ".repeat(7)}  ${line}\n`).join("");
  }

  #linesOf(entry: Entry): string[] {
    const paint = this.#output.paint.bind(this.#output);
    // The lanes of a group take turns to speak.
    const about = (lines: string[]): string[] =>
      lines.map((line) =>
        `  ${"lane" in entry && entry.lane !== undefined ? `${nameOf(entry)}: ` : ""}${line}`
      );
    const notes = (list: readonly string[] = []): string[] =>
      list.map((note) => `note: ${oneLine(note, 400)}`);
    switch (entry.type) {
      case "setup":
        return [
          `· ${entry.lane === undefined ? "The run" : nameOf(entry)} works on the branch ${
            oneLine(entry.worktree.branch)
          }, in ${oneLine(entry.dir, 1000)}`,
        ];
      case "merged":
        return [
          `· Merged ${
            /^\d+$/.test(entry.from) ? `item ${Number(entry.from) + 1}` : oneLine(entry.from)
          } of ${nameOf(entry)}.`,
        ];
      case "step_started": {
        const computes = entry.executorId === "set";
        if (computes) this.#quiet.add(entry.key);
        // One that has a snapshot runs checks, which need a heading.
        if (computes && !entry.snapshot) return [];
        const facts = [
          entry.executorId !== "run" && !computes && oneLine(entry.executorId),
          entry.items && plural(entry.items.length, "item"),
          entry.iteration > 1 && `iteration ${entry.iteration}`,
          entry.attempt > 1 && `attempt ${entry.attempt}`,
          entry.skills &&
          `skills: ${oneLine(entry.skills.resolved.map(({ name }) => name).join(" "))}`,
        ].filter(Boolean).join(", ");
        return [`${paint("cyan", "▶")} ${paint("bold", nameOf(entry))}${facts && ` (${facts})`}`];
      }
      case "step_result": {
        if (this.#quiet.delete(entry.key)) return [];
        const error = entry.status === "completed"
          ? ""
          : `: ${oneLine(String(entry.output.error ?? ""))}`;
        return about([
          `${entry.status}${describeUsage(entry.usage)}${error}`,
          ...notes(entry.notes),
        ]);
      }
      case "step_interrupted": {
        const cause = entry.cause === "crash" ? "when its driver died" : "by a signal";
        return [
          `${paint("yellow", "✂")} ${nameOf(entry)} was cut off ${cause}${
            describeUsage(entry.usage)
          }.`,
        ];
      }
      case "contract":
        return about(entry.result.checks.map((check) => this.#check(check)));
      case "effects": {
        const { changed, unexpected } = entry.observation;
        return about([
          ...changed.length > 0 ? [`changed ${listPaths(changed)}`] : [],
          ...unexpected.length > 0
            ? [`${paint("red", "✗")} outside its scope: ${listPaths(unexpected)}`]
            : [],
          ...notes(entry.notes),
        ]);
      }
      case "decision": {
        const { kind, classification, summary } = entry.decision;
        const [color, mark] = MARKS[classification === "success" ? "continue" : kind];
        return [
          `${paint(color, mark)} ${oneLine(summary, 600)}`,
          ...about(notes(entry.decision.notes)),
        ];
      }
      case "set_aside":
        return [
          `${paint("yellow", "↷")} ${nameOf(entry)} was set aside${
            entry.evidence[0] ? ` as ${oneLine(entry.evidence[0].path)}` : ""
          }.`,
          ...entry.left.length > 0
            ? [`  note: not put back, as never stored: ${listPaths(entry.left)}`]
            : [],
        ];
      default: {
        const text = describeIntervention(entry);
        return text ? [`${entry.type === "external" ? "·" : "☞"} ${text}`] : [];
      }
    }
  }

  #check({ label, passed, advisory, detail = "" }: Check): string {
    if (advisory && !passed) {
      return `${this.#output.paint("yellow", "–")} ${oneLine(label)} fails (advisory)`;
    }
    return passed
      ? `${this.#output.paint("green", "✓")} ${oneLine(label)}`
      : `${this.#output.paint("red", "✗")} ${oneLine(label)}: ${
        oneLine(detail.split("\n")[0]!).replace(/:$/, "")
      }`;
  }
}

/** What a person did, if that is what the entry records. */
export function describeIntervention(entry: Entry): string | undefined {
  switch (entry.type) {
    case "external":
      if (entry.changed.length === 0) return;
      return `While the run was paused, others changed ${listPaths(entry.changed)}`;
    case "answer": {
      const ignored = entry.ignore?.length && `ignore ${entry.ignore.join(" ")}`;
      const said = [entry.hint, entry.note, ignored].filter(Boolean);
      return oneLine([`${entry.by} said ${entry.verb}`, ...said].join(": "));
    }
    case "resumed": {
      const { tokens, usd } = entry.settings.cap ?? {};
      const cap = [
        tokens !== undefined && plural(tokens, "token"),
        usd !== undefined && formatUsd(usd),
      ];
      const changes = Object.keys(entry.settings).map((name) =>
        name === "cap" ? `cap (${cap.filter(Boolean).join(", ") || "none"})` : name
      ).join(", ");
      const end = entry.by ? `; ${entry.by} said: ${entry.note}` : ".";
      return oneLine(`Resumed${changes && `, with new ${changes}`}${end}`);
    }
    case "restored":
      return `${oneLine(entry.by)} restored the work tree.`;
  }
}

export function nameOf({ stepId, item }: Pick<SlotEntry, "stepId" | "item">): string {
  return oneLine(stepId) + (item === undefined ? "" : ` (item ${item + 1})`);
}

export function listPaths(paths: readonly string[]): string {
  return someOf(paths, 5, oneLine);
}

function describeUsage(usage: RecordedUsage | undefined): string {
  const time = typeof usage?.durationMs === "number"
    ? ` after ${formatDuration(usage.durationMs)}`
    : "";
  const tokens = totalTokens(usage ?? {});
  if (!usage || (tokens === 0 && usage.costUsd === 0)) return time;
  if (tokens === null) return `${time}, usage unknown`;
  const cost = typeof usage.costUsd === "number" ? formatUsd(usage.costUsd) : "cost unknown";
  return `${time}, ${usage.lowerBound ? "at least " : ""}${formatCount(tokens)} tokens, ${cost}`;
}
