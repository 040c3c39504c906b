/** Amounts of tokens and dollars: how people write them, and how they add up. */

import { usageError } from "../platform/errors.ts";

export const UNITS = ["tokens", "usd"] as const;
export type Unit = typeof UNITS[number];

export type Sum = Readonly<Record<Unit, number>>;
/** `null` is no cap. */
export type Cap = Readonly<Record<Unit, number | null>>;
/** `null` is not known. */
export type Cost = Readonly<Record<Unit, number | null>>;

export const ZERO: Sum = { tokens: 0, usd: 0 };
export const NO_CAP: Cap = { tokens: null, usd: null };

/** Dollars are kept to 9 places, so that 0.1 + 0.2 fits in 0.3. */
function sumOf(tokens: number, usd: number): Sum {
  return { tokens: Math.ceil(tokens), usd: Math.round(usd * 1e9) / 1e9 };
}

export function inEachUnit(value: (unit: Unit) => number): Sum {
  return sumOf(value("tokens"), value("usd"));
}

/** What is not known adds nothing. */
export function plus(a: Sum, b: Cost): Sum {
  return sumOf(a.tokens + (b.tokens ?? 0), a.usd + (b.usd ?? 0));
}

/** How far `a` is above `b`: never below 0. */
export function beyond(a: Sum, b: Sum): Sum {
  return sumOf(Math.max(0, a.tokens - b.tokens), Math.max(0, a.usd - b.usd));
}

export function larger(a: Sum, b: Sum): Sum {
  return inEachUnit((unit) => Math.max(a[unit], b[unit]));
}

export function known(cost: Cost): Sum {
  return plus(ZERO, cost);
}

/** An estimate with no dollars in it did not price them. */
export function asCost({ tokens, usd }: Sum): Cost {
  return { tokens, usd: usd || null };
}

export function isZero(sum: Sum): boolean {
  return sum.tokens === 0 && sum.usd === 0;
}

export function isCapped(cap: Cap): boolean {
  return cap.tokens !== null || cap.usd !== null;
}

/** A flag's value as whole tokens: `25000000`, `400k` or `2.5M`. */
export function parseTokens(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return;
  const [, digits, suffix = ""] = /^(\d+(?:\.\d+)?)([km])?$/.exec(text.toLowerCase()) ?? [];
  const tokens = Math.round(Number(digits) * ({ k: 1e3, m: 1e6 }[suffix] ?? 1));
  if (Number.isSafeInteger(tokens)) return tokens;
  throw usageError(`--${flag} takes tokens, such as 25000000, 400k or 2.5M, not "${text}".`);
}

/** A flag's value as dollars: `2` or `0.50`. */
export function parseUsd(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return;
  if (/^\$?(\d{1,9}(\.\d*)?|\.\d+)$/.test(text)) return Number(text.replace("$", ""));
  throw usageError(`--${flag} takes dollars, such as 10 or 0.50, not "${text}".`);
}

/** `--token-cap`: `null` for `none`, and `undefined` if it was not given. */
export function parseTokenCap(text: string | undefined): number | null | undefined {
  return text?.toLowerCase() === "none" ? null : parseTokens("token-cap", text);
}

/** `--usd-cap`: `null` for `none`, and `undefined` if it was not given. */
export function parseUsdCap(text: string | undefined): number | null | undefined {
  return text?.toLowerCase() === "none" ? null : parseUsd("usd-cap", text);
}
