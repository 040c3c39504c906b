/** Finds, before anything runs, templates that cannot be parsed or that read a name nothing gives. */

import { unknownName } from "../platform/errors.ts";
import type { Path, Problem } from "../platform/validate.ts";
import type { StepDefinition, UntilDefinition } from "./format.ts";
import { isGroup, outputFields, type Plan, type Task } from "./plan.ts";
import { namesInExpression, namesInTemplate, templateProblem } from "./template.ts";

const BUILT_IN = ["runId", "stepId", "iteration", "attempt", "retryHint", "diff"];

export interface Vocabulary {
  /** The inputs that were given. Without them, a loop that declares none may read any name. */
  readonly inputs?: readonly string[];
  /** What a task's executor returns when the task declares no output, if that is known. */
  fieldsOf?(task: Task): readonly string[] | undefined;
}

export function checkNames(plan: Plan, vocabulary: Vocabulary = {}): Problem[] {
  const problems: Problem[] = [];
  const inputs = plan.input && !plan.input.open ? [] : vocabulary.inputs;
  const given = [
    plan.input?.fields ?? [],
    inputs,
    ...plan.steps.filter(isGroup).map((group) =>
      group.kind === "forEach" ? [group.path, "item"] : [group.path]
    ),
    ...plan.tasks.map((task) =>
      outputFields(task) ?? (task.output ? undefined : vocabulary.fieldsOf?.(task))
    ),
  ];
  const known = given.includes(undefined)
    ? undefined
    : new Set([...given.flat() as string[], ...BUILT_IN]);

  const inspect = (source: unknown, path: Path, namesIn = namesInTemplate): void => {
    if (typeof source === "object" && source !== null) {
      for (const [key, part] of Object.entries(source)) {
        inspect(part, [...path, Array.isArray(source) ? Number(key) : key]);
      }
    }
    if (typeof source !== "string") return;
    try {
      const unknown = namesIn(source).find((name) => known && !known.has(name));
      if (!unknown) return;
      problems.push({
        path,
        // Finding the nearest name takes a look at every other, and only a few mistakes are shown.
        get message(): string {
          return unknownName("name", unknown, known!);
        },
      });
    } catch (error) {
      problems.push({ path, message: templateProblem(error) });
    }
  };
  const inspectUntil = (until: UntilDefinition | undefined, at: Path): void => {
    inspect(until?.when, [...at, "when"], namesInExpression);
    inspect(until?.feedback, [...at, "feedback"]);
  };
  const inspectStep = (step: StepDefinition, at: Path): void => {
    for (const key of ["run", "set", "prompt"] as const) inspect(step[key], [...at, key]);
    inspect(step.forEach, [...at, "forEach"], namesInExpression);
    inspectUntil(step.until, [...at, "until"]);
    step.contract?.forEach((check, index) => {
      inspect(check.run, [...at, "contract", index, "run"]);
      inspect(check.when, [...at, "contract", index, "when"], namesInExpression);
    });
    for (const key of ["parallel", "steps"] as const) {
      step[key]?.forEach((member, index) => inspectStep(member, [...at, key, index]));
    }
  };
  plan.definition.steps.forEach((step, index) => inspectStep(step, ["steps", index]));
  inspectUntil(plan.definition.until, ["until"]);

  for (const field of plan.output?.jsonSchema.required as string[] ?? []) {
    if (!known || known.has(field) || field === "verdict") continue;
    const message = `no step gives this field: ${unknownName("name", field, known)}`;
    problems.push({ path: ["output", field], message });
  }
  return problems;
}
