/** Reads the JSONC that people write, and points at the line and column of a mistake. */

import {
  findNodeAtLocation,
  type Node,
  parse,
  parseTree,
  printParseErrorCode,
  visit,
} from "jsonc-parser";
import type * as z from "zod/mini";
import { type ErrorType, VernierError } from "./errors.ts";
import { readUserText } from "./fs.ts";
import { type Path, type Problem, validate } from "./validate.ts";

export const DEEPEST_NESTING = 64;
const DIALECT = { allowTrailingComma: true };
const MOST_PROBLEMS_SHOWN = 10;

/** A value that knows where it came from, so that later checks can point there too. */
export interface Document {
  /** A file's path, or a description such as `--input`. */
  readonly name: string;
  readonly value: unknown;
  /** The error to throw for these mistakes. */
  reject(problems: readonly Problem[]): VernierError;
}

export async function readDocument(path: string, type?: ErrorType): Promise<Document> {
  return parseDocument(await readUserText(path), path === "-" ? "stdin" : path, type);
}

export function parseDocument(
  text: string,
  name: string,
  type: ErrorType = "config_error",
): Document {
  const place = (offset: number): string => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    return `${name}:${lines.length}:${[...lines.at(-1)!].length + 1}`;
  };
  inspect(text, (offset, cause) => {
    throw new VernierError(type, `${place(offset)}: ${cause}`);
  });
  // A tree takes many times the memory of the value, so only a mistake gets one.
  let tree: Node | undefined;
  return documentOf(parse(text, [], DIALECT), name, type, ({ path, atKey }) => {
    tree ??= parseTree(text, [], DIALECT)!;
    for (let length = path.length;; length--) {
      const node = findNodeAtLocation(tree, path.slice(0, length));
      if (node) return place((atKey && length === path.length ? node.parent! : node).offset);
    }
  });
}

/** Fails at the first thing that is not JSON, or that would not be read as it was written. */
function inspect(text: string, fail: (offset: number, cause: string) => never): void {
  const keys: (Set<string> | undefined)[] = [];
  const enter = (offset: number, own?: Set<string>): void => {
    if (keys.push(own) <= DEEPEST_NESTING) return;
    fail(offset, `nested more than ${DEEPEST_NESTING} levels deep.`);
  };
  visit(text, {
    onObjectBegin: (offset) => enter(offset, new Set()),
    onArrayBegin: (offset) => enter(offset),
    onObjectEnd: () => void keys.pop(),
    onArrayEnd: () => void keys.pop(),
    onObjectProperty(key, offset) {
      if (key === "__proto__") fail(offset, `"${key}" cannot be a key.`);
      if (keys.at(-1)!.has(key)) fail(offset, `"${key}" is given twice.`);
      keys.at(-1)!.add(key);
    },
    onLiteralValue(value, offset, length) {
      if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return;
      const written = text.slice(offset, offset + length);
      const isKept = /^-?\d+$/.test(written) ? String(value) === written : Number.isFinite(value);
      if (!isKept) fail(offset, "this number is too large to be kept exactly. Put it in quotes.");
    },
    onError(error, offset, length) {
      const cause = printParseErrorCode(error).replace(/\B[A-Z]/g, " $&").toLowerCase();
      const found = text.slice(offset, offset + Math.min(length, 30));
      fail(offset, `not valid JSON: ${cause}${found && ` at ${JSON.stringify(found)}`}.`);
    },
  }, DIALECT);
}

/** A document for a value that no text stands behind. */
export function documentOf(
  value: unknown,
  name: string,
  type: ErrorType = "config_error",
  locate: (problem: Problem) => string = () => name,
): Document {
  const reject = (problems: readonly Problem[]): VernierError => {
    const lines = problems.slice(0, MOST_PROBLEMS_SHOWN).map((problem) => {
      const path = formatPath(problem.atKey ? problem.path.slice(0, -1) : problem.path);
      return `${locate(problem)}: ${path && `${path}: `}${problem.message}`;
    });
    const rest = problems.length - lines.length;
    return new VernierError(type, [...lines, ...(rest ? [`and ${rest} more.`] : [])].join("\n"));
  };
  return { name, value, reject };
}

/** The document's value as `schema` reads it. */
export function conform<T>(document: Document, schema: z.core.$ZodType<T>): T {
  const result = validate(schema, document.value);
  if ("problems" in result) throw document.reject(result.problems);
  return result.value;
}

export function formatPath(path: Path): string {
  return path.map((part) => typeof part === "number" ? `[${part}]` : `.${part}`).join("")
    .replace(/^\./, "");
}
