/** Checks a value against a zod schema, and words what is wrong for a person. */

import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { unknownName } from "./errors.ts";

export type Path = readonly (string | number)[];

export interface Problem {
  readonly path: Path;
  readonly message: string;
  /** The mistake is in the last key of `path`, not in its value. */
  readonly atKey?: boolean;
}

export type Validated<T> = { readonly value: T } | { readonly problems: readonly Problem[] };

const { localeError } = english();

export function validate<T>(schema: z.core.$ZodType<T>, value: unknown): Validated<T> {
  try {
    const result = z.safeParse(schema, value, { error: word });
    return result.success
      ? { value: result.data }
      : { problems: problemsOf(result.error.issues, []) };
  } catch (error) {
    // zod passes a list's mistakes as arguments, of which a call takes only so many.
    if (!(error instanceof RangeError)) throw error;
    return { problems: [{ path: [], message: "has more mistakes than can be listed." }] };
  }
}

function word(issue: z.core.$ZodRawIssue): ReturnType<z.core.$ZodErrorMap> {
  if (issue.code === "unrecognized_keys") {
    const known = Object.keys((issue.inst as z.core.$ZodObject)._zod.def.shape);
    return JSON.stringify(issue.keys.map((key) => unknownName("key", key, known)));
  }
  if (issue.code === "invalid_value" && typeof issue.input === "string") {
    return unknownName("value", issue.input, issue.values.map(String));
  }
  return issue.input === undefined ? "is missing." : localeError(issue);
}

function problemsOf(issues: readonly z.core.$ZodIssue[], base: Path): Problem[] {
  return issues.flatMap((issue): Problem[] => {
    const path = [...base, ...issue.path as Path];
    if (issue.code === "unrecognized_keys") {
      const messages: string[] = JSON.parse(issue.message);
      return issue.keys.map((key, n) => ({
        path: [...path, key],
        message: messages[n]!,
        atKey: true,
      }));
    }
    if (issue.code === "invalid_union") {
      // The alternative of the right type is the one that was meant.
      const meant = issue.errors.find((alternative) =>
        !alternative.some(({ code, path }) => code === "invalid_type" && path.length === 0)
      );
      if (meant) return problemsOf(meant, path);
    }
    return [{ path, message: issue.message.replace(/^Invalid input: /, "") }];
  });
}
