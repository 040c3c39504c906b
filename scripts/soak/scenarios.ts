/** What befalls a run's drivers: kills, races, pauses and clock jumps. */

import { namesIn } from "../../lib/platform/fs.ts";
import { sleep } from "../../lib/platform/time.ts";
import { checkCap } from "./checks.ts";
import { CAP } from "./loops.ts";
import { type Driver, type Ending, type Setting, Trial } from "./trial.ts";

const MOST_SWEEPS = 150;
const SHORT_SWEEP_KILLS = 12;
const HANG = { SOAK_HANG: "1" };
const JUMPS_MS = [-365 * 86_400_000, -3_600_000, -10_000, 10_000, 3_600_000, 365 * 86_400_000];

/** Runs the loop again and again, until a whole run meets no boundary that has had no kill. */
export async function killAtEveryBoundary(setting: Setting): Promise<void> {
  using cleanup = new DisposableStack();
  const visited = cleanup.adopt(Deno.makeTempFileSync(), (path) => Deno.removeSync(path));
  for (let sweeps = 0; sweeps < MOST_SWEEPS; sweeps++) {
    await using trial = await Trial.open(setting);
    if (setting.isShort) await trial.begin();
    let kills = 0;
    await trial.seeThrough(async () => {
      if (setting.isShort && kills === SHORT_SWEEP_KILLS) return await trial.start().ended;
      const ending = await trial.start({ fault: { act: "sweep", visited } }).ended;
      if (ending.wasKilled) kills++;
      return ending;
    });
    setting.count("kills at a write boundary", kills);
    await trial.audit();
    if (kills === 0 || setting.isShort) return;
  }
  throw new Error(`there were still new boundaries after ${MOST_SWEEPS} runs`);
}

/** The moment is timed from one of the driver's writes, or most kills would hit its start-up. */
async function killAtRandom(setting: Setting, trial: Trial): Promise<Ending> {
  const driver = trial.start({ fault: { act: "cue", at: 1 + setting.below(40) } });
  const delay = setting.below(30);
  if (await driver.cued()) {
    await sleep(delay);
    driver.send("SIGKILL");
  }
  const ending = await driver.ended;
  if (ending.wasKilled) setting.count("kills at a random moment");
  return ending;
}

export async function killAtRandomMoments(setting: Setting): Promise<void> {
  await using trial = await Trial.open(setting);
  let left = setting.isShort ? 4 : 40;
  await trial.seeThrough(() => left-- > 0 ? killAtRandom(setting, trial) : trial.start().ended);
  await trial.audit();
}

/** Each attempt's driver is killed once the step has done its work, with its processes alive. */
export async function killInEveryStep(setting: Setting): Promise<void> {
  await using trial = await Trial.open(setting);
  await trial.seeThrough(async () => {
    const driver = trial.start({ env: HANG });
    if (await driver.cued()) {
      driver.send("SIGKILL");
      setting.count("kills in a step");
    }
    return await driver.ended;
  });
  await trial.audit();
}

/** Three drivers start at once on a dead one's lease, and at first whichever wins is killed. */
export async function race(setting: Setting): Promise<void> {
  await using trial = await Trial.open(setting);
  await trial.begin();
  let left = setting.isShort ? 1 : 4;
  await trial.seeThrough(async () => {
    const fault = left-- > 0 ? { act: "cue", at: 20 + setting.below(30) } as const : undefined;
    const drivers = [1, 2, 3].map(() => trial.start({ fault }));
    await Promise.all(drivers.map(async (it) => await it.cued() && it.send("SIGKILL")));
    const endings = await Promise.all(drivers.map(({ ended }) => ended));
    setting.count("races of three drivers");
    const broken = endings.find(({ wasKilled, code, json }) =>
      !wasKilled && code !== 3 && !json?.status
    );
    return broken ?? endings.find(({ code }) => code !== 3) ?? endings[0]!;
  });
  await trial.audit();
}

