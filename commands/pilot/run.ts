import { planPilot, runPilot } from "../../lib/pilot/operations.ts";
import { usageError } from "../../lib/platform/errors.ts";
import { defineCommand } from "../command.ts";
import { optionsFrom, PILOT_FLAGS, piloted } from "./driving.ts";
import { planText } from "./plan_text.ts";

export default defineCommand({
  args: ["FILE"],
  details:
    "Without --live nothing is started: it prints the plan and the most that it can spend. " +
    "A live pilot exits 0 if every cell got a score, whatever the verdict, and 1 if not.",
  example: "vernier pilot run pilot.jsonc --live --output ../pilot-1",
  flags: {
    live: { help: "Really run it, which calls the model" },
    output: { value: "DIR", help: "A new folder for the protocol, the cells and the results" },
    sandbox: { help: "Run steps, checks and acceptance commands under bubblewrap" },
    ...PILOT_FLAGS,
  },
  needs: ["write", "run"],
  async run(invocation) {
    const { args: [file], flags: { live, output, sandbox } } = invocation;
    const settings = { ...await optionsFrom(invocation), sandbox };
    if (!live) {
      const plan = await planPilot(file!, settings);
      return { json: plan, text: () => planText(plan, output) };
    }
    if (!output) throw usageError("--live needs --output DIR, a new folder for the results.");
    return await piloted(output, (options) => runPilot(file!, output, { ...options, ...settings }));
  },
});
