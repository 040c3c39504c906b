/** Loads a loop from a file or a value. No code runs. */

import { messageOf, unknownName, usageError, VernierError } from "../platform/errors.ts";
import { exists, readUserText } from "../platform/fs.ts";
import { conform, type Document, documentOf, readDocument } from "../platform/jsonc.ts";
import { dirname, resolve } from "../platform/path.ts";
import type { Path } from "../platform/validate.ts";
import { compile } from "./compile.ts";
import { type Config, loopFiles } from "./config.ts";
import { LOOP_SCHEMA, type LoopDefinition, type StepDefinition } from "./format.ts";
import { checkNames } from "./names.ts";
import type { Plan } from "./plan.ts";

export interface Loop {
  readonly plan: Plan;
  /** Points at the place of a mistake that is found later. */
  readonly document: Document;
  /** The absolute path of its file. */
  readonly source?: string;
  readonly promptFiles: readonly string[];
}

export async function loadLoop(file: string): Promise<Loop> {
  const source = resolve(file);
  return { ...await loopFrom(await readDocument(file), dirname(source)), source };
}

/** Checks a loop that a script made. Paths in it are relative to `folder`. */
export function defineLoop(definition: LoopDefinition, folder = "."): Promise<Loop> {
  return loopFrom(documentOf(definition, `loop ${definition?.id}`), folder);
}

/** A run's copy of its loop. It was checked when the run began, by the rules of that release. */
export function planOfCopy(definition: LoopDefinition): Promise<Plan> {
  return compile(definition, documentOf(definition, `loop ${definition.id}`));
}

async function loopFrom(document: Document, folder: string): Promise<Loop> {
  const definition = conform(document, LOOP_SCHEMA);
  if (definition.ledger) definition.ledger.root = resolve(folder, definition.ledger.root);

  const promptFiles: string[] = [];
  const readPrompts = async (steps: StepDefinition[], at: Path): Promise<void> => {
    for (const [index, step] of steps.entries()) {
      if (step.parallel) await readPrompts(step.parallel, [...at, index, "parallel"]);
      if (step.steps) await readPrompts(step.steps, [...at, index, "steps"]);
      if (step.promptFile === undefined || !step.executor) continue;
      const file = resolve(folder, step.promptFile);
      promptFiles.push(file);
      try {
        if (step.prompt !== undefined) throw new Error('give "prompt" or "promptFile", not both.');
        step.prompt = (await readUserText(file)).replaceAll("\r\n", "\n");
        if (step.prompt.trim() === "") throw new Error(`${step.promptFile} is empty.`);
        delete step.promptFile;
      } catch (error) {
        throw document.reject([{ path: [...at, index, "promptFile"], message: messageOf(error) }]);
      }
    }
  };
  await readPrompts(definition.steps, ["steps"]);

  const plan = await compile(definition, document);
  const problems = checkNames(plan);
  if (problems.length > 0) throw document.reject(problems);
  return { plan, document, promptFiles };
}

/** A file that the config registers, with its loop or with what is wrong with it. */
export type Registration =
  | { readonly source: string; readonly loop: Loop; readonly error?: undefined }
  | { readonly source: string; readonly loop?: undefined; readonly error: VernierError };

export async function registeredLoops(config: Config): Promise<Registration[]> {
  const registrations: Registration[] = [];
  for (const source of await loopFiles(config)) {
    try {
      const loop = await loadLoop(source);
      const twin = registrations.find((other) => other.loop?.plan.id === loop.plan.id);
      if (twin) {
        throw new VernierError(
          "config_error",
          `${twin.source} and ${source} both have the id "${loop.plan.id}".`,
        );
      }
      registrations.push({ source, loop });
    } catch (error) {
      if (!(error instanceof VernierError)) throw error;
      registrations.push({ source, error });
    }
  }
  return registrations;
}

/** `name` is a loop file, or the id of a loop that the config registers. */
export async function findLoop(name: string, config: Config): Promise<Loop> {
  if (/\/|\.jsonc?$/.test(name)) return await loadLoop(name);
  const registrations = await registeredLoops(config);
  const errors = registrations.flatMap(({ error }) => error ?? []);
  const clash = errors.find(({ message }) => message.endsWith(`the id "${name}".`));
  if (clash) throw clash;
  const loops = registrations.flatMap(({ loop }) => loop ?? []);
  const found = loops.find(({ plan }) => plan.id === name);
  if (found) return found;
  if (errors.length > 0) {
    throw new VernierError("config_error", errors.map(({ message }) => message).join("\n"));
  }
  if (exists(name) && Deno.statSync(name).isFile) return await loadLoop(name);
  const advice = config.file ? "" : " Name a loop file, or run `vernier init` to start a config.";
  throw usageError(unknownName("loop", name, loops.map(({ plan }) => plan.id)) + advice);
}
