/** The commands that work on one run. */

import { AGENT, LEDGER, type Scene, times } from "./stage.ts";

export const longRun: Scene = {
  size: 20,
  unit: "command steps",
  async play(stage, size) {
    const contract = [{ id: "counted", when: "iteration > 0" }];
    const steps = times(size, (n) => ({ id: `s${n}`, run: ["echo", String(n)], contract }));
    const last = [{ id: "gate", set: {}, approval: true }, { id: "fails", run: ["false"] }];
    stage.write("loop.json", { id: "long", steps: [...steps, ...last] });
    await stage.commit();
    await stage.time("run", "loop.json", { ...LEDGER, exitCode: 1 });
    await stage.time("approve", "latest", LEDGER);
    await stage.time("tick", "latest", LEDGER);
    await stage.time("resume", "latest", { ...LEDGER, exitCode: 1 });
    await stage.time("show", "latest");
    await stage.time("show --json", "latest");
    await stage.time("report", "latest --html .git/page.html");
    await stage.time("store evidence", "latest");
    await stage.time("permissions", "loop.json");
    await stage.time("retry", "latest", LEDGER);
    await stage.time("cancel", "latest", LEDGER);
  },
};

export const items: Scene = {
  size: 500,
  unit: "items of a `forEach`",
  async play(stage, size) {
    const step = { id: "each", forEach: "list", set: { upper: "{{ item | upcase }}" } };
    stage.write("loop.json", { id: "items", steps: [step] });
    stage.write("input.json", { list: times(size, (n) => `item ${n}`) });
    await stage.time("run --input-file", "input.json loop.json", LEDGER);
    await stage.time("show", "latest");
    await stage.time("report", "latest --html page.html");
  },
};

export const workTree: Scene = {
  size: 1500,
  unit: "files, one in 30 changed",
  async play(stage, size) {
    times(size, (n) => stage.write(`src/${n % 30}/${n}.ts`, `export const n = ${n};\n`.repeat(20)));
    stage.write("agent.sh", `${AGENT}for file in src/0/*; do echo "// $$" >> $file; done\n`);
    stage.write("vernier.config.json", { executors: { mine: { run: ["./agent.sh"] } } });
    stage.write("check.sh", "#!/bin/sh\ntest -f solved\n");
    await stage.commit();
    const work = { changes: ["solved"] };
    await stage.time("do", "task --agent mine --until ./check.sh", work);
    await stage.time("diff", "latest");
    const undo = async (): Promise<void> => void await stage.vernier("restore latest --undo");
    await stage.vernier("restore latest");
    await stage.time("restore", "latest", { prepare: undo });
    await stage.time("do --worktree", "task --agent mine --until ./check.sh");
  },
};
