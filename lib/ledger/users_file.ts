/** A log in a file that people copy and edit. An unended last line is theirs, not a torn write. */

import { messageOf, usageError } from "../platform/errors.ts";
import { chunksOf, ifPresent } from "../platform/fs.ts";
import { concatBytes, parseObject } from "../platform/lines.ts";
import { endOfLog } from "../platform/log.ts";
import { resolve } from "../platform/path.ts";
import { FileLog, type LogVisitor, type OpenLog } from "./shared_log.ts";

export function usersFile(path: string): OpenLog {
  if (ifPresent(() => Deno.statSync(path))?.isDirectory) {
    throw usageError(`${path} is a folder, not a file.`);
  }
  return (visit) => {
    const log = new FileLog(resolve(path), visit);
    return {
      location: log.location,
      async refresh() {
        await log.refresh();
        visitUnendedLine(path, visit);
      },
      async transact(decide) {
        await log.refresh();
        if (visitUnendedLine(path, visit)) Deno.writeTextFileSync(path, "\n", { append: true });
        await log.transact(decide);
      },
    };
  };
}

/** Returns whether there is one. */
function visitUnendedLine(path: string, visit: LogVisitor): boolean {
  using file = ifPresent(() => Deno.openSync(path));
  if (!file) return false;
  file.lockSync(false);
  const chunks = Array.from(chunksOf(file, endOfLog(file).offset), (chunk) => chunk.slice());
  const line = new TextDecoder().decode(concatBytes(chunks));
  try {
    const entry = parseObject(line);
    if (entry) visit(entry);
    else if (line.trim()) {
      throw new Error("it is not a JSON object, so it may have been cut short.");
    }
  } catch (error) {
    throw usageError(`the last line of ${path}: ${messageOf(error)}`);
  }
  return chunks.length > 0;
}
