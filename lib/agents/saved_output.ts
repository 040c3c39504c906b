/** Reads what an agent has printed into a file. */

import { ifPresent } from "../platform/fs.ts";
import type { StreamReader } from "./adapter.ts";
import { AgentOutput } from "./output.ts";
import { type AgentId, AGENTS } from "./registry.ts";

/** A file that is not there reads as an agent that has said nothing. */
export async function readSavedOutput(agent: AgentId, path: string): Promise<StreamReader> {
  const reader = (await AGENTS[agent].load()).adapter.reader({});
  const output = new AgentOutput(reader, {
    evidence: () => ({ write() {}, [Symbol.dispose]() {} }),
  });
  output.stdout(ifPresent(() => Deno.readFileSync(path)) ?? new Uint8Array());
  return reader;
}
