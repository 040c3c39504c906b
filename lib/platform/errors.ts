/** The errors that vernier raises on purpose, each with the exit code that it stands for. */

import { closestMatch } from "leven";
import { someOf } from "./text.ts";

const EXIT_CODES = {
  usage_error: 2,
  config_error: 2,
  skill_error: 2,
  invalid_value: 2,
  permission_denied: 2,
  lease_held: 3,
  ledger_damaged: 1,
  error: 1,
} as const;

export type ErrorType = keyof typeof EXIT_CODES;

/** A failure whose message is complete: it is shown as it is, with no stack trace. */
export class VernierError extends Error {
  override readonly name = "VernierError";
  readonly type: ErrorType;
  readonly exitCode: number;

  constructor(type: ErrorType, message: string, options?: ErrorOptions) {
    super(message, options);
    this.type = type;
    this.exitCode = EXIT_CODES[type];
  }
}

export function usageError(message: string): VernierError {
  return new VernierError("usage_error", message);
}

export function isError(thrown: unknown, type: ErrorType): thrown is VernierError {
  return thrown instanceof VernierError && thrown.type === type;
}

/** The failure that came first, where a clean-up after it failed too. */
export function firstFailure(error: unknown): unknown {
  return error instanceof SuppressedError ? firstFailure(error.suppressed) : error;
}

export function messageOf(thrown: unknown): string {
  const error = firstFailure(thrown);
  return error instanceof Error ? error.message : String(error);
}

const MOST_NAMES_LISTED = 40;

/** Words an unknown name, with the nearest known one and those that exist. */
export function unknownName(kind: string, name: string, known: Iterable<string>): string {
  const names = [...new Set(known)];
  if (names.length === 0) return `unknown ${kind} "${name}"; there are none.`;
  const nearest = closestMatch(name, names, { maxDistance: Math.max(2, name.length >> 1) });
  const guess = nearest === undefined ? "" : ` Did you mean "${nearest}"?`;
  return `unknown ${kind} "${name}".${guess} Known: ${someOf(names, MOST_NAMES_LISTED)}.`;
}
