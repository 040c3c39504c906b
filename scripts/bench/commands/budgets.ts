/** The commands under `vernier budget`, from a start through a handoff to the close. */

import { LEDGER, type Scene, type Stage, times } from "./stage.ts";

async function lengthen(stage: Stage, run: string, checks: number): Promise<void> {
  for (const _ of [1, 2]) {
    await stage.vernier(`budget check --run ${run} --step a --next a --projected 1k`);
  }
  repeatLastCheck(`${stage.folder}/.vernier/budgets/${run}.jsonl`, checks);
}

/** Appends copies of what the last check stored, with the next ids. */
export function repeatLastCheck(ledger: string, count: number): void {
  const last = Deno.readTextFileSync(ledger).trimEnd().split("\n").at(-1)!;
  const copies = times(
    count,
    (index) => `${last.replace(/-r(\d+)"/g, (_, serial) => `-r${Number(serial) + index + 1}"`)}\n`,
  );
  Deno.writeTextFileSync(ledger, copies.join(""), { append: true });
}

export const budgets: Scene = {
  size: 200,
  unit: "earlier checks",
  async play(stage, size) {
    stage.write("bin/claude", "#!/bin/sh\n");
    stage.env.PATH = `${stage.folder}/bin:/usr/bin:/bin`;
    stage.env.API_KEY = "a-dummy-key-for-the-bench";
    await stage.commit();
    const json = async (name: string, rest: string): Promise<Record<string, string>> =>
      JSON.parse(await stage.time(`budget ${name}`, `${rest} --json`, LEDGER));
    const { runId } = await json("start", "--token-cap 999999M --meter estimate");
    await lengthen(stage, runId!, size);
    const run = `--run ${runId}`;
    const dispatch = `${run} --step a --next dispatch:reader --projected 1k`;

    await json("settle", `${run} --reservation ${(await json("check", dispatch)).reservationId}`);
    const unused = await stage.vernier(`budget check ${dispatch}`);
    await json("release", `${run} --reservation ${unused.reservationId}`);
    await json("note", `${run} --step a`);
    await json("status", run);
    await json("resume", `${run} --token-cap 9999999M --approved-by bench --words more`);
    const event = stage.write(".git/event.json", { session_id: "none", tool_name: "Bash" });
    await stage.time("budget hook", run, { stdin: event });
    const line = `${JSON.stringify({ type: "assistant", text: "Reading on. ".repeat(100) })}\n`;
    await stage.time("budget mask", "", { stdin: stage.write(".git/log", line.repeat(size)) });

    const { handoff, returnFile } = await json("handoff", `${run} --from b --to c --sub-cap 1M`);
    const child = await json("verify-handoff", `--in ${handoff} --meter estimate`);
    await json("return", `--run ${child.runId} --to c --changed nothing`);
    await json("reconcile", `${run} --return ${returnFile}`);
    await json("close", run);

    const other = await stage.vernier("budget start --token-cap 999999M --meter estimate");
    await lengthen(stage, other.runId!, size);
    const brief = await stage.vernier(
      `budget handoff --run ${other.runId} --from b --to c --sub-cap 1M`,
    );
    await json("launch", `--in ${brief.handoff}`);
  },
};
