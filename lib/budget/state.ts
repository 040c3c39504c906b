/** All that is known about a budget, as its ledger folds to it. */

import { type Cap, NO_CAP, type Sum, ZERO } from "./amounts.ts";
import type {
  Answer,
  Approval,
  ChildStatus,
  Files,
  Link,
  MeterKind,
  Owed,
  Progressed,
  Reading,
  Reservation,
  Settings,
  Stop,
} from "./events.ts";

export interface OpenHold {
  readonly reservation: Reservation;
  /** What the meter had counted when the hold was made, and how much of that was dispatches. */
  readonly metered: Sum;
  readonly dispatched: number;
  /** The roles that have been started. */
  readonly consumed?: readonly string[];
  /** What the work itself is known to have spent. */
  readonly spent?: Sum;
  /** What finished runs inside it have been charged. */
  readonly drawn?: Sum;
  readonly blocked?: boolean;
  /** Why its share of the meter's growth cannot be told. */
  readonly unmeasurable?: string;
}

export interface Drift {
  readonly count: number;
  readonly projected: number;
  readonly actual: number;
}

/** What this epoch has measured. */
export interface Calibration {
  /** The latest ratios of actual to prior. */
  readonly step: readonly number[];
  readonly dispatch: readonly number[];
  /** The latest per-call charges. */
  readonly calls: readonly number[];
  readonly readers: readonly { role: string; count: number; tokens: number }[];
}

/** The fold replaces fields and changes the maps and sets; everything inside them is immutable. */
export interface BudgetState {
  /** How many events have been applied. At 0 there is no such budget. */
  revision: number;
  settings: Settings;
  files: Files;
  parent?: Link;
  cap: Cap;
  used: Sum;
  unknown: Sum;
  /** How many charges came with their dollars, and how many without. */
  priced: number;
  unpriced: number;
  holds: Map<string, OpenHold>;
  ended: Map<string, "settled" | "released">;
  writtenOff: Map<string, Sum>;
  /** How many reservations `check` and `handoff` have made. */
  serial: number;

  meter?: MeterKind;
  epoch: number;
  marks: Map<string, Reading>;
  /** The part of `used` that came from the meter, and the part of that which was dispatches. */
  metered: Sum;
  dispatched: number;
  credits?: number;
  calibration: Calibration;
  drift: Readonly<Record<"step" | "dispatch", Drift>>;

  /** The steps that were admitted, and the latest of them. */
  reached: Set<string>;
  position?: string;
  /** The step before which the owner has overruled the context rule. */
  contextWaived?: string;
  /** The batch with which this step's unfinished pass of readers began. */
  pass?: string;
  owed: readonly Owed[];
  skipped: readonly string[];
  answers: Map<string, { readonly request: string; readonly answer: Answer }>;
  notes: Map<number, string>;
  handoffs: Map<string, Progressed>;
  /** The handoff that must be reconciled before any more work. */
  awaiting?: string;
  approvals: readonly (Approval & { readonly of: string })[];
  stop?: Stop;
  closed?: { readonly returned?: { readonly status: ChildStatus; readonly to: string } };
}

export const UNCALIBRATED: Calibration = { step: [], dispatch: [], calls: [], readers: [] };
const NO_DRIFT: Drift = { count: 0, projected: 0, actual: 0 };

export function emptyState(id: string): BudgetState {
  return {
    revision: 0,
    settings: { id },
    files: {},
    cap: NO_CAP,
    used: ZERO,
    unknown: ZERO,
    priced: 0,
    unpriced: 0,
    holds: new Map(),
    ended: new Map(),
    writtenOff: new Map(),
    serial: 0,
    epoch: 0,
    marks: new Map(),
    metered: ZERO,
    dispatched: 0,
    calibration: UNCALIBRATED,
    drift: { step: NO_DRIFT, dispatch: NO_DRIFT },
    reached: new Set(),
    owed: [],
    skipped: [],
    answers: new Map(),
    notes: new Map(),
    handoffs: new Map(),
    approvals: [],
  };
}

/** A state to which events can be applied without changing the original. */
export function copyState(state: BudgetState): BudgetState {
  return mapCollections(state, (collection, make) => make(collection));
}

export function toSnapshot(state: BudgetState): string {
  return JSON.stringify(mapCollections(state, (collection) => [...collection]));
}

export function fromSnapshot(snapshot: string): BudgetState {
  return copyState(JSON.parse(snapshot));
}

type Items = Iterable<[unknown, unknown]>;

function mapCollections(
  state: BudgetState,
  convert: (collection: Items, make: (items: Items) => unknown) => unknown,
): BudgetState {
  const copy: Record<string, unknown> = { ...state };
  for (const [name, empty] of Object.entries(emptyState(""))) {
    const items = copy[name] as Items;
    if (empty instanceof Map) copy[name] = convert(items, (all) => new Map(all));
    if (empty instanceof Set) copy[name] = convert(items, (all) => new Set(all));
  }
  return copy as unknown as BudgetState;
}
