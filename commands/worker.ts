import type { Status } from "../lib/ledger/summary.ts";
import { countFlag } from "../lib/platform/args.ts";
import { stderr } from "../lib/platform/terminal.ts";
import { oneLine } from "../lib/platform/text.ts";
import { work } from "../lib/queue/worker.ts";
import { confinementFrom, CONFINING_FLAGS } from "./_driving.ts";
import { Interruption } from "./_interruption.ts";
import { defineCommand } from "./command.ts";
import { requireDatabase } from "./store/shared.ts";

export default defineCommand({
  details: "On SIGTERM it ends its steps and hands their runs back to the queue.",
  example: "vernier worker --concurrency 4",
  flags: {
    concurrency: { value: "N", help: "How many runs to drive at once. Default: 1" },
    "until-idle": { help: "Exit once no run is queued, being driven or due within a minute" },
    ...CONFINING_FLAGS,
  },
  needs: ["write", "run"],
  async run({ flags, store: open }) {
    const concurrency = countFlag("concurrency", flags.concurrency) ?? 1;
    // Every run is driven with these, whatever its submitter asked for.
    const driving = confinementFrom(flags);
    const store = requireDatabase("worker", await open());

    using interruption = new Interruption();

    const say = (text: string): void => stderr.line(oneLine(text, 1000));
    const turns: Record<Status, number> = { done: 0, needs_human: 0, stopped: 0, running: 0 };
    say(`Driving runs from ${store.location}, ${concurrency} at a time.`);
    await work(store, {
      concurrency,
      untilIdle: flags["until-idle"],
      signal: interruption.signal,
      driving,
      onOutage: say,
      onNote: (runId, text) => say(`${runId}: ${text}`),
      onTurn: ({ runId, status, reason }) => {
        turns[status]++;
        const standing = status === "running" ? "handed back" : status;
        say(`${runId}: ${standing}${reason ? ` (${reason})` : ""}`);
      },
    });
    const { done, needs_human: needsHuman, stopped, running: handedBack } = turns;
    return {
      json: { done, needsHuman, stopped, handedBack },
      text: () =>
        `${done} done, ${needsHuman} for a person, ${stopped} stopped, ${handedBack} handed back.`,
    };
  },
});
