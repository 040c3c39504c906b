/** Masks the values of secret-looking environment variables, in text and in streams. */

import type { Environment } from "./env.ts";
import { concatBytes, isObject } from "./lines.ts";

const SECRET_NAME =
  /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|_PWD|(^|_)(PASS|PAT|AUTH))(_|$)/i;
const ABOUT_A_SECRET =
  /_(FILE|PATH|DIR|SOCK|URL|NAME|CAP|MODE|TYPE|METHOD|PROVIDER)$|^GIT_CONFIG_KEY_|^VERNIER_STEP_KEY$/i;
const URL_PASSWORD = /^[a-z][\w+.-]*:\/\/[^/:@]*:([^/]+)@/i;
/** A shorter value would be found in ordinary words. */
const SHORTEST_SECRET = 8;
/** What test set-ups use for a password. Masking these would only mangle ordinary text. */
const PLACEHOLDER = /^(password|postgres|changeme|localhost|disabled|undefined|placeholder)$/i;

const encoder = new TextEncoder();
/** One character a byte, so a place in the text is the same place in the bytes. */
const bytewise = new TextDecoder("latin1");

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !ABOUT_A_SECRET.test(name);
}

/** `MYSQL_PWD` is a password, and `ORIGINAL_PWD` a working directory. */
function isFolder(name: string, value: string): boolean {
  return /_PWD$/i.test(name) && value.startsWith("/");
}

/** Passes bytes on, holding back only those that may be the start of a secret. */
export interface MaskedStream {
  push(chunk: Uint8Array): void;
  /** Returns whether anything was masked. */
  end(): boolean;
}

export class Secrets {
  /** Each spelling of a secret, with the name of its variable. Longest first. */
  readonly #spellings: readonly (readonly [value: string, name: string])[];

  /** `more` holds secrets that no variable does, such as a key read from a file, by a label. */
  constructor(environment: Environment, more: Environment = {}) {
    const found = Object.entries(environment).map(([name, value]): [string, string] => [
      name,
      (isSecretName(name) && !isFolder(name, value) ? value : URL_PASSWORD.exec(value)?.[1]) ?? "",
    ]);
    const spellings = new Map<string, string>();
    for (const [name, raw] of [...found, ...Object.entries(more)]) {
      const value = raw.trim();
      if (value.length < SHORTEST_SECRET || PLACEHOLDER.test(value)) continue;
      spellings.set(value, name).set(JSON.stringify(value).slice(1, -1), name);
    }
    this.#spellings = [...spellings].sort(([a], [b]) => b.length - a.length);
  }

  mask(text: string): string {
    return this.#spellings.reduce(
      (masked, [value, name]) => masked.replaceAll(value, label(name)),
      text,
    );
  }

  /** Masks every string in a JSON value. */
  maskAll<T>(value: T): T {
    return this.#occurIn(value) ? mapStrings(value, (text) => this.mask(text)) : value;
  }

  /** The variables whose values occur in a JSON value. */
  namesIn(value: unknown): string[] {
    const text = this.#spellings.length === 0 ? "" : JSON.stringify(value);
    const found = this.#spellings.filter(([secret]) => text.includes(secret));
    return [...new Set(found.map(([, name]) => name))];
  }

  /** Undoes `maskAll` for the named variables. Returns those that are not set any more, too. */
  unmaskAll<T>(value: T, names: readonly string[]): { value: T; missing: string[] } {
    const missing: string[] = [];
    for (const name of names) {
      const secret = this.#spellings.findLast(([, owner]) => owner === name)?.[0];
      if (secret === undefined) missing.push(name);
      else value = mapStrings(value, (text) => text.replaceAll(label(name), () => secret));
    }
    return { value, missing };
  }

  /** Looking is quicker than copying, and there is seldom anything to find. */
  #occurIn(value: unknown): boolean {
    if (typeof value === "string") {
      return this.#spellings.some(([secret]) => value.includes(secret));
    }
    if (typeof value !== "object" || this.#spellings.length === 0) return false;
    for (const key in value) {
      if (this.#occurIn(key) || this.#occurIn((value as Record<string, unknown>)[key])) return true;
    }
    return false;
  }

  stream(deliver: (chunk: Uint8Array) => void): MaskedStream {
    if (this.#spellings.length === 0) return { push: deliver, end: () => false };
    const labels = new Map(
      this.#spellings.map(([value, name]) => [
        bytewise.decode(encoder.encode(value)),
        encoder.encode(label(name)),
      ]),
    );
    const secrets = [...labels.keys()];
    const anySecret = new RegExp(secrets.map(RegExp.escape).join("|"), "g");
    let held: Uint8Array = new Uint8Array();
    let masked = false;

    const pass = (bytes: Uint8Array, last: boolean): void => {
      const text = bytewise.decode(bytes);
      const undecided = last ? text.length : startOfUnfinished(text, secrets);
      let done = 0;
      for (const match of text.matchAll(anySecret)) {
        if (match.index >= undecided) break;
        deliver(concatBytes([bytes.subarray(done, match.index), labels.get(match[0])!]));
        [done, masked] = [match.index + match[0].length, true];
      }
      if (undecided > done) deliver(bytes.subarray(done, undecided));
      held = bytes.slice(Math.max(done, undecided));
    };
    return {
      push: (chunk) => pass(held.length === 0 ? chunk : concatBytes([held, chunk]), false),
      end: () => (pass(held, true), masked),
    };
  }
}

function label(name: string): string {
  return `[masked:${name}]`;
}

/** Where the longest ending of `text` that could grow into a secret begins. */
function startOfUnfinished(text: string, secrets: readonly string[]): number {
  let start = text.length;
  for (const secret of secrets) {
    let at = text.indexOf(secret[0]!, Math.max(0, text.length - secret.length + 1));
    while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(secret[0]!, at + 1);
    if (at >= 0) start = Math.min(start, at);
  }
  return start;
}

function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  if (!isObject(value)) return value;
  const fields = Object.entries(value)
    .map(([key, item]) => [change(key), mapStrings(item, change)]);
  return Object.fromEntries(fields) as T;
}
