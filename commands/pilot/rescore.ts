import { rescorePilot } from "../../lib/pilot/operations.ts";
import { GRANT_FLAGS, grantsFrom } from "../_grants.ts";
import { defineCommand } from "../command.ts";
import { piloted } from "./driving.ts";

export default defineCommand({
  args: ["DIR"],
  details: "Runs the frozen scorers on what each cell left. Each row keeps its first score too.",
  example: "vernier pilot rescore ../pilot-1",
  flags: GRANT_FLAGS,
  needs: ["write", "run"],
  run: ({ args: [dir], flags }) =>
    piloted(dir!, (options) => rescorePilot(dir!, { ...options, grants: grantsFrom(flags) })),
});
