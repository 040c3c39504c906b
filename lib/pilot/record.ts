/** A pilot's folder: its protocol, the log of its cells, and the results that follow from them. */

import { FileLog } from "../ledger/shared_log.ts";
import { unknownName, usageError, VernierError } from "../platform/errors.ts";
import { exists, ifPresent, writeDurably } from "../platform/fs.ts";
import { sha256 } from "../platform/hash.ts";
import { basename, resolve } from "../platform/path.ts";
import { someOf } from "../platform/text.ts";
import {
  type Cell,
  FORMAT_VERSION,
  Layout,
  type Pair,
  pairsOf,
  type Protocol,
} from "./protocol.ts";
import {
  type CellState,
  type Observation,
  type Review,
  type Row,
  rowOf,
  type Score,
  type Spent,
} from "./rows.ts";
import { sum } from "./statistics.ts";
import { summarise, type Summary } from "./summary.ts";

type CellEvent =
  | { readonly type: "started"; readonly place: string }
  | { readonly type: "abandoned"; readonly spent: Spent }
  | { readonly type: "ran"; readonly observation: Observation }
  | { readonly type: "scored"; readonly score: Score }
  | { readonly type: "reviewed"; readonly review: Review }
  | { readonly type: "skipped"; readonly reason: string };

type LogEntry =
  | { readonly type: "frozen"; readonly formatVersion: number; readonly protocolHash: string }
  | CellEvent & { readonly cell: string };

export interface Results {
  readonly protocol: Protocol;
  /** All the cost that is known, that of interrupted starts included; `null` if none is. */
  readonly reportedCost: number | null;
  readonly results: readonly Row[];
  readonly summary: Summary;
}

export class PilotRecord {
  readonly layout: Layout;
  readonly #log: FileLog;
  readonly #states = new Map<string, CellState>();
  #protocolHash?: string;
  #protocol!: Protocol;
  #pairs: readonly Pair[] = [];

  private constructor(layout: Layout) {
    this.layout = layout;
    this.#log = new FileLog(layout.log, (entry) => this.#apply(entry as LogEntry));
  }

  static async create(layout: Layout, protocol: Protocol): Promise<PilotRecord> {
    const text = `${JSON.stringify(protocol, null, 2)}\n`;
    writeDurably(layout.protocol, text);
    const first: LogEntry = {
      type: "frozen",
      formatVersion: FORMAT_VERSION,
      protocolHash: sha256(text),
    };
    await new FileLog(layout.log, () => {}).transact(() => [first]);
    return await PilotRecord.open(layout.dir);
  }

  /** It writes nothing. */
  static async open(dir: string): Promise<PilotRecord> {
    const record = new PilotRecord(new Layout(resolve(dir)));
    const { protocol: file, log } = record.layout;
    if (!exists(log)) throw usageError(`${dir} holds no pilot. Name the --output of a pilot run.`);
    await record.#log.refresh();
    const text = ifPresent(() => Deno.readTextFileSync(file)) ?? "";
    if (sha256(text) !== record.#protocolHash) throw changedSinceFrozen([file]);
    record.#protocol = JSON.parse(text);
    record.#pairs = pairsOf(record.#protocol);
    return record;
  }

  get protocol(): Protocol {
    return this.#protocol;
  }

  get pairs(): readonly Pair[] {
    return this.#pairs;
  }

  /** `name` is a cell's id, or the path of its folder. */
  cellNamed(name: string): Cell {
    const cells = this.#pairs.flat();
    const cell = cells.find(({ id }) => id === basename(name.replace(/\/$/, "")));
    if (cell) return cell;
    throw usageError(unknownName("cell", name, cells.map(({ id }) => id)));
  }

  stateOf({ id }: Pick<Cell, "id">): CellState {
    if (!this.#states.has(id)) this.#states.set(id, { abandoned: [], scores: [] });
    return this.#states.get(id)!;
  }

  /** Stores an event for each of the cells, durably. */
  add(cells: readonly Cell[], event: CellEvent): Promise<void> {
    const at = new Date().toISOString();
    return this.#log.transact(() => cells.map(({ id }) => ({ cell: id, ...event, at })));
  }

  /** What these cells are known to have cost, in every start. */
  knownCost(cells: readonly Cell[]): number {
    return sum(cells.flatMap((cell) => this.#spentBy(cell)).map(({ knownCost }) => knownCost));
  }

  results(): Results {
    const cells = this.#pairs.flat();
    const results = cells.map((cell) => rowOf(cell, this.stateOf(cell)));
    const known = Number(this.knownCost(cells).toFixed(9));
    const isKnown = known > 0 || results.some(({ cost }) => cost !== null);
    const reportedCost = isKnown ? known : null;
    return { protocol: this.#protocol, reportedCost, results, summary: summarise(results) };
  }

  writeResults(): Results {
    const results = this.results();
    writeDurably(this.layout.results, `${JSON.stringify(results, null, 2)}\n`);
    return results;
  }

  #spentBy(cell: Cell): Spent[] {
    const { abandoned, observation } = this.stateOf(cell);
    return observation ? [...abandoned, observation] : abandoned;
  }

  #apply(entry: LogEntry): void {
    if (entry.type === "frozen") {
      if (entry.formatVersion > FORMAT_VERSION) {
        throw new Error("a newer vernier wrote this pilot.");
      }
      return void (this.#protocolHash = entry.protocolHash);
    }
    const state = this.stateOf({ id: entry.cell });
    state.skipped = entry.type === "skipped" ? entry.reason : undefined;
    if (entry.type === "started") state.place = entry.place;
    if (entry.type === "abandoned") state.abandoned.push(entry.spent);
    if (entry.type === "ran") state.observation = entry.observation;
    if (entry.type === "scored") state.scores.push(entry.score);
    if (entry.type === "reviewed") state.review = entry.review;
    if (entry.type === "abandoned" || entry.type === "ran") state.place = undefined;
  }
}

export function changedSinceFrozen(files: readonly string[]): VernierError {
  return usageError(
    `${someOf(files)} changed after the pilot was frozen, so its cells would ` +
      "not be comparable. Put that back, or start a new pilot.",
  );
}
