import { diffRun } from "../lib/engine/changes.ts";
import { findRun } from "../lib/ledger/run_id.ts";
import { LineSplitter } from "../lib/platform/lines.ts";
import { stderr, stdout } from "../lib/platform/terminal.ts";
import { oneLine, printable } from "../lib/platform/text.ts";
import { defineCommand } from "./command.ts";

export default defineCommand({
  args: ["RUN"],
  details:
    "Prints a patch that git apply takes. By-products of checks, and edits during a pause, are left out.",
  example: "vernier diff latest --step implement",
  flags: {
    step: { value: "ID", help: "Only this step's changes" },
    stat: { help: "A summary instead of the patch" },
    unmasked: { help: "Leave secrets in the patch, so that it matches the files" },
    workdir: { value: "DIR", help: "Where the work tree is now, if it has moved" },
  },
  needs: ["write", "run"],
  async run({ args, flags: { step, stat, unmasked, workdir }, json, store }) {
    const runId = await findRun(await store(), args[0]!);
    const lines: string[] = [];
    const splitter = new LineSplitter((line) =>
      json ? lines.push(`${line}\n`) : stdout.line(printable(line))
    );
    // A pipe gets the patch byte for byte; a terminal must not obey what is in it.
    const write = (chunk: Uint8Array): void =>
      json || stdout.isTerminal ? splitter.push(chunk) : stdout.write(chunk);
    const { changes, unstored, hasContent, masked } = await diffRun(await store(), runId, {
      step,
      unmasked,
      workdir,
      format: stat ? "stat" : "patch",
      write,
    });
    splitter.end();
    if (masked) {
      stderr.line("Secrets are masked in this patch. For the exact one, give --unmasked.");
    }

    if (json) {
      const changed = [...new Set(changes.map(({ path }) => path))];
      const patch = hasContent ? lines.join("") : null;
      return { json: { runId, step: step ?? null, changed, changes, unstored, patch } };
    }
    const describe = (list: typeof changes): string =>
      list.map(({ kind, path }) => `${kind} ${oneLine(path, 1000)}`).join("\n");
    if (!hasContent) return { text: () => describe(changes) };
    if (unstored.length > 0) stderr.line(`Changed too, but never stored:\n${describe(unstored)}`);
    if (changes.length === 0) stderr.line("Nothing changed.");
    return {};
  },
});
