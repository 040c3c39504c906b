/** Renews a lease from a thread of its own, while a script's executor blocks the main one. */

import { sleep } from "../platform/time.ts";
import { Address } from "./address.ts";
import { Database } from "./database.ts";
import { type Write, writerOf } from "./writer.ts";

const port = self as unknown as Worker;

port.onmessage = async (
  { data: { url, beat, everyMs } }: MessageEvent<{ url: string; beat: Write; everyMs: number }>,
): Promise<void> => {
  await using database = new Database(new Address(url));
  const writer = writerOf(database.query);
  // The main thread finds out for itself that the server is away, or the lease gone.
  while (await writer.send(beat).catch(() => true).finally(() => port.postMessage("beating"))) {
    await sleep(everyMs);
  }
};
