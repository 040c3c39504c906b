/** Sorts a provider's error by what can be done about it. It is never given the model's answer. */

import { oneLine } from "../platform/text.ts";
import type { Failure, FailureKind } from "./executor.ts";
import { resetTimeIn } from "./reset_time.ts";

export interface ProviderError {
  readonly message: string;
  /** The HTTP status. Default: one that the message states. */
  readonly status?: number;
  /** The provider's name for the error. Default: one in the JSON that the message quotes. */
  readonly code?: string;
  readonly resetAt?: number;
}

const STATED_STATUS = /(?:^|\bstatus(?: code)?:? |API Error: )([45]\d\d)\b/;
/** A code says more than a type, wherever it stands. */
const QUOTED_CODE = /^.*?"code": ?"(\w+)"|"type": ?"(?!error")(\w+)"/;
const QUOTA =
  /usage[ _]limit|hit your [\w' -]{0,30}limit|(hour|weekly|session|spend) limit reached|(?<!disk )quota|billing_error|credit balance|out of (usage |extra usage|credits)/i;
const AUTH =
  /authenticat|ProviderAuth|NoProviders|unauthori[sz]ed|not logged in|(invalid|incorrect|no|missing)[ _](x-)?api[ _-]?key|api key (is )?(not valid|invalid|missing)|missing environment variable|(log|sign) ?in again/i;
const OVERLOAD =
  /overloaded|rate[ _]limit|too many requests|high demand|at capacity|server_error|unavailable|connection (error|failed|refused|reset)|(unable to|cannot) connect|error sending request|stream disconnected|fetch failed|timed out|ECONN|ENOTFOUND/i;
/** A rate limit that lifts sooner than this is backed off from, not waited for. */
const LONG_WAIT_MS = 60_000;
const LONGEST_MESSAGE = 1000;

export function classify(error: ProviderError, now: number, timeZone?: string): Failure {
  const text = oneLine(error.message, LONGEST_MESSAGE);
  const status = error.status ?? (Number(STATED_STATUS.exec(text)?.[1]) || undefined);
  const code = error.code ?? QUOTED_CODE.exec(text)?.slice(1).find(Boolean);
  const resetAt = error.resetAt ?? resetTimeIn(text, now, timeZone);
  const wait = (resetAt ?? now) - now;
  const kind = kindOf(`${code ?? ""} ${text}`, status, wait);
  return {
    kind,
    code: code ?? status?.toString() ?? (kind === "other" ? "error" : kind),
    message: status === undefined || text.includes(`${status}`) ? text : `${status} ${text}`,
    ...kind === "quota" && wait > 0 ? { resetAt } : {},
  };
}

function kindOf(words: string, status: number | undefined, wait: number): FailureKind {
  if (status === 401) return "auth";
  if (status === 402 || QUOTA.test(words) || (status === 429 && wait > LONG_WAIT_MS)) {
    return "quota";
  }
  if (status !== undefined && (status === 408 || status === 429 || status >= 500)) {
    return "overload";
  }
  if (status === 403 || AUTH.test(words)) return "auth";
  return status === undefined && OVERLOAD.test(words) ? "overload" : "other";
}

/** A failure that is no fault of the provider's, and uses an attempt. */
export function plainFailure(code: string, message: string): Failure {
  return { kind: "other", code, message };
}

export const REFUSAL: Failure = plainFailure("refusal", "the model refused to answer.");
export const CUT_SHORT: Failure = plainFailure(
  "max_output_tokens",
  "the answer was cut off at the limit on output tokens.",
);
