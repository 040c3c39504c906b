/** `vernier usage save` */

import { usersFile } from "../../lib/ledger/users_file.ts";
import { formatCount, plural } from "../../lib/platform/text.ts";
import { saveHistory, storesHistory } from "../../lib/usage/history.ts";
import { defineCommand } from "../command.ts";
import { readSources, SOURCE_FLAGS } from "./sources.ts";

export default defineCommand({
  details: "Appends only what is new: counts, times, models and projects, and nothing that was " +
    "said. Reports include the ledger root's history, and a file's with --from.",
  example: "vernier usage save --file laptop.jsonl",
  flags: {
    file: { help: "Append to this file, not to the ledger root", value: "FILE" },
    ...SOURCE_FLAGS,
  },
  needs: ["write"],
  async run({ flags, store }) {
    const open = flags.file === undefined ? storesHistory(await store()) : usersFile(flags.file);
    const sources = await readSources(flags);
    const result = await saveHistory(open, sources);
    const unreadableFiles = sources.reduce((sum, source) => sum + source.unreadable, 0);
    return {
      json: { ...result, unreadableFiles },
      text: () =>
        `Saved ${plural(result.saved, "model call")} to ${result.location}; it already held ` +
        `${formatCount(result.alreadySaved)}.` +
        (unreadableFiles > 0 ? ` ${plural(unreadableFiles, "file")} could not be read.` : ""),
    };
  },
});
