/**
 * vernier as a library: define a loop, supply executors as functions, drive it and read ledgers.
 * The command line is built on these same calls.
 *
 * ```ts
 * import { defineLoop, openStore, readRun, runLoop } from "./mod.ts";
 *
 * const workdir = Deno.makeTempDirSync();
 * await using store = await openStore(`${workdir}/.vernier`);
 * const loop = await defineLoop({
 *   id: "greet",
 *   input: { name: "string" },
 *   steps: [{ id: "write", executor: "poet", prompt: "Greet {{ name }}", output: { text: "string" } }],
 * });
 * const result = await runLoop(store, loop, {
 *   workdir,
 *   input: { name: "Ada" },
 *   functions: { poet: ({ spec }) => ({ output: { text: `${spec.prompt}!` } }) },
 * });
 * console.log(result.status, result.output?.text, (await readRun(store, "latest")).stepsRun);
 * ```
 *
 * @module
 */

export type { Execution, Failure, Outcome, Progress, StepSpec, Values } from "./agents/executor.ts";
export { type Answer, answerRun } from "./engine/answer.ts";
export { diffRun } from "./engine/changes.ts";
export { restoreRun } from "./engine/restore.ts";
export type { CreateOptions } from "./engine/create.ts";
export type { DriveOptions } from "./engine/drive.ts";
export { resumeRun, runLoop } from "./engine/operations.ts";
export type { RunResult } from "./engine/result.ts";
export type { ResumeOptions } from "./engine/resume.ts";
export type { FunctionExecutor, Host } from "./engine/run.ts";
export type { Entry, Reason } from "./ledger/entries.ts";
export { openStore } from "./stores/open_store.ts";
export { readRun, type RunRecord } from "./ledger/read_run.ts";
export type { Store } from "./ledger/store.ts";
export type { RunStanding, RunSummary, Status } from "./ledger/summary.ts";
export { NO_USAGE, type Spend, type Usage } from "./ledger/usage.ts";
export { type Config, findConfig } from "./loop/config.ts";
export type { LoopDefinition, StepDefinition } from "./loop/format.ts";
export { defineLoop, loadLoop, type Loop } from "./loop/load.ts";
export { VernierError } from "./platform/errors.ts";
