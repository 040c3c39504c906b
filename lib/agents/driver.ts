/** Runs any agent CLI for one execution: starts it, follows it, ends it if need be, and judges it. */

import { NO_USAGE, type Spend } from "../ledger/usage.ts";
import { ProgramNotFound } from "../platform/process.ts";
import type { Exit } from "../platform/supervise.ts";
import { formatDuration } from "../platform/time.ts";
import { type Adapter, hasFlag, type Invocation, type StreamReader } from "./adapter.ts";
import { actionOf } from "./events.ts";
import type { Execution, Executor, Outcome, Progress } from "./executor.ts";
import { foldersOf } from "./folders.ts";
import { askForJson } from "./json_answer.ts";
import { AgentOutput } from "./output.ts";
import { AGENTS } from "./registry.ts";
import { Reporter } from "./reporter.ts";
import { SessionMeter } from "./session_meter.ts";
import { fuller } from "./spend.ts";
import { denialNotes, verdict } from "./verdict.ts";

/** How long a CLI may stay alive after its final event. */
const GRACE_MS = 3000;

export function executorOf(adapter: Adapter): Executor {
  return (execution) => new AgentRun(adapter, execution).outcome();
}

class AgentRun {
  readonly #adapter: Adapter;
  readonly #execution: Execution;
  readonly #invocation: Invocation;
  readonly #reader: StreamReader;
  readonly #resumed: boolean;
  readonly #meter?: SessionMeter;
  /** Aborts with the reason for which the driver itself ended the CLI. */
  readonly #stop = new AbortController();
  #grace?: ReturnType<typeof setTimeout>;

  constructor(adapter: Adapter, execution: Execution) {
    const { args, env } = execution;
    const resumed = this.#resumed = hasFlag(args, adapter.resumeFlags);
    this.#adapter = adapter;
    this.#execution = execution;
    this.#invocation = adapter.invocation(execution);
    this.#reader = adapter.reader({ timeZone: env.TZ || undefined, resumed });
    if (adapter.id !== "cursor-agent" && !resumed) this.#meter = new SessionMeter(adapter.id, env);
  }

  async outcome(): Promise<Outcome> {
    const [reader, execution] = [this.#reader, this.#execution];
    using output = new AgentOutput(reader, execution);
    let exit: Exit;
    try {
      exit = await this.#run(output);
    } catch (error) {
      if (!(error instanceof ProgramNotFound)) throw error;
      const message = `${error.message} Install it: ${AGENTS[this.#adapter.id].install}`;
      return { failure: { kind: "missing", code: "not_found", message }, usage: NO_USAGE };
    }
    if (reader.sessionId && !reader.accounted) await this.#meter?.read(reader.sessionId);

    const stop: unknown = this.#stop.signal.reason;
    const turns = reader.turns ?? this.#meter?.latest?.responses;
    const ending = { exit, turns, prose: output.prose };
    const judged = verdict(this.#adapter, execution, reader, ending);
    const lastWords = reader.answer || judged.failure?.message;
    if (lastWords) {
      using final = execution.evidence("worker-final", "final.md");
      final.write(lastWords);
    }
    const notes = [...denialNotes(reader.denials), ...output.notes];
    if (stop === "lingering" && exit.stopped) {
      notes.push(`stopped: it was still running ${formatDuration(GRACE_MS)} after its final event`);
    } else if (judged.output && !exit.stopped && exit.code !== 0) {
      notes.push(`it finished normally, then exited with ${exit.code}`);
    }
    for (const limit of this.#invocation.unenforced ?? []) {
      notes.push(`${this.#adapter.id} cannot be given a limit on ${limit}`);
    }
    const problem = this.#meter?.problem;
    if (problem) notes.push(`its transcript could not be read: ${problem}`);

    // Any other ending may have cut a response off, and that is paid for but recorded nowhere.
    const endedWhole = exit.stopped
      ? stop === "lingering" || stop === "hopeless"
      : reader.finished || reader.failure !== undefined;
    const mayBeMore = !endedWhole || (!reader.accounted && (problem || output.unreadable > 0));
    const usage = this.#usage();
    return {
      ...judged,
      usage: usage && (mayBeMore ? { ...usage, lowerBound: true } : usage),
      exitCode: exit.stopped ? undefined : exit.code,
      turns,
      notes,
    };
  }

  async #run(output: AgentOutput): Promise<Exit> {
    const { spec: { prompt = "", outputSchema }, env } = this.#execution;
    const [reader, invocation] = [this.#reader, this.#invocation];
    using reporter = new Reporter(() => this.#progress(), (news) => this.#execution.report(news));
    const follow = (recordedTurns?: number): void => {
      reporter.update();
      this.#review(recordedTurns);
    };
    const ended = new AbortController();
    const polling = this.#meter?.poll(
      () => reader.live ? undefined : reader.sessionId,
      follow,
      ended.signal,
    );
    let exit: Exit | undefined;
    try {
      exit = await this.#execution.spawn({
        argv: [AGENTS[this.#adapter.id].program(env), ...invocation.args],
        stdin: outputSchema && !invocation.hasSchema ? askForJson(prompt, outputSchema) : prompt,
        env: invocation.env,
        signal: this.#stop.signal,
        politeSignal: this.#adapter.politeSignal,
        state: foldersOf(this.#adapter.id, env),
        unseen: invocation.unseen,
        nests: invocation.nests,
        onStdout: (chunk) => {
          output.stdout(chunk);
          follow();
        },
        onStderr: (chunk) => {
          output.stderr(chunk);
          follow();
        },
      });
      output.end();
      return exit;
    } finally {
      ended.abort();
      await polling;
      clearTimeout(this.#grace);
      if (exit?.stopped || !reader.finished) invocation.cleanUp?.();
    }
  }

  /** Ends the CLI if there is no point in waiting for it. */
  #review(recordedTurns = 0): void {
    const { finished, busy, hopeless, continuing, turns } = this.#reader;
    if (finished && !busy) {
      this.#grace ??= setTimeout(() => this.#stop.abort("lingering"), GRACE_MS);
    } else {
      clearTimeout(this.#grace);
      this.#grace = undefined;
    }
    if (hopeless) this.#stop.abort("hopeless");
    const most = this.#invocation.boundsTurns ? undefined : this.#execution.limits.turns;
    if (most !== undefined && (turns ?? recordedTurns) + Number(continuing) > most) {
      this.#stop.abort("turns");
    }
  }

  #progress(): Progress {
    const { sessionId, call } = this.#reader;
    const action = call && actionOf(call);
    // After a crash, a resumed session's transcript would be charged with its earlier runs.
    return { sessionId: this.#resumed ? undefined : sessionId, action, usage: this.#usage() };
  }

  #usage(): Spend | undefined {
    return fuller(this.#reader.usage, this.#meter?.latest?.usage);
  }
}