/** Three runs draw on one budget, while their drivers are killed. */
export async function raceForOneCap(setting: Setting): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const trials: Trial[] = [];
  while (trials.length < 3) trials.push(stack.use(await Trial.open(setting)));
  const root = trials[0]!.scratch.path(".vernier");
  for (const trial of trials) trial.root = root;
  const args = ["budget", "start", "--token-cap", String(CAP), "--meter", "estimate"];
  const { json } = await trials[0]!.start({ args }).ended;
  const outcomes = await Promise.allSettled(trials.map(async (trial) => {
    trial.budget = json!.runId!;
    let left = setting.isShort ? 1 : 3;
    await trial.seeThrough(() => left-- > 0 ? killAtRandom(setting, trial) : trial.start().ended);
    await trial.audit();
  }));
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  checkCap(trials.flatMap(({ executions }) => executions).length).forEach(setting.fail);
  setting.count("races of three runs for a cap");
}

/** Others take the run to its end while `sleeper` is frozen. Then it wakes, and must add nothing. */
async function takeOver(setting: Setting, trial: Trial, sleeper: Driver): Promise<void> {
  const { ledger, fail } = setting;
  await trial.seeThrough(async () => {
    return await trial.start({ env: await ledger.outlast(trial.runId!, true) }).ended;
  });
  const journal = await ledger.read(trial.root, trial.runId!);
  const { code, json } = await sleeper.wake();
  setting.count("paused drivers");
  if (journal !== await ledger.read(trial.root, trial.runId!)) {
    fail({ kind: "wrong end", detail: "a driver changed the journal after a takeover" });
  }
  // One that froze before it had the lease, or after its last entry, has lost nothing.
  if (code !== 3 && !json?.status) {
    fail({ kind: "wrong end", detail: `a deposed driver exited ${code}: ${json?.error}` });
  }
}

/** Nothing can take a file's lock from a frozen process, so its successor would wait for ever. */
async function freezeOutsideLocks(setting: Setting, trial: Trial, driver: Driver): Promise<void> {
  const isLocked = (name: string): boolean => {
    using log = Deno.openSync(`${trial.root}/budgets/${name}`);
    return !log.tryLockSync(true);
  };
  while (true) {
    driver.send("SIGSTOP");
    await sleep(20);
    if (!namesIn(`${trial.root}/budgets`).some(isLocked)) return;
    setting.count("pauses put off, as a budget was locked");
    driver.send("SIGCONT");
    await sleep(5);
  }
}

export async function pauseInStep(setting: Setting): Promise<void> {
  await using trial = await Trial.open(setting);
  await trial.begin();
  const sleeper = trial.start({ env: HANG });
  if (!await sleeper.cued()) throw new Error(`no step started: ${(await sleeper.ended).stderr}`);
  await freezeOutsideLocks(setting, trial, sleeper);
  await takeOver(setting, trial, sleeper);
  await trial.audit();
}

export async function pauseAtBoundary(setting: Setting): Promise<void> {
  await using trial = await Trial.open(setting);
  await trial.begin();
  const sleeper = trial.start({ fault: { act: "freeze", at: 1 + setting.below(90) } });
  if (await sleeper.cued()) await takeOver(setting, trial, sleeper);
  else await trial.seeThrough();
  await trial.audit();
}

/** The clock jumps while a step runs, and its driver is then killed or asked to end. */
export async function jumpClock(setting: Setting): Promise<void> {
  await using trial = await Trial.open(setting);
  const offset = trial.scratch.path("clock");
  const setClock = (ms: number): void => {
    Deno.writeTextFileSync(`${offset}.new`, String(ms));
    Deno.renameSync(`${offset}.new`, offset);
  };
  setClock(0);
  await trial.seeThrough(async () => {
    const driver = trial.start({ fault: { act: "clock", offset }, env: HANG });
    if (await driver.cued()) {
      setClock(JUMPS_MS[setting.below(JUMPS_MS.length)]!);
      setting.count("clock jumps");
      driver.send(setting.below(2) ? "SIGKILL" : "SIGTERM");
    }
    return await driver.ended;
  });
  await trial.audit();
}
