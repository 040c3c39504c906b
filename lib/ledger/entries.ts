/** The entries of a run's journal. Readers tolerate unknown types and unknown fields. */

import * as z from "zod/mini";

/** A journal without one was written by the earlier Node implementation. */
export const FORMAT_VERSION = 1;

const text = z.string();
const count = z.number();
const texts = z.array(text);
const values = z.record(text, z.unknown());
const maybe = z.optional;
const known = maybe(z.nullable(count));

const amount = z.object({ tokens: maybe(count), usd: maybe(count) });
const evidence = z.array(z.object({ role: text, path: text }));
const skill = z.object({ name: text, dir: text });

const counters = {
  inputTokens: known,
  outputTokens: known,
  cacheReadTokens: known,
  cacheWriteTokens: known,
  costUsd: known,
};
const usage = z.object({
  ...counters,
  durationMs: known,
  lowerBound: maybe(z.boolean()),
  models: maybe(z.record(text, z.object(counters))),
});

/** How a run is wired. `meta` holds all of it, and each `resumed` what changed. */
const settings = z.partial(z.object({
  workdir: text,
  observer: z.enum(["git", "hash"]),
  /** The executor of each step, by the step's path. */
  bindings: z.record(text, text),
  /** The config executors that `bindings` names. */
  executors: z.record(text, z.object({ run: texts })),
  skills: z.record(text, z.array(skill)),
  deadline: text,
  cap: amount,
  /** The budget that this run draws on besides its own. */
  budget: z.object({ id: text, home: maybe(text), within: maybe(count) }),
  /** The run works on a branch of its own, in a worktree made from the workdir. */
  worktree: z.boolean(),
  sandbox: z.boolean(),
  /** The checkout is not trusted: the commit that is, and where its tree was written out. */
  untrusted: z.object({ base: text, folder: text }),
  grants: z.partial(z.object({ read: texts, write: texts, run: texts, env: texts, net: texts })),
  /** Where a worker gets the files from, and pushes them to. */
  repo: z.object({ url: text, ref: text }),
  /** Files that took its drivers' own output, from the workdir. */
  logs: texts,
  /** The path of a price file. */
  prices: text,
}));

/** A slot is one attempt at one step. */
const slot = {
  key: text,
  /** The step's path: `group/step` inside a group. */
  stepId: text,
  /** Inside a group: the branch's id, or the item's place. Such an entry never sets the status. */
  lane: maybe(text),
  item: maybe(count),
  iteration: z._default(count, 1),
  attempt: count,
};

const REASONS = [
  "approval",
  "scope",
  "contract",
  "iterations",
  "stalled",
  "failed",
  "auth",
  "tampered",
  "interrupted",
  "conflict",
  "quota",
  "backoff",
  "budget",
  "deadline",
  "cancelled",
] as const;

const decision = z.object({
  kind: z.enum(["continue", "retry", "iterate", "wait", "escalate", "stop"]),
  classification: text,
  summary: text,
  notes: maybe(texts),
  improvement: maybe(text),
  retryHint: maybe(text),
  restartAt: maybe(text),
  reason: maybe(z.enum(REASONS)),
  /** When a wait ends. */
  until: maybe(text),
  /** The next execution goes to the step's fallback. */
  fallback: maybe(z.boolean()),
  /** Equal for two rounds that changed nothing and failed alike. */
  fingerprint: maybe(text),
  /** A cap that would have admitted the work. */
  enough: maybe(amount),
  /** The budget whose cap that is, if it is not the run's own. */
  budget: maybe(z.object({ id: text, standalone: z.boolean() })),
  baselineLost: maybe(z.boolean()),
  /** The lane whose work could not be merged. */
  conflict: maybe(text),
});

const check = z.object({
  label: text,
  passed: z.boolean(),
  detail: maybe(text),
  advisory: maybe(z.boolean()),
});

