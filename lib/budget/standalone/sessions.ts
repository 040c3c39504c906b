/** Reads the transcripts that a budget counts. */

import type { AgentId } from "../../agents/registry.ts";
import { defaultRoot, prepareRoot } from "../../ledger/root.ts";
import { totalTokens } from "../../ledger/usage.ts";
import { readEnvironment } from "../../platform/env.ts";
import { usageError } from "../../platform/errors.ts";
import { ifPresent, makeFolder, PRIVATE_FILE } from "../../platform/fs.ts";
import { randomHex } from "../../platform/hash.ts";
import { parseObject } from "../../platform/lines.ts";
import { dirname, join } from "../../platform/path.ts";
import {
  claudeSessionsContaining,
  readSession,
  type SessionCursor,
  type SessionReading,
  type TranscriptAgent,
} from "../../transcripts/session.ts";
import type { MeterKind } from "../events.ts";
import { costOf, loadPrices } from "../prices.ts";
import type { BudgetState } from "../state.ts";
import { refusal } from "./draft.ts";
import type { SessionTotal } from "./meter.ts";

const NONCE_DIGITS = 16;

export interface SessionChoice {
  readonly session?: string;
  readonly nonce?: string;
}

export function unavailable(message: string): Error {
  return refusal("BUDGET_METER_UNAVAILABLE", message);
}

/** The source that the user named, by its session or by a nonce that is in its transcript. */
export async function chooseSource(meter: MeterKind, choice: SessionChoice): Promise<string> {
  const { session, nonce } = choice;
  if (session !== undefined) {
    if (nonce !== undefined) throw usageError("give --session or --nonce, not both.");
    return `${meter}:${session}`;
  }
  if (meter !== "claude") throw unavailable(`the ${meter} meter needs --session ID.`);
  if (nonce === undefined) {
    const fresh = randomHex(NONCE_DIGITS);
    throw unavailable(
      `the claude meter needs --session ID. If you do not know it, run: echo ${fresh} ` +
        `and then repeat this command with --nonce ${fresh}`,
    );
  }
  if (!/^[\w-]{8,}$/.test(nonce)) throw usageError(`"${nonce}" is not a nonce that vernier gave.`);
  const sessions = await claudeSessionsContaining(nonce, readEnvironment());
  if (sessions.length === 1) return `claude:${sessions[0]}`;
  throw unavailable(
    `${sessions.length} transcripts hold the nonce ${nonce}, and exactly one must. ` +
      "Echo it in your own session only, or pass --session ID.",
  );
}

/** A source's total, or `undefined` if it has no transcript. */
export async function readSource(
  { marks, cap, files }: Pick<BudgetState, "marks" | "cap" | "files">,
  source: string,
): Promise<SessionTotal | undefined> {
  const colon = source.indexOf(":");
  const [agent, session] = [source.slice(0, colon) as AgentId, source.slice(colon + 1)];
  const stored = marks.get(source)?.tokens ?? 0;
  const found = agent === "cursor-agent"
    ? await readLog(session)
    : await readTranscripts(agent, session, source);
  if (!found) return;

  const prices = files.prices === undefined ? undefined : await loadPrices(files.prices);
  const { usd, unpriced } = costOf(found.usage, prices);
  if (usd === null && cap.usd !== null) {
    throw unavailable(
      `a dollar cap needs the price of ${unpriced.join(", ")}. ` +
        "Pass --prices FILE to vernier budget start or resume.",
    );
  }
  const tokens = totalTokens(found.usage) ?? 0;
  const call = found.lastCallTokens ?? undefined;
  return { source, tokens, usd: usd ?? undefined, call, shrank: tokens < stored };
}

export async function requireSource(
  state: Pick<BudgetState, "marks" | "cap" | "files">,
  source: string,
): Promise<SessionTotal> {
  const total = await readSource(state, source);
  if (total) return total;
  throw unavailable(
    `there is no transcript of the session ${source}, so its spend cannot be seen. ` +
      "Put it back, or name the present session with --session ID to start or resume.",
  );
}

type Found = Pick<SessionReading, "usage" | "lastCallTokens">;

async function readLog(path: string): Promise<Found | undefined> {
  const { readSavedOutput } = await import("../../agents/saved_output.ts");
  const { usage } = await readSavedOutput("cursor-agent", path);
  return usage && { usage, lastCallTokens: null };
}

async function readTranscripts(
  agent: TranscriptAgent,
  session: string,
  source: string,
): Promise<Found | undefined> {
  const cache = join(defaultRoot(), "meters", `${encodeURIComponent(source)}.json`);
  const cached = ifPresent(() => Deno.readTextFileSync(cache)) ?? "";
  const cursor = parseObject(cached) as SessionCursor | undefined;
  const found = await readSession(agent, session, { env: readEnvironment(), cursor });
  const latest = found ? JSON.stringify(found.cursor) : cached;
  if (latest !== cached) keepCursor(cache, latest);
  return found;
}

/** A cursor only saves reading: the totals are in the ledger. So it is not synced. */
function keepCursor(path: string, cursor: string): void {
  if (Deno.permissions.querySync({ name: "write", path }).state !== "granted") return;
  prepareRoot(defaultRoot());
  makeFolder(dirname(path));
  const draft = `${path}.${randomHex(8)}`;
  Deno.writeTextFileSync(draft, cursor, { mode: PRIVATE_FILE });
  Deno.renameSync(draft, path);
}
