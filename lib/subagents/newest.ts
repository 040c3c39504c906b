/** Chooses the newest sessions, without reading the files that are too old to hold one. */

import { CTIME_BLUR_MS } from "../transcripts/follow.ts";
import { compare } from "../platform/order.ts";
import type { SessionSpawns } from "./conversation.ts";

interface Found {
  readonly path: string;
  readonly time: number;
  readonly session: SessionSpawns;
}

/** Newest first, and ties by path. `read` answers `undefined` for what is no session. */
export function newestSessions(
  paths: readonly string[],
  { since, limit }: { readonly since?: number; readonly limit?: number },
  read: (path: string) => SessionSpawns | undefined,
): SessionSpawns[] {
  const boundOf = since === undefined && limit === undefined ? () => Infinity : writeTimes(paths);
  const files = paths.map((path) => ({ path, bound: boundOf(path) }))
    .sort((a, b) => compare(b.bound, a.bound));
  const found: Found[] = [];
  let clocksAgree: boolean | undefined;
  for (const { path, bound } of files) {
    const oldest = found.length === limit ? found.at(-1)!.time : since ?? 0;
    if (clocksAgree && bound < oldest) break;
    const session = read(path);
    if (!session) continue;
    const time = session.time ?? Number(Deno.statSync(path).mtime);
    clocksAgree = clocksAgree !== false && time <= bound;
    if (time < oldest) continue;
    found.push({ path, time, session });
    if (limit !== undefined && found.length >= limit) found.sort(newestFirst).length = limit;
  }
  return found.sort(newestFirst).map(({ session }) => session);
}

function newestFirst(a: Found, b: Found): number {
  return b.time - a.time || compare(a.path, b.path);
}

/** Maps a file to a time after which neither it nor its subagents' files were written. */
function writeTimes(paths: readonly string[]): (path: string) => number {
  const sessionOf = (path: string): string => path.replace(/\/subagents\/.*/, ".jsonl");
  const times = new Map<string, number>();
  for (const path of paths) {
    times.set(sessionOf(path), Math.max(times.get(sessionOf(path)) ?? 0, writeTimeOf(path)));
  }
  return (path) => times.get(sessionOf(path))!;
}

function writeTimeOf(path: string): number {
  try {
    // Unlike an mtime, a ctime cannot be put back.
    const { mtime, ctime } = Deno.statSync(path);
    return Math.max(Number(mtime), Number(ctime ?? Infinity)) + CTIME_BLUR_MS;
  } catch {
    // Reading it will fail too, and be counted.
    return Infinity;
  }
}
