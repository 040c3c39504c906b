/** Folds a budget's events into its state. It throws on an event that makes no sense. */

import { beyond, type Cost, plus, ZERO } from "./amounts.ts";
import { type Approval, type BudgetEvent, FORMAT_VERSION, type Reading } from "./events.ts";
import { type BudgetState, fromSnapshot, type OpenHold, UNCALIBRATED } from "./state.ts";

const RATIOS_KEPT = 3;
const CALLS_KEPT = 5;

type EventOf<Type> = Extract<BudgetEvent, { type: Type }>;

export function apply(state: BudgetState, event: BudgetEvent): void {
  if (event.type === "started" || event.type === "restored") {
    if (event.version !== FORMAT_VERSION) {
      throw new Error(`this budget has format ${event.version}; use the vernier that wrote it.`);
    }
  } else if (state.revision === 0) {
    throw new Error("the budget's first entry is missing.");
  }
  change(state, event);
  state.revision++;
}

function change(state: BudgetState, event: BudgetEvent): unknown {
  switch (event.type) {
    case "started":
      if (state.revision > 0) throw new Error("the budget has started already.");
      state.settings = event.settings;
      return state.cap = checked(event.cap);
    case "restored": {
      const absent = { stop: undefined, awaiting: undefined, closed: undefined, pass: undefined };
      return Object.assign(state, absent, fromSnapshot(event.snapshot));
    }
    case "located":
      return state.files = event.files;
    case "linked":
      return state.parent = event.parent;
    case "capChanged":
      approve(state, event.approval, `cap ${JSON.stringify(event.to)}`);
      return state.cap = checked(event.to);
    case "epoch":
      state.meter = event.meter;
      state.epoch++;
      state.marks.clear();
      for (const id of state.holds.keys()) amend(state, id, { unmeasurable: "meter_changed" });
      return state.calibration = UNCALIBRATED;
    case "reading":
      return read(state, event, event.baseline);
    case "call": {
      const calls = [...state.calibration.calls, event.tokens].slice(-CALLS_KEPT);
      return state.calibration = { ...state.calibration, calls };
    }
    case "reserved":
      checked(event.amount);
      if (state.holds.has(event.id)) throw new Error(`${event.id} is reserved twice.`);
      if (event.kind !== "work") state.serial++;
      if (event.within) amendAround(state, event.within, () => ({ blocked: false }));
      state.ended.delete(event.id);
      return state.holds.set(event.id, {
        reservation: event,
        metered: state.metered,
        dispatched: state.dispatched,
      });
    case "consumed": {
      const consumed = [...holdOf(state, event.id).consumed ?? [], event.role];
      state.pass ??= event.id;
      return amend(state, event.id, { consumed });
    }
    case "finished":
      return state.pass = undefined;
    case "overran":
      return amend(state, event.id, { spent: checked(event.spent) });
    case "blocked":
      return amend(state, event.id, { blocked: true });
    case "settled":
      return settle(state, event);
    case "released":
      takeBackWriteOff(state, event.id);
      state.holds.delete(event.id);
      return state.ended.set(event.id, "released");
    case "measured":
      return measure(state, holdOf(state, event.id), event);
    case "unmeasured":
      if (holdOf(state, event.id).reservation.kind !== "dispatch") return;
      for (const [id, { reservation }] of state.holds) {
        if (reservation.kind === "step") amend(state, id, { unmeasurable: "dispatch_unmeasured" });
      }
      return;
    case "reached":
      for (const step of event.steps) state.reached.add(state.position = step);
      return state.pass = undefined;
    case "owed":
      return state.owed = event.owed;
    case "skipped":
      return state.skipped = [...state.skipped, event.step];
    case "answered":
      return state.answers.set(event.key, { request: event.request, answer: event.answer });
    case "noted":
      return state.notes.set(state.notes.size, event.text);
    case "handedOff":
      state.awaiting = event.handoff.sha256;
      return state.handoffs.set(event.handoff.sha256, event.handoff);
    case "relocated":
      if (state.awaiting === event.sha256) state.awaiting = event.handoff.sha256;
      state.handoffs.delete(event.sha256);
      return state.handoffs.set(event.handoff.sha256, event.handoff);
    case "progressed": {
      const handoff = state.handoffs.get(event.sha256);
      if (!handoff) throw new Error(`there is no handoff ${event.sha256}.`);
      if (event.progress.reconciled && state.awaiting === event.sha256) state.awaiting = undefined;
      return state.handoffs.set(event.sha256, {
        ...handoff,
        ...event.progress,
        carried: undefined,
      });
    }
    case "stopped":
      return state.stop = event.stop;
    case "resumed":
      approve(state, event.approval, `resume from ${state.stop?.reason ?? "an open handoff"}`);
      if (state.stop?.reason === "context_threshold") state.contextWaived = state.stop.next;
      return state.stop = state.awaiting = undefined;
    case "closed":
      approve(state, event.approval, "close with omissions");
      return state.closed = { returned: event.returned };
    default:
      throw new Error(`unknown event ${JSON.stringify((event as BudgetEvent).type)}.`);
  }
}

