/** A launched child's log. The child outlives `launch`, so a second process masks what it prints. */

import { AgentOutput } from "../agents/output.ts";
import { type AgentId, AGENTS } from "../agents/registry.ts";
import { readSavedOutput } from "../agents/saved_output.ts";
import type { Handoff, Progressed } from "../budget/events.ts";
import { type Environment, readEnvironment } from "../platform/env.ts";
import { createFile } from "../platform/fs.ts";
import { dirname } from "../platform/path.ts";
import { capture, startProcess } from "../platform/process.ts";
import { Secrets } from "../platform/secrets.ts";
import { stdout } from "../platform/terminal.ts";
import { sleep } from "../platform/time.ts";

const FROM_PIPE = 'exec <"$1" >"$2" 2>&1; command -p rm "$1"; shift 2; exec "$@"';
const POLL_MS = 20;
const LONGEST_START_MS = 30_000;

export function logOf({ brief }: Handoff): string {
  return brief.replace(/\.md$/, ".log");
}

/** Starts the process that writes `log`, and answers the named pipe that it reads. */
export async function startLog(
  log: string,
  agent: AgentId,
  cwd: string,
  env: Environment,
): Promise<string> {
  const pipe = `${log}.pipe`;
  createFile(log).close();
  const made = await capture({
    argv: ["/bin/sh", "-c", 'command -p mkfifo -m 600 "$1"', "sh", pipe],
  });
  if (made.code !== 0) throw new Error(`cannot make a pipe for ${log}: ${made.stderr.trim()}`);
  const command = [...ownProgram(), "budget", "mask", "--agent", agent];
  const argv = ["/bin/sh", "-c", FROM_PIPE, "sh", pipe, log, ...command];
  startProcess({ argv, cwd, env, output: "null" }).unref();
  return pipe;
}

/** Copies an agent's output to stdout, as a step's evidence would keep it. */
export async function maskOutput(
  agent: AgentId,
  input: ReadableStream<Uint8Array>,
): Promise<void> {
  const { adapter } = await AGENTS[agent].load();
  const file = { write: (data: string | Uint8Array) => stdout.write(data), [Symbol.dispose]() {} };
  using output = new AgentOutput(adapter.reader({}), { evidence: () => file });
  const masked = new Secrets(readEnvironment()).stream((chunk) => output.stdout(chunk));
  for await (const chunk of input) masked.push(chunk);
  masked.end();
  output.end();
}

/** What a launched child's spend is read from, once that is known. */
export async function sourceOf(handoff: Progressed): Promise<string | undefined> {
  if (!handoff.launched) return;
  const { agent } = handoff.launched;
  // It keeps no transcript, and gives its usage in its last event.
  if (agent === "cursor-agent") return `${agent}:${logOf(handoff)}`;
  const session = await sessionOf(handoff, agent);
  return session && `${agent}:${session}`;
}

/** Waits for an agent that chooses its own session to name it. */
export async function awaitSession(
  handoff: Progressed,
  agent: AgentId,
): Promise<string | undefined> {
  const signal = AbortSignal.timeout(LONGEST_START_MS);
  for (; !signal.aborted; await sleep(POLL_MS, signal)) {
    const session = await sessionOf(handoff, agent);
    if (session) return session;
  }
}

async function sessionOf(handoff: Progressed, agent: AgentId): Promise<string | undefined> {
  return handoff.launched?.session ?? (await readSavedOutput(agent, logOf(handoff))).sessionId;
}

/** This very program, which need not be the `vernier` on PATH. */
function ownProgram(): string[] {
  if (Deno.build.standalone) return [Deno.execPath()];
  const main = decodeURIComponent(new URL(Deno.mainModule).pathname);
  const config = main.endsWith(".js") ? ["--no-config", "--no-lock"] : [];
  return [
    Deno.execPath(),
    "run",
    "-q",
    ...config,
    "--allow-env",
    `--allow-read=${dirname(main).replaceAll(",", ",,")}`,
    main,
  ];
}
