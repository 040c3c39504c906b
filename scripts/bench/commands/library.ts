/** The library's calls, each from a script of its own that imports the source. */

import { PROJECT } from "../../build/bundle.ts";
import { LEDGER, type Scene, type TimeOptions, times } from "./stage.ts";

const PRELUDE = `
import * as vernier from "${PROJECT}/lib/mod.ts";
await using store = await vernier.openStore();
const functions = {
  mine({ spec }) {
    Deno.writeTextFileSync(spec.stepId + ".txt", spec.prompt);
    return { output: {}, usage: vernier.NO_USAGE };
  },
};
const [runId] = await store.runIds("");
`;

export const library: Scene = {
  size: 20,
  unit: "steps that write a file",
  async play(stage, size) {
    const effects = { allow: ["*.txt"] };
    const steps = times(size, (n) => ({ id: `s${n}`, executor: "mine", prompt: "Go.", effects }));
    stage.write("loop.json", {
      id: "library",
      steps: [...steps, { id: "gate", set: {}, approval: true }],
    });
    await stage.commit();
    stage.env.DENO_DIR =
      JSON.parse(await stage.sh(`HOME=${Deno.env.get("HOME")} ${Deno.execPath()} info --json`))
        .denoDir;
    const call = async (name: string, args: string, options?: TimeOptions): Promise<void> => {
      const script = stage.write(".git/script.js", `${PRELUDE}await vernier.${name}(${args});`);
      const deno = [Deno.execPath(), "run", "-A", "--config", `${PROJECT}/deno.json`, script];
      await stage.timeProgram(`${name}()`, deno, options);
    };
    const clean = async (): Promise<void> => void await stage.sh("rm -f *.txt");
    await call("loadLoop", '"loop.json"');
    await call("runLoop", 'store, await vernier.loadLoop("loop.json"), { functions }', {
      ...LEDGER,
      prepare: clean,
    });
    await call("answerRun", 'store, runId, { verb: "approve" }', LEDGER);
    await call("resumeRun", "store, runId, { functions }", LEDGER);
    await call("readRun", "store, runId");
    await call("diffRun", "store, runId, {}");
    await call("restoreRun", "store, runId, {}");
  },
};
