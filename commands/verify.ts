import { findRun } from "../lib/ledger/run_id.ts";
import { oneLine, plural } from "../lib/platform/text.ts";
import type { Finding } from "../lib/upkeep/finding.ts";
import { type Verification, verifyStore } from "../lib/upkeep/verify.ts";
import { defineCommand } from "./command.ts";
import { requirePresent } from "./store/shared.ts";

export default defineCommand({
  args: ["[RUN]"],
  details: "Reads every run and budget, or one run. It exits 1 on damage, and repairs nothing.",
  example: "vernier verify latest",
  flags: {},
  needs: ["run"],
  async run({ args: [name], store: open }) {
    const store = await open();
    requirePresent(store);
    const result = await verifyStore(store, name && await findRun(store, name));
    return { json: result, text: () => render(result), exitCode: result.ok ? 0 : 1 };
  },
});

function render({ ok, checked, damage, notes }: Verification): string {
  const describe = ({ file, line, message }: Finding): string =>
    oneLine(`${file}${line === null ? "" : `:${line}`}: ${message}`, 2000);
  const counts = [
    plural(checked.runs, "run"),
    plural(checked.evidenceFiles, "evidence file"),
    plural(checked.snapshots, "snapshot"),
    plural(checked.budgets, "budget"),
  ];
  return [
    ...notes.map((note) => `note: ${describe(note)}`),
    ...damage.map(describe),
    `Checked ${counts.join(", ")}: ${ok ? "no damage" : plural(damage.length, "fault")}.`,
  ].join("\n");
}
