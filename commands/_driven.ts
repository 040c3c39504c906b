/** Drives a run for a command: signals, progress on stderr, and the result. */

import type { RunResult } from "../lib/engine/result.ts";
import type { Host } from "../lib/engine/run.ts";
import { readJournal } from "../lib/ledger/journal.ts";
import type { Store } from "../lib/ledger/store.ts";
import { Timeline } from "../lib/ledger/timeline.ts";
import { dirname } from "../lib/platform/path.ts";
import { stderr, stdout } from "../lib/platform/terminal.ts";
import { oneLine, printable } from "../lib/platform/text.ts";
import { Ending, nextCommands } from "./_ending.ts";
import { bindPaths } from "./_grants.ts";
import { Interruption } from "./_interruption.ts";
import { ownLogs } from "./_logs.ts";
import { Story } from "./_story.ts";
import { suggest } from "./_suggest.ts";
import { inert, isOnGitHub } from "./_workflow.ts";
import type { Result } from "./command.ts";

export interface Driven extends Result {
  readonly json: RunResult;
  text(): string;
}

/**
 * Runs `operation` with progress on stderr, ends it cleanly on a signal, and renders its result.
 * `earlier` names the run that it takes up, so that the views show the whole of it.
 */
export async function driven(
  operation: (host: Host) => Promise<RunResult>,
  earlier?: { readonly store: Store; readonly runId: string },
): Promise<Driven> {
  using interruption = new Interruption();

  const timeline = stderr.isTerminal || isOnGitHub() ? new Timeline() : undefined;
  if (timeline && earlier) {
    await readJournal(earlier.store, earlier.runId, (entry) => entry && timeline.add(entry));
  }
  using job = isOnGitHub() ? new (await import("./views/github.ts")).Job(timeline!) : undefined;
  using live = stderr.isTerminal
    ? new (await import("./views/live.ts")).LiveView(stderr, timeline!)
    : undefined;
  const print = (text: string): void => (live ?? stderr).write(inert(text));

  const [story, ending] = [new Story(stderr), new Ending()];
  const result = await operation({
    signal: interruption.signal,
    logs: await ownLogs(),
    onGrants: bindPaths,
    onNote: (note) => print(`${oneLine(note, 1000)}\n`),
    onProgress: timeline?.report.bind(timeline),
    onEntry: (entry) => {
      timeline?.add(entry);
      ending.add(entry);
      const text = story.tell(entry) + (entry.type === "meta" ? `Run ${entry.runId}\n` : "");
      if (text) print(text);
    },
  });
  live?.[Symbol.dispose]();
  await job?.conclude(result);
  const unfinished = result.status === "running";
  if (interruption.exitCode && unfinished) {
    stderr.line(`Interrupted. Go on with: ${suggest("resume", result.runId)}`);
  }
  const json = { ...result, next: nextCommands(result) };
  return {
    json,
    text: () =>
      inert(
        [...describeOutput(result), ending.text(result, dirname(result.journal), stdout)].join(
          "\n",
        ),
      ),
    exitCode: unfinished ? interruption.exitCode ?? 0 : result.status === "done" ? 0 : 1,
  };
}

function describeOutput({ output }: RunResult): string[] {
  const fields = Object.entries(output ?? {}).filter(([name, value]) =>
    name !== "verdict" || value !== "success"
  );
  return fields.map(([name, value]) =>
    printable(`${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
  );
}
