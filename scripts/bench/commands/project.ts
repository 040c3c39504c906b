/** The commands that work on a whole project or store. */

import { Cluster } from "../../../tests/support/postgres.ts";
import { LEDGER, type Scene, type Stage, times } from "./stage.ts";

/** Makes one run, and then copies of it under other ids. */
async function copiesOfRun(stage: Stage, count: number): Promise<void> {
  const steps = ["plan", "write", "check", "report"].map((id) => ({ id, run: ["echo", id] }));
  stage.write("loop.json", { id: "many", steps });
  const { runId } = await stage.vernier("run loop.json");
  const folder = `${stage.folder}/.vernier/runs/${runId}`;
  const files = [...Deno.readDirSync(folder)].filter(({ isFile }) => isFile)
    .map(({ name }) => [name, Deno.readTextFileSync(`${folder}/${name}`)] as const);
  times(count - 1, (n) => {
    const id = runId!.replace(/\w{6}$/, n.toString(16).padStart(6, "0"));
    for (const [name, text] of files) {
      stage.write(`.vernier/runs/${id}/${name}`, text.replaceAll(runId!, id));
    }
  });
}

export const manyRuns: Scene = {
  size: 100,
  unit: "runs",
  async play(stage, size) {
    await copiesOfRun(stage, size);
    await stage.time("runs");
    await stage.time("stats");
    await stage.time("stats --html", "page.html");
    await stage.time("verify");
    await stage.time("store copy", ".vernier copy", { changes: ["copy"] });
    await stage.time("prune", "--older-than 1ms --keep 1 --yes", LEDGER);
  },
};

export const registry: Scene = {
  size: 10,
  unit: "loops and skills",
  async play(stage, size) {
    times(size, (n) => {
      const step = { id: "work", executor: "mine", prompt: "{{ task }}", skills: [`skill-${n}`] };
      stage.write(`loops/${n}.jsonc`, { id: `l${n}`, input: { task: "string" }, steps: [step] });
      stage.write(
        `skills/skill-${n}/SKILL.md`,
        `---\nname: skill-${n}\ndescription: Does thing ${n}.\n---\n${"Do it well.\n".repeat(200)}`,
      );
    });
    const executors = { mine: { run: ["true"] } };
    stage.write("vernier.config.jsonc", {
      loops: ["loops/*.jsonc"],
      skills: ["skills"],
      executors,
    });
    await stage.time("loops");
    await stage.time("skills");
    await stage.time("doctor");
    await stage.time("init", "smoke", { changes: ["loops", "vernier.config.jsonc"] });
    await stage.time("completions", "bash");
  },
};

export const team: Scene = {
  size: 10,
  unit: "queued runs",
  async play(stage, size) {
    await using cluster = await Cluster.create();
    await copiesOfRun(stage, 1);
    const queue = async (): Promise<void> => {
      for (let n = 0; n < size; n++) await stage.vernier("submit loop.json");
    };
    stage.env.VERNIER_STORE = await cluster.database();
    await stage.time("worker", "--until-idle --concurrency 4", { prepare: queue });
    await stage.time("submit", "loop.json");
  },
};
