/** What the driver needs to know about one agent CLI: how to start it and how to read it. */

import type { Spend } from "../ledger/usage.ts";
import type { Environment } from "../platform/env.ts";
import type { Entry } from "../transcripts/reader.ts";
import type { ToolCall } from "./events.ts";
import type { Execution, Failure, Launch, StepSpec } from "./executor.ts";
import type { AgentId } from "./registry.ts";

/** The part of an execution that decides how a CLI is started. */
export interface Assignment
  extends Omit<Execution, "spec" | "signal" | "evidence" | "spawn" | "report"> {
  readonly spec: Pick<StepSpec, "stepId" | "outputSchema">;
}

export interface Invocation extends Pick<Launch, "unseen" | "nests"> {
  readonly args: readonly string[];
  readonly env?: Environment;
  /** The CLI was given the output schema, so the prompt need not ask for JSON. */
  readonly hasSchema?: boolean;
  /** The CLI stops by itself at the limit on turns. */
  readonly boundsTurns?: boolean;
  /** Limits that were asked for, and that nothing can make this CLI keep. */
  readonly unenforced?: readonly string[];
  /** Undoes what the CLI leaves in the workdir when it is stopped. */
  cleanUp?(): void;
}

/** What an agent's events have said so far. A reader only takes events: no clock, file or process. */
export abstract class StreamReader {
  sessionId?: string;
  /** The latest tool call. */
  call?: ToolCall;
  usage?: Spend;
  /** `usage` keeps up with the spend, so the transcript need not be watched while the CLI runs. */
  live = false;
  /** `usage` is all that was spent, so the transcript would add nothing. */
  accounted = false;
  /** Responses of the main conversation, unless only the transcript can count them. */
  turns?: number;
  /** The last response's tools have run, so another request is due. */
  continuing = false;
  /** The final event has come. Without it, nothing is a success. */
  finished = false;
  /** The CLI has said that it has more to do, even if `finished`. */
  busy = false;
  /** The last thing that the model said. */
  answer?: string;
  /** The value that the CLI itself took from the model, for a schema. */
  structured?: unknown;
  /** The last error, unless the agent got past it. */
  failure?: Failure;
  /** The CLI is retrying a `failure` that no retry will cure. */
  hopeless = false;
  /** Tool calls that were refused. */
  denials: ToolCall[] = [];
  protected readonly context: ReaderContext;

  constructor(context: ReaderContext = {}) {
    this.context = context;
  }

  /** `now` is in milliseconds since 1970. */
  abstract read(event: Entry, now: number): void;

  /** Takes the last that the CLI printed outside its events, as that grows and at the end. */
  readProse(_prose: string, _now: number): void {}

  /**
   * Whether an event is a piece of a message that will also come whole. Pieces are not stored: a
   * secret that is split between two of them could not be masked.
   */
  isFragment(_event: Entry): boolean {
    return false;
  }
}

export interface Adapter {
  readonly id: AgentId;
  /** The cure for a bad or missing key. */
  readonly login: string;
  readonly politeSignal?: Deno.Signal;
  /** Arguments that continue an earlier session, whose transcript counts earlier runs too. */
  readonly resumeFlags: readonly string[];
  invocation(assignment: Assignment): Invocation;
  reader(context: ReaderContext): StreamReader;
}

export interface ReaderContext {
  /** The zone in which the CLI prints times. Default: the system's. */
  readonly timeZone?: string;
  /** The session began in an earlier run. */
  readonly resumed?: boolean;
}

/** Whether any of `flags` is among `args`, alone or as `--flag=value`. */
export function hasFlag(args: readonly string[], flags: readonly string[]): boolean {
  return args.some((arg) => flags.includes(arg.split("=")[0]!));
}

/** A flag with its value, or nothing if there is no value. */
export function option(flag: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [flag, String(value)];
}
