/** The executors that are a user's own program: a `run` step, and a config executor. */

import * as z from "zod/mini";
import { addUsage, NO_USAGE, type Spend, type Usage } from "../ledger/usage.ts";
import { messageOf } from "../platform/errors.ts";
import { MOST_DOCUMENT_BYTES } from "../platform/fs.ts";
import { concatBytes, isObject, LineSplitter, parseObject } from "../platform/lines.ts";
import type { Exit } from "../platform/supervise.ts";
import { Tail } from "../platform/tail.ts";
import { validate } from "../platform/validate.ts";
import { UNNAMED_MODEL } from "../transcripts/call.ts";
import type { Execution, Failure, Launch, Outcome } from "./executor.ts";
import { withModelUsage } from "./spend.ts";

/** How long an executor may stay alive after its result. */
const RESULT_GRACE_MS = 3000;

const tokens = z.nullish(z.number().check(z.nonnegative()));

const EVENT = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("usage"),
    inputTokens: tokens,
    outputTokens: tokens,
    cacheReadTokens: tokens,
    cacheWriteTokens: tokens,
    costUsd: tokens,
    model: z.optional(z.string()),
  }),
  z.object({ type: z.literal("progress"), action: z.string() }),
  z.object({ type: z.literal("result"), output: z.record(z.string(), z.unknown()) }),
  z.object({
    type: z.literal("error"),
    kind: z._default(z.enum(["auth", "quota", "overload", "other"]), "other"),
    code: z._default(z.string(), "error"),
    message: z.string(),
    resetAt: z.optional(z.iso.datetime({ offset: true })),
  }),
]);

export async function runCommand(argv: readonly string[], execution: Execution): Promise<Outcome> {
  const wantsOutput = execution.spec.outputSchema !== undefined;
  const chunks: Uint8Array[] = [];
  let size = 0;
  const { exit, failure } = await runProgram(execution, ["stdout", "stdout.log"], {
    argv,
    onStdout: (chunk) => {
      size += chunk.length;
      if (wantsOutput && size <= MOST_DOCUMENT_BYTES) chunks.push(chunk.slice());
    },
  });
  const exitCode = exit.code;
  if (failure || !wantsOutput) return { failure, exitCode };
  try {
    if (size > MOST_DOCUMENT_BYTES) throw new Error("it is over the limit of 16 MiB");
    const output: unknown = JSON.parse(new TextDecoder().decode(concatBytes(chunks)));
    if (!isObject(output)) throw new Error(`it is ${JSON.stringify(output).slice(0, 40)}`);
    return { output, exitCode };
  } catch (error) {
    const message = `its stdout must be one JSON object: ${messageOf(error)}`;
    return { exitCode, failure: { kind: "other", code: "bad_output", message } };
  }
}

export async function runConfigExecutor(
  argv: readonly string[],
  execution: Execution,
): Promise<Outcome> {
  const lingering = new AbortController();
  let grace: ReturnType<typeof setTimeout> | undefined;
  let output: Outcome["output"];
  let reported: Failure | undefined;
  let usage: Spend | undefined;

  const lines = new LineSplitter((line) => {
    const value = line.trimStart().startsWith("{") ? parseObject(line) : undefined;
    if (!["usage", "progress", "result", "error"].includes(value?.type as string)) return;
    const parsed = validate(EVENT, value);
    if ("problems" in parsed) {
      const { path, message } = parsed.problems[0]!;
      throw new Error(
        `the executor printed a bad ${value!.type} line: ${path.join(".")}: ${message}`,
      );
    }
    const event = parsed.value;
    if (event.type === "progress") execution.report({ action: event.action });
    if (event.type === "usage") {
      execution.report({ usage: usage = withIncrement(usage, event, execution.model) });
    }
    if (event.type === "error") {
      reported = { ...event, resetAt: Date.parse(event.resetAt ?? "") || undefined };
    }
    if (event.type === "result") {
      [output, reported] = [event.output, undefined];
      grace ??= setTimeout(() => lingering.abort(), RESULT_GRACE_MS);
    }
  });
  const { exit, failure } = await runProgram(execution, ["worker-events", "events.jsonl"], {
    argv,
    signal: lingering.signal,
    onStdout: (chunk) => {
      lines.push(chunk);
      if (lines.heldBytes > MOST_DOCUMENT_BYTES) {
        throw new Error("the executor printed a line of over 16 MiB");
      }
    },
  }).then((ended) => (lines.end(), ended)).finally(() => clearTimeout(grace));

  if (output && !reported && exit.stopped) {
    return { output, usage, notes: ["It stayed alive after its result, and was stopped."] };
  }
  const silent: Failure = {
    kind: "other",
    code: "no_result",
    message: "it printed no result line",
  };
  const cause = reported ?? failure ?? (output ? undefined : silent);
  return { output, failure: cause, usage: exit.stopped ? undefined : usage, exitCode: exit.code };
}

function withIncrement(
  sum: Spend | undefined,
  event: Partial<Usage> & { model?: string },
  model?: string,
): Spend {
  const { inputTokens = null, outputTokens = null, costUsd = null } = event;
  const cache = {
    cacheReadTokens: event.cacheReadTokens ?? 0,
    cacheWriteTokens: event.cacheWriteTokens ?? 0,
  };
  const part = { inputTokens, outputTokens, ...cache, costUsd };
  const total = addUsage(sum ?? NO_USAGE, part);
  const name = event.model ?? model;
  if (name === undefined && !sum?.models) return total;
  // Prices go by model, so once one is named, every token must be under some name.
  const models = sum?.models ?? (sum && { [UNNAMED_MODEL]: sum });
  return { ...total, models: withModelUsage(models, name, part) };
}

/** Gives the program its spec on stdin, and keeps both its outputs as evidence. */
async function runProgram(
  execution: Execution,
  [role, name]: [string, string],
  launch: Omit<Launch, "onStderr">,
): Promise<{ exit: Exit; failure?: Failure }> {
  using stdout = execution.evidence(role, name);
  using stderr = execution.evidence("stderr", "stderr.log");
  const [lastOutput, lastErrors] = [new Tail(), new Tail()];
  const exit = await execution.spawn({
    ...launch,
    stdin: `${JSON.stringify(execution.spec)}\n`,
    onStdout: (chunk) => {
      stdout.write(chunk);
      lastOutput.push(chunk);
      launch.onStdout(chunk);
    },
    onStderr: (chunk) => {
      stderr.write(chunk);
      lastErrors.push(chunk);
    },
  });
  if (exit.code === 0 && !exit.stopped) return { exit };
  const code = exit.signal ?? `exit ${exit.code}`;
  const said = lastErrors.text() || lastOutput.text();
  return { exit, failure: { kind: "other", code, message: said ? `${code}: ${said}` : code } };
}
