/** The quick way to a summary, for listing many runs. `show` and `resume` check every line. */

import { parseObject } from "../platform/lines.ts";
import type { Entry } from "./entries.ts";
import { type RunStanding, type RunSummary, Tally } from "./summary.ts";

/** Lines that a summary can do without, unless one is the last or starts the last step. */
const PASSING_LINE =
  /^\{"type":"(?:step_started|contract|effects|decision","key":"\w+","stepId":"[^"]*",[\w":,]*"decision":\{"kind":"(?:continue|retry|iterate))"/;

/** What can be asked of a journal. A standing does without the steps' results. */
export interface Digests {
  readonly standing: RunStanding;
  readonly summary: RunSummary;
}

/** Sums a journal up from its lines, and parses only those that can matter. */
export class Skimmer<Kind extends keyof Digests> {
  readonly #kind: Kind;
  readonly #tally = new Tally();
  #heldStart?: string;
  #heldLast?: string;
  #damagedLine?: number;

  constructor(kind: Kind) {
    this.#kind = kind;
  }

  readonly visit = (text: string, line: number): void => {
    const isPassing = PASSING_LINE.test(text) ||
      (this.#kind === "standing" && text.startsWith('{"type":"step_result"'));
    if (isPassing && text.endsWith('Z"}')) {
      if (text.startsWith('{"type":"step_started"')) {
        // The start that ends a wait must not be passed over for a group's, which does not.
        if (this.#tally.reason) this.#addHeldStart();
        this.#heldStart = text;
      }
      this.#heldLast = text;
      return;
    }
    const entry = parseObject(text) as Entry | undefined;
    if (!entry) return void (this.#damagedLine ??= line);
    // Nothing but a step's result can do without the start that came before it.
    if (entry.type !== "step_result") this.#addHeldStart();
    this.#heldLast = undefined;
    if (typeof entry.at === "string") this.#tally.add(entry);
  };

  finish(runId: string): Digests[Kind] | undefined {
    this.#addHeldStart();
    const last = this.#heldLast && parseObject(this.#heldLast);
    if (last) this.#tally.add(last as Entry);
    const digest = this.#tally[this.#kind](runId) as Digests[Kind] | undefined;
    return digest && this.#damagedLine ? { ...digest, damagedLine: this.#damagedLine } : digest;
  }

  #addHeldStart(): void {
    const start = this.#heldStart && parseObject(this.#heldStart);
    this.#heldStart = undefined;
    if (start) this.#tally.add(start as Entry);
  }
}
