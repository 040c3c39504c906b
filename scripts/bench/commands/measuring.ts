/** The commands that measure agents' work: usage, outcomes and pilots. */

import { sleep } from "../../../lib/platform/time.ts";
import { writeClaudeHome, writePiSessions } from "../usage_corpus.ts";
import { AGENT, LEDGER, type Scene, times } from "./stage.ts";

export const transcripts: Scene = {
  size: 50,
  unit: "MB of transcripts",
  async play(stage, size) {
    stage.env.HOME = stage.folder;
    writeClaudeHome(stage.folder, size * 1e6, size * 2);
    writePiSessions(stage.folder, size * 1e6, size * 2);
    // A file that was changed in the last second is not yet trusted by its times alone.
    await sleep(1200);
    await stage.time("usage --no-cache");
    await stage.time("usage");
    await stage.time("usage --html", "page.html");
    await stage.time("usage save", "", LEDGER);
    await stage.time("usage --by", "session");
    await stage.time("subagents", "--sessions sessions");
  },
};

export const outcomes: Scene = {
  size: 200,
  unit: "outcomes",
  async play(stage, size) {
    const add = "--task TASK --variant VARIANT --outcome accepted --tokens 900 --file rows.jsonl";
    await stage.vernier(`outcome add ${add}`);
    const row = Deno.readTextFileSync(`${stage.folder}/rows.jsonl`);
    const rows = times(
      size,
      (n) => row.replace("TASK", `task ${n >> 1}`).replace("VARIANT", n % 2 ? "new" : "old"),
    );
    stage.write("rows.jsonl", rows.join(""));
    await stage.time("outcome add", add, { changes: ["rows.jsonl"] });
    await stage.time("outcome list", "--file rows.jsonl");
    await stage.time("outcome compare", "old new --file rows.jsonl");
  },
};

export const pilots: Scene = {
  size: 4,
  unit: "cases",
  async play(stage, size) {
    stage.write("agent.sh", AGENT);
    stage.write("vernier.config.json", { executors: { mine: { run: ["./agent.sh"] } } });
    for (const prompt of ["old", "new"]) {
      const step = { id: "work", executor: "mine", prompt, effects: { allow: ["**"] } };
      stage.write(`${prompt}.json`, { id: "try", steps: [step] });
    }
    times(10, (n) => stage.write(`fixture/${n}.txt`, `${n} `.repeat(500)));
    const accept = [{ run: ["test", "-f", "solved"] }];
    stage.write("pilot.json", {
      variants: { baseline: { loop: "old.json" }, candidate: { loop: "new.json" } },
      cases: times(size, (n) => ({ id: `case-${n}`, fixture: "fixture", accept })),
      limits: { runs: 2 * size },
    });
    await stage.time("pilot run", "pilot.json --live --output out", { changes: ["out"] });
    await stage.time("pilot resume", "out");
    await stage.time("pilot rescore", "out", { changes: ["out"] });
    await stage.time("pilot report", "out");
    await stage.time("pilot review", "out 001-baseline");
  },
};
