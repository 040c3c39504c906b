/** Finds the files that vernier's own output is redirected to, so that no step is blamed for them. */

import { ifPresent, namesIn } from "../lib/platform/fs.ts";
import { denoAllows } from "../lib/platform/permissions.ts";
import { stderr } from "../lib/platform/terminal.ts";

/** A file that is appended to has an old time, and only its name to go by. */
const LOG_NAME = /\.(log|out|err)$/;
const FRESH_MS = 2000;

/** Those in the current folder. Deno tells nothing of a stream's file, and `node:fs` is slow to load. */
export async function ownLogs(): Promise<string[]> {
  const folder = Deno.cwd();
  if (stderr.isTerminal || !denoAllows("read", folder)) return [];
  const likely = namesIn(folder).flatMap((name) => {
    const info = ifPresent(() => Deno.lstatSync(`${folder}/${name}`));
    const isFresh = Date.now() - Number(info?.mtime) < FRESH_MS && info!.size === 0;
    return info?.isFile && (isFresh || LOG_NAME.test(name)) ? [{ name, info }] : [];
  });
  if (likely.length === 0) return [];
  const { fstatSync } = await import("node:fs");
  const streams = [fstatSync(1), fstatSync(2)];
  return likely.filter(({ info }) =>
    streams.some(({ dev, ino }) => dev === info.dev && ino === info.ino)
  )
    .map(({ name }) => `${folder}/${name}`);
}
