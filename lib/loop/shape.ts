/** The `input` and `output` of a loop or step: a shorthand of field types, or a JSON Schema. */

import * as z from "zod/mini";
import type { Values } from "../agents/executor.ts";
import { messageOf, unknownName } from "../platform/errors.ts";
import { formatPath } from "../platform/jsonc.ts";
import { isObject } from "../platform/lines.ts";
import { type Path, type Problem, validate, type Validated } from "../platform/validate.ts";

export interface Shape {
  /** The names of its fields. */
  readonly fields: readonly string[];
  /** Whether fields that it does not name pass through. */
  readonly open: boolean;
  readonly jsonSchema: Values;
  /** Checks a value, fills in defaults, and drops the fields that a shorthand does not name. */
  parse(value: unknown): Validated<Values>;
}

type Pair = readonly [validator: z.ZodMiniType, jsonSchema: Values];

const MOST_PROBLEMS_DESCRIBED = 50;

const TYPES: Readonly<Record<string, Pair>> = {
  string: [z.string(), { type: "string" }],
  number: [z.number(), { type: "number" }],
  integer: [z.int(), { type: "integer" }],
  boolean: [z.boolean(), { type: "boolean" }],
  object: [z.looseObject({}), { type: "object" }],
  array: [z.array(z.unknown()), { type: "array", items: {} }],
  any: [z.unknown(), {}],
};

/** Mistakes in `declared` are added to `problems`. */
export async function shapeOf(declared: Values, path: Path, problems: Problem[]): Promise<Shape> {
  // `{ "type": "object" }` alone is a schema; `{ "type": "string" }` is a field called type.
  const isSchema = "$schema" in declared || (declared.type === "object" &&
    (isObject(declared.properties) || Object.keys(declared).length === 1 ||
      Object.values(declared).some((value) => typeof value !== "string")));
  const [validator, jsonSchema] = isSchema
    ? await fromJsonSchema(declared, path, problems)
    : fromShorthand(declared, path, problems);
  return {
    fields: Object.keys(jsonSchema.properties ?? {}),
    open: isSchema && declared.additionalProperties !== false,
    jsonSchema,
    parse: (value) => validate(validator, value) as Validated<Values>,
  };
}

export function describeProblems(problems: readonly Problem[]): string[] {
  const rest = problems.length - MOST_PROBLEMS_DESCRIBED;
  return problems.slice(0, MOST_PROBLEMS_DESCRIBED)
    .map(({ path, message }) => `${formatPath(path) || "the value"}: ${message}`)
    .concat(rest > 0 ? [`and ${rest} more.`] : []);
}

async function fromJsonSchema(schema: Values, path: Path, problems: Problem[]): Promise<Pair> {
  const { fromJSONSchema } = await import("./json_schema.ts");
  try {
    return [fromJSONSchema(schema) as unknown as z.ZodMiniType, schema];
  } catch (error) {
    problems.push({ path, message: `not a usable JSON Schema: ${messageOf(error)}` });
    return TYPES.any!;
  }
}

function fromShorthand(declared: unknown, path: Path, problems: Problem[]): Pair {
  const listOf = ([item, items]: Pair): Pair => [z.array(item), { type: "array", items }];
  if (typeof declared === "string") {
    if (declared.endsWith("[]")) {
      return listOf(fromShorthand(declared.slice(0, -2), path, problems));
    }
    if (Object.hasOwn(TYPES, declared)) return TYPES[declared]!;
    problems.push({ path, message: unknownName("type", declared, Object.keys(TYPES)) });
  } else if (Array.isArray(declared) && declared.length === 1) {
    return listOf(fromShorthand(declared[0], [...path, 0], problems));
  } else if (isObject(declared)) {
    const fields = Object.entries(declared).map(([key, type]) => {
      const marked = typeof type === "string" && type.endsWith("?");
      const pair = fromShorthand(marked ? type.slice(0, -1) : type, [...path, key], problems);
      return { name: key.replace(/\?$/, ""), optional: marked || key.endsWith("?"), pair };
    });
    const shape = fields.map((
      { name, optional, pair: [type] },
    ) => [name, optional ? z.nullish(type) : type]);
    return [z.object(Object.fromEntries(shape)), {
      type: "object",
      properties: Object.fromEntries(fields.map(({ name, pair }) => [name, pair[1]])),
      required: fields.filter(({ optional }) => !optional).map(({ name }) => name),
      additionalProperties: false,
    }];
  } else {
    problems.push({
      path,
      message: 'must be a type such as "string" or "number[]", or more fields.',
    });
  }
  return TYPES.any!;
}
