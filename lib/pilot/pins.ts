/** Fixes, step by step, what a loop leaves open: its physical model, its skills and its limits. */

import { hasFlag } from "../agents/adapter.ts";
import { isAgent } from "../agents/registry.ts";
import { fallbackOf, type Wiring } from "../engine/wiring.ts";
import type { LoopDefinition, StepDefinition, TaskDefinition } from "../loop/format.ts";
import type { Task } from "../loop/plan.ts";
import { usageError, VernierError } from "../platform/errors.ts";
import { loginFor, thinkingOf } from "./access.ts";
import type { PilotDefinition } from "./format.ts";
import type { Model } from "./protocol.ts";

/** For a step that neither the pilot nor its loop bounds. */
export const DEFAULT_BOUNDS = { turns: 50, outputTokens: 32_000 } as const;
const MODEL_FLAGS = ["--model", "-m", "--provider", "--fallback-model", "--profile"];

type Bound = keyof typeof DEFAULT_BOUNDS;

export class Pins {
  readonly models: Model[] = [];
  /** The steps whose limit on turns is not the loop's own. */
  readonly boundSteps: string[] = [];
  readonly loosest: Record<Bound, number> = { turns: 0, outputTokens: 0 };
  /** The logins and models that could not be found. */
  readonly problems: string[] = [];
  readonly #settings: Wiring["settings"];
  readonly #limits: PilotDefinition["limits"];
  readonly #pinned = new Map<string, Partial<TaskDefinition>>();

  constructor(settings: Wiring["settings"], limits: PilotDefinition["limits"]) {
    [this.#settings, this.#limits] = [settings, limits];
  }

  /** `model` is the variant's, which overrides the step's. */
  async add(task: Task, model = task.definition.model): Promise<void> {
    const { path, definition: { args, limits = {} } } = task;
    const spare = fallbackOf(task);
    if ((limits.turns ?? Infinity) >= (this.#limits.turns ?? Infinity)) this.boundSteps.push(path);
    this.#pinned.set(path, {
      model: await this.#physical({ executor: this.#settings.bindings[path], model, args }),
      fallback: spare &&
        { ...spare, executor: spare.executor!, model: await this.#physical(spare) },
      skills: this.#settings.skills[path]?.map(({ name }) => name),
      limits: {
        turns: this.#bound("turns", limits.turns),
        outputTokens: this.#bound("outputTokens", limits.outputTokens),
      },
    });
  }

  appliedTo(loop: LoopDefinition): LoopDefinition {
    const steps = mapTasks(loop.steps, (step, path) => ({ ...step, ...this.#pinned.get(path) }));
    return { ...loop, steps };
  }

  #bound(bound: Bound, own: number | undefined): number {
    const given = [this.#limits[bound], own].filter((limit) => limit !== undefined);
    const limit = given.length > 0 ? Math.min(...given) : DEFAULT_BOUNDS[bound];
    this.loosest[bound] = Math.max(this.loosest[bound], limit);
    return limit;
  }

  async #physical(
    { executor: agent = "", model: asked, args = [] }: Pick<
      TaskDefinition,
      "executor" | "model" | "args"
    >,
  ): Promise<string | undefined> {
    if (!isAgent(agent) || this.#settings.executors[agent]) return asked;
    if (hasFlag(args, MODEL_FLAGS)) {
      throw usageError(
        `a pilot records its model, so name ${agent}'s with "model", not in "args".`,
      );
    }
    try {
      const login = await loginFor(agent, asked);
      const { provider, model } = login;
      const isKnown = this.models.some((one) => one.agent === agent && one.model === model);
      if (!isKnown) {
        this.models.push({ agent, provider, model, thinking: thinkingOf(agent, login) });
      }
      return model;
    } catch (error) {
      if (!(error instanceof VernierError)) throw error;
      this.problems.push(error.message);
      return asked;
    }
  }
}

/** Replaces each step that does work itself, those inside groups too. */
export function mapTasks(
  steps: readonly StepDefinition[],
  change: (task: TaskDefinition, path: string) => TaskDefinition,
): StepDefinition[] {
  return steps.map((step) => {
    const key = (["parallel", "steps"] as const).find((key) => step[key]);
    return key
      ? { ...step, [key]: step[key]!.map((member) => change(member, `${step.id}/${member.id}`)) }
      : change(step, step.id);
  });
}
