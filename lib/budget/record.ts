/** The record: an agent's own Markdown notes, in which vernier keeps one block for each budget. */

import { usageError } from "../platform/errors.ts";
import { ifPresent } from "../platform/fs.ts";
import { sha256 } from "../platform/hash.ts";
import { balanceOf } from "./balance.ts";
import { type BudgetState, toSnapshot } from "./state.ts";

const OPENING = /(?<=^\uFEFF?)```vernier-budget[ \t]*\r?\n/;
/** Up to `state`, the last field, with any lines that people have added. */
const BODY = /((?:(?:(?!```).*\r?\n)*?(?=state=))?(?:\s*\w+=[^\r\n]*(?:\r?\n|$))*)/;
/** A block whose last fence was lost takes no notes with it, so a blank line ends the search. */
const CLOSING = /(?:(?:\s*|(?:(?!```).+\r?\n)+)```[ \t]*(?:\r?\n|$))?/;
const BLOCK = new RegExp(OPENING.source + BODY.source + CLOSING.source, "gm");

export interface Block {
  readonly run: string;
  readonly revision: number;
  readonly isRoot: boolean;
  readonly isClosed: boolean;
  /** The whole state, unless the block was altered. */
  snapshot(): string | undefined;
}

export function readRecord(path: string): string | undefined {
  try {
    return ifPresent(() =>
      new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(Deno.readFileSync(path))
    );
  } catch (error) {
    if (error instanceof TypeError) {
      throw usageError(`${path} is not UTF-8 text; save it as UTF-8.`);
    }
    if (error instanceof Deno.errors.IsADirectory) throw usageError(`${path} is a folder.`);
    throw error;
  }
}

export function blocksIn(text: string): Block[] {
  return Array.from(text.matchAll(BLOCK), ([, body]) => blockOf(body!));
}

/** The text with this budget's block up to date. */
export function withBlock(text: string, state: BudgetState, ledger: string): string {
  const block = render(state, ledger);
  let found = false;
  const replaced = text.replace(BLOCK, (old, body) => {
    if (blockOf(body).run !== state.settings.id) return old;
    found = true;
    return block;
  });
  return found
    ? replaced
    : `${text}${text === "" ? "" : text.endsWith("\n") ? "\n" : "\n\n"}${block}`;
}

export function withoutBlocks(text: string): string {
  return text.replace(BLOCK, "");
}

function blockOf(body: string): Block {
  const field = (name: string): string | undefined =>
    new RegExp(`^${name}=([^\r\n]*)`, "m").exec(body)?.[1];
  return {
    run: field("run") ?? "",
    revision: Number(field("revision")) || 0,
    isRoot: field("role") !== "child",
    isClosed: field("closed") === "true",
    snapshot() {
      const state = field("state");
      return state && sha256(state) === field("sha256") ? state : undefined;
    },
  };
}

function render(state: BudgetState, ledger: string): string {
  const { used, reserved, unknown, kept, cap } = balanceOf(state);
  // A pattern's `^` also matches after these two, which JSON leaves as they are.
  const snapshot = toSnapshot(state).replaceAll("\u2028", "\\u2028").replaceAll(
    "\u2029",
    "\\u2029",
  );
  const fields = {
    run: state.settings.id,
    ledger: JSON.stringify(ledger),
    role: state.settings.child ? "child" : "root",
    cap: cap.tokens ?? "none",
    usd_cap: cap.usd ?? undefined,
    tail: kept.tokens,
    meter: state.meter,
    epoch: state.epoch,
    used: used.tokens,
    credits: state.credits,
    reserved: reserved.tokens,
    unknown: unknown.tokens,
    stop: state.stop?.reason ?? "none",
    handoff: state.awaiting ?? "none",
    mode: state.settings.observe ? "observe" : undefined,
    closed: state.closed && true,
    revision: state.revision,
    sha256: sha256(snapshot),
    state: snapshot,
  };
  const lines = Object.entries(fields).filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${value}\n`);
  return `\`\`\`vernier-budget\n${lines.join("")}\`\`\`\n`;
}
