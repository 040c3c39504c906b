import { AGENT_IDS } from "../../lib/agents/registry.ts";
import { launch } from "../../lib/handoff/launch.ts";
import { defineCommand } from "../command.ts";
import { required, resultOf } from "./shared.ts";

export default defineCommand({
  details: "The agent may edit files and run commands. It goes on after this command has ended.\n" +
    "Its sub-cap admits what it asks for, and does not end a child that never asks.",
  example: "vernier budget launch --in BRIEF",
  flags: {
    in: { value: "BRIEF", help: "The file that handoff printed" },
    agent: { value: "NAME", choices: AGENT_IDS, help: "Default: the meter's, else claude" },
    model: { value: "NAME", help: "Its model" },
  },
  needs: ["write", "run"],
  async run({ flags: { in: brief, agent, model }, store }) {
    return resultOf(await launch(await store(), { brief: required("in", brief), agent, model }));
  },
});
