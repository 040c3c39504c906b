/** What follows an execution: observe, run the contract, and observe again. */

import { type Change, type Comparison, type Observer, SnapshotLost } from "../effects/observer.ts";
import { isGitControl, judge, type Judgement } from "../effects/scope.ts";
import { isGroup } from "../loop/plan.ts";
import { stepOf, type Track } from "../loop/state.ts";
import { matcher } from "../platform/glob.ts";
import { runContract } from "./contract.ts";
import type { Run } from "./run.ts";

interface Finding extends Judgement {
  readonly notes: readonly string[];
}

const NOTHING: Finding = { changed: [], unexpected: [], ignored: [], movedHead: false, notes: [] };

/** Records the slot's `contract`, if it is due, and its `effects`. */
export async function verify(run: Run, track: Track): Promise<void> {
  const { visit } = track;
  const { slot } = visit;
  const step = stepOf(track);
  const tampered = step.kind === "set"
    ? []
    : [...await run.claim.audit(), ...run.damaged.splice(0)];
  const observer = slot.started?.snapshot && visit.baseline
    ? await run.workspaces.observerOf(track)
    : undefined;
  if (observer) await run.workspaces.noticeExternal(track);
  const look = async (): Promise<string | undefined> =>
    await observer?.snapshot(visit.baseline).catch((cause) => {
      throw tampered.length > 0
        ? new SnapshotLost("the ledger was tampered with", { cause })
        : cause;
    });

  const afterStep = slot.checking?.snapshot ?? await look();
  let [baseline, snapshot] = [visit.baseline, afterStep];
  let finding = observer ? await find(run, track, observer, baseline!, afterStep!) : NOTHING;
  const isSound = finding.unexpected.length === 0 && tampered.length === 0 &&
    slot.result?.outputValid;
  if (isSound && !isGroup(step) && step.contract.length > 0 && !slot.contract) {
    await runContract(run, track, step, afterStep);
  }

  let byproducts: Change[] = [];
  if (slot.checking) {
    tampered.push(...await run.claim.audit());
    snapshot = await look();
    if (observer && snapshot !== afterStep) {
      byproducts = await byproductsOf(run, track, observer, finding, afterStep!, snapshot!);
      baseline = await observer.overlay(baseline!, snapshot!, byproducts.map(({ path }) => path));
      finding = await find(run, track, observer, baseline, snapshot!);
    }
  }

  const { changed, unexpected, ignored, movedHead } = run.secrets.maskAll(finding);
  const made = run.secrets.maskAll(byproducts);
  const overwritten = made.filter(({ kind, path }) =>
    kind !== "added" && !track.tree!.byproducts.has(path)
  );
  const notes = [
    ...finding.notes,
    ...overwritten.map(({ kind, path }) => `Its checks ${kind} ${path}, which git does not track.`)
      .slice(0, 5),
    ...movedHead ? ["It moved HEAD, by a commit or a checkout."] : [],
  ];
  run.record({
    type: "effects",
    ...run.slotOf(track),
    observation: { changed, allowed: unexpected.length === 0, unexpected },
    ...observer && { baseline, snapshot, touched: await touched(run, track, observer, afterStep!) },
    byproducts: ifAny(made.map(({ path }) => path)),
    ignored: ifAny(ignored),
    tampered: ifAny([...new Set(tampered)]),
    notes: ifAny(notes),
  });
}

async function compare(
  { state }: Run,
  observer: Observer,
  before: string,
  after: string,
): Promise<Comparison> {
  const { changes, notes } = await observer.compare(before, after);
  return { changes: changes.filter(({ path }) => !state.settings.logs?.includes(path)), notes };
}

async function find(
  run: Run,
  track: Track,
  observer: Observer,
  before: string,
  after: string,
): Promise<Finding> {
  if (before === after) return NOTHING;
  const { changes, notes } = await compare(run, observer, before, after);
  const { scope } = stepOf(track);
  const widened = { ...scope, ignore: [...scope.ignore, ...run.state.ignored] };
  const judged = judge(changes.map(({ path }) => path), widened, track.visit.excused);
  // An agent that may write runs the checks too, and so rewrites what they have left.
  const isProtected = matcher([...scope.protect, "**/.env*"]);
  const isLeftover = (path: string): boolean =>
    scope.allow.length > 0 && track.tree!.byproducts.has(path) && !isProtected(path);
  const leftovers = new Set(judged.unexpected.filter(isLeftover));
  const without = (paths: string[]): string[] => paths.filter((path) => !leftovers.has(path));
  const ignored = [...judged.ignored, ...leftovers];
  return {
    ...judged,
    changed: without(judged.changed),
    unexpected: without(judged.unexpected),
    ignored,
    notes,
  };
}

/** Whether this execution changed anything that counts, as against its attempt's predecessors. */
async function touched(
  run: Run,
  track: Track,
  observer: Observer,
  after: string,
): Promise<boolean> {
  const before = track.visit.slot.started!.snapshot!;
  return before !== after && (await find(run, track, observer, before, after)).changed.length > 0;
}

/** What the contract's commands changed, less the project's own files and the step's work. */
async function byproductsOf(
  run: Run,
  { tree, visit }: Track,
  observer: Observer,
  stepsOwn: Finding,
  before: string,
  after: string,
): Promise<Change[]> {
  const { changes } = await compare(run, observer, before, after);
  const own = new Set(stepsOwn.changed);
  const others = changes.filter(({ path }) =>
    !own.has(path) && !isGitControl(path) && !/(^|\/)\.env[^/]*$/.test(path)
  );
  const tracked = new Set(await observer.tracked(visit.baseline!, others.map(({ path }) => path)));
  return others.filter(({ path }) => !tracked.has(path) || tree!.byproducts.has(path));
}

function ifAny<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined;
}
