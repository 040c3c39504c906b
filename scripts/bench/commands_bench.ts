/** Every command and library call, on a usual input and on ten times as much, with peak memory. */

import type { Route } from "../../commands/command.ts";
import { ROOT } from "../../commands/routes.ts";
import { formatCount } from "../../lib/platform/text.ts";
import { budgets } from "./commands/budgets.ts";
import { library } from "./commands/library.ts";
import { outcomes, pilots, transcripts } from "./commands/measuring.ts";
import { manyRuns, registry, team } from "./commands/project.ts";
import { items, longRun, workTree } from "./commands/runs.ts";
import { type Scene, Stage } from "./commands/stage.ts";
import type { Bench, Figure } from "./harness.ts";

const SCENES: readonly Scene[] = [
  longRun,
  items,
  workTree,
  manyRuns,
  registry,
  budgets,
  transcripts,
  outcomes,
  pilots,
  team,
  library,
];
const GROWTH = 10;
const MOST_MEGABYTES = 200;

export default async function* (bench: Bench): AsyncIterable<Figure> {
  const untimed = new Set(commandsOf(ROOT, []));
  for (const scene of SCENES) {
    const usual = await Stage.play(bench, scene, scene.size);
    const large = await Stage.play(bench, scene, scene.size * GROWTH);
    for (const [index, { name, ms, floorMs }] of usual.entries()) {
      const { ms: largeMs, megabytes } = large[index]!;
      untimed.delete(name.replace(/ --.*/, ""));
      yield {
        operation: `\`${name}\`, ${formatCount(scene.size)} ${scene.unit}`,
        measured: [
          `${(ms / floorMs).toFixed(1)}x an empty script (${ms.toFixed(0)} ms)`,
          `ten times as many: ${(largeMs / ms).toFixed(1)}x that, ${megabytes.toFixed(0)} MB`,
        ].join("; "),
        target: `at most ${GROWTH}x, under ${MOST_MEGABYTES} MB`,
        met: largeMs <= GROWTH * ms && megabytes < MOST_MEGABYTES,
      };
    }
  }
  if (untimed.size > 0) throw new Error(`no scene times ${[...untimed].join(", ")}`);
}

function commandsOf({ load, routes = {} }: Route, words: readonly string[]): string[] {
  const below = Object.entries(routes).flatMap(([word, route]) =>
    commandsOf(route, [...words, word])
  );
  return load ? [words.join(" "), ...below] : below;
}
