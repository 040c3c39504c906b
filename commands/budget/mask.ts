import { AGENT_IDS } from "../../lib/agents/registry.ts";
import { maskOutput } from "../../lib/handoff/child_log.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  details: "It copies stdin to stdout, without the values of secret variables. launch runs it.",
  example: "claude -p --output-format stream-json --verbose | vernier budget mask",
  flags: { agent: { value: "NAME", choices: AGENT_IDS, help: "Whose output. Default: claude" } },
  needs: [],
  async run({ flags: { agent = "claude" } }) {
    await maskOutput(agent, Deno.stdin.readable);
    return {};
  },
});