/** The open hold with this id and those around it, innermost first. */
export function enclosing(state: BudgetState, id: string | undefined): OpenHold[] {
  const hold = id === undefined ? undefined : state.holds.get(id);
  return hold ? [hold, ...enclosing(state, hold.reservation.within)] : [];
}

function isAmount(value: unknown): boolean {
  return value === null || (typeof value === "number" && value >= 0);
}

function checked<T extends Cost>(amount: T): T {
  if (isAmount(amount.tokens) && isAmount(amount.usd)) return amount;
  throw new Error(`${JSON.stringify(amount)} is not an amount.`);
}

function holdOf(state: BudgetState, id: string): OpenHold {
  const hold = state.holds.get(id);
  if (!hold) throw new Error(`${id} is not an open reservation.`);
  return hold;
}

function amend(state: BudgetState, id: string, fields: Partial<OpenHold>): void {
  state.holds.set(id, { ...holdOf(state, id), ...fields });
}

function amendAround(
  state: BudgetState,
  id: string,
  fieldsOf: (hold: OpenHold) => Partial<OpenHold>,
): void {
  for (const hold of enclosing(state, id)) amend(state, hold.reservation.id, fieldsOf(hold));
}

function approve(state: BudgetState, approval: Approval | undefined, of: string): void {
  if (approval) state.approvals = [...state.approvals, { ...approval, of }];
}

function read(state: BudgetState, reading: Reading, baseline = false): void {
  const { source, tokens, usd, credits } = reading;
  checked({ tokens, usd: usd ?? null });
  const mark = state.marks.get(source);
  state.marks.set(source, {
    source,
    tokens,
    usd: usd ?? mark?.usd,
    credits: credits ?? mark?.credits,
  });
  if (credits !== undefined) {
    const growth = baseline ? 0 : credits - (mark?.credits ?? credits);
    state.credits = Math.round(((state.credits ?? 0) + growth) * 100) / 100;
  }
  if (baseline) return;
  if (!mark) throw new Error(`the counter ${source} has no baseline.`);
  const growth = beyond({ tokens, usd: usd ?? 0 }, {
    tokens: mark.tokens,
    usd: mark.usd ?? usd ?? 0,
  });
  state.metered = plus(state.metered, growth);
  charge(state, growth, usd !== undefined);
}

function charge(state: BudgetState, amount: Cost, priced: boolean): void {
  state.used = plus(state.used, amount);
  if (priced) state.priced++;
  else state.unpriced++;
}

function takeBackWriteOff(state: BudgetState, id: string): boolean {
  const provisional = state.writtenOff.get(id);
  if (provisional) state.unknown = beyond(state.unknown, provisional);
  return state.writtenOff.delete(id);
}

function settle(state: BudgetState, event: EventOf<"settled">): void {
  const { id, used, unknown = ZERO } = event;
  if (!takeBackWriteOff(state, id) && state.ended.get(id) === "settled") {
    throw new Error(`${id} is settled twice.`);
  }
  if (used) charge(state, checked(used), used.usd !== null);
  if (unknown !== ZERO) state.unknown = plus(state.unknown, checked(unknown));
  if (event.writtenOff) state.writtenOff.set(id, unknown);
  const within = state.holds.get(id)?.reservation.within;
  if (within) {
    const charged = plus(unknown, used ?? ZERO);
    amendAround(state, within, ({ drawn = ZERO }) => ({ drawn: plus(drawn, charged) }));
  }
  state.holds.delete(id);
  state.ended.set(id, "settled");
}

function measure(state: BudgetState, { reservation }: OpenHold, event: EventOf<"measured">): void {
  const { amount, prior, roles = [] } = reservation;
  const { actual } = event;
  const ran = event.readers === undefined ? 1 : event.readers / roles.length;
  const kind = reservation.kind === "step" ? "step" : "dispatch";
  const { count, projected, actual: total } = state.drift[kind];
  state.drift = {
    ...state.drift,
    [kind]: { count: count + 1, projected: projected + amount.tokens, actual: total + actual },
  };
  if (kind === "dispatch") state.dispatched += actual;
  if (actual === 0 || !prior) return;
  let { readers } = state.calibration;
  for (const role of roles) {
    const { count = 0, tokens = 0 } = readers.find((reader) => reader.role === role) ?? {};
    const tally = { role, count: count + ran, tokens: tokens + actual / roles.length };
    readers = [...readers.filter((reader) => reader.role !== role), tally];
  }
  const ratios = [...state.calibration[kind], actual / (prior * ran)].slice(-RATIOS_KEPT);
  state.calibration = { ...state.calibration, [kind]: ratios, readers };
}