const SHAPES = {
  meta: {
    formatVersion: maybe(count),
    runId: text,
    traceId: maybe(text),
    loopId: text,
    loopVersion: text,
    trust: maybe(text),
    inputs: maybe(values),
    keyVersion: maybe(text),
    workdir: maybe(text),
    /** The SHA-256 of the run's copy of its loop. */
    loopHash: maybe(text),
    source: maybe(text),
    settings: maybe(settings),
    /** Variables whose values were masked in the loop's copy, the inputs or the settings. */
    masked: maybe(texts),
  },
  setup_started: { ...slot, execution: count },
  /** The worktree of the run, or of a lane, is ready. `dir` is the workdir within it. */
  setup: {
    ...slot,
    worktree: z.object({ top: text, gitDir: text, branch: text, base: text, dirty: z.boolean() }),
    dir: text,
    byproducts: texts,
    evidence,
  },
  step_started: {
    ...slot,
    executorId: text,
    /** Numbers the run's executions from 1. Evidence and budget holds are named by it. */
    execution: maybe(count),
    /** The work tree now. The step's first one is its baseline. */
    snapshot: maybe(text),
    skills: maybe(z.object({ resolved: z.array(skill), delivery: text })),
    /** What a `forEach` step works through. */
    items: maybe(z.array(z.unknown())),
  },
  step_result: {
    ...slot,
    execution: maybe(count),
    status: z.enum(["completed", "failed", "interrupted"]),
    output: values,
    outputValid: z.boolean(),
    /** Why the output is not valid. */
    problems: maybe(texts),
    evidence: maybe(evidence),
    usage: maybe(usage),
    exitCode: maybe(count),
    turns: maybe(count),
    sessionId: maybe(text),
    notes: maybe(texts),
  },
  /** An execution that was cut off before it had a result. */
  step_interrupted: {
    ...slot,
    execution: count,
    cause: z.enum(["crash", "signal"]),
    evidence,
    usage,
  },
  /** The step's own changes are on record, and its contract's commands are about to run. */
  checks_started: { ...slot, execution: count, snapshot: maybe(text) },
  contract: {
    ...slot,
    result: z.object({ contractId: text, valid: z.boolean(), checks: z.array(check) }),
    evidence: maybe(evidence),
  },
  effects: {
    ...slot,
    observation: z.object({ changed: texts, allowed: z.boolean(), unexpected: texts }),
    baseline: maybe(text),
    snapshot: maybe(text),
    /** Whether this execution changed the work tree at all. */
    touched: maybe(z.boolean()),
    /** What the contract's commands left, which has joined the baseline. */
    byproducts: maybe(texts),
    /** Changes that the scope was told to ignore. */
    ignored: maybe(texts),
    /** The run's own files that had to be put back. */
    tampered: maybe(texts),
    notes: maybe(texts),
  },
  decision: { ...slot, decision, snapshot: maybe(text), output: maybe(values) },
  /** The driver let go in the middle of a slot, with nothing left running. */
  rested: { ...slot, snapshot: text },
  /** The work of the lane `from` is now in the group's work tree. */
  merged: { ...slot, from: text, snapshot: text },
  /** A failed item's work was saved as a patch, and the work tree put back, but for `left`. */
  set_aside: { ...slot, evidence, snapshot: maybe(text), left: texts },
  /** What changed while nothing of the run was running. `rebased` maps each open baseline. */
  external: { ofLane: maybe(text), changed: texts, snapshot: text, rebased: z.record(text, text) },
  answer: {
    verb: z.enum(["approve", "retry", "cancel"]),
    by: text,
    note: maybe(text),
    hint: maybe(text),
    ignore: maybe(texts),
  },
  resumed: { settings, by: maybe(text), note: maybe(text) },
  /** `restore` turned the work tree from one snapshot into another. */
  restored: { from: text, to: text, by: text, evidence },
};

type Shapes = typeof SHAPES;
export type EntryType = keyof Shapes;
/** An entry before it is given its time. */
export type Draft<T extends EntryType = EntryType> = T extends EntryType
  ? { readonly type: T } & Readonly<z.output<z.ZodMiniObject<Shapes[T]>>>
  : never;
export type Entry<T extends EntryType = EntryType> = Draft<T> & { readonly at: string };

export type Slot = Readonly<z.output<z.ZodMiniObject<typeof slot>>>;
export type SlotEntry = Extract<Entry, Slot>;
export type Settings = Readonly<z.output<typeof settings>>;
export type Decision = Readonly<z.output<typeof decision>>;
export type Check = Readonly<z.output<typeof check>>;
export type Evidence = Readonly<z.output<typeof evidence>[number]>;
export type RecordedUsage = Readonly<z.output<typeof usage>>;
export type Reason = (typeof REASONS)[number];

/** Whether a check keeps its attempt from being accepted. */
export function blocks({ passed, advisory }: Check): boolean {
  return !passed && !advisory;
}

export const ENTRY_SCHEMAS: ReadonlyMap<unknown, z.ZodMiniType> = new Map(
  Object.entries(SHAPES).map((
    [type, shape],
  ) => [type, z.object({ type: text, ...shape, at: text })]),
);
