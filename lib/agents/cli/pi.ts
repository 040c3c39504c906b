/** How pi is started. */

import { type Adapter, option } from "../adapter.ts";
import type { Limits } from "../executor.ts";
import { distrusting } from "./pi_untrusted.ts";
import { PiReader } from "./pi_stream.ts";

export const adapter: Adapter = {
  id: "pi",
  login: "use /login in `pi` or set its provider's API key",
  resumeFlags: ["--continue", "-c", "--session", "--session-id", "--fork"],
  reader: (context) => new PiReader(context),

  invocation(assignment) {
    const { model, writable, untrusted, limits } = assignment;
    const limited = limits.turns !== undefined || limits.outputTokens !== undefined;
    const extension = limited ? `${assignment.scratch()}/limits.js` : undefined;
    if (extension) Deno.writeTextFileSync(extension, limitingExtension(limits));
    return {
      args: [
        ...["-p", "--mode", "json"],
        ...writable && !untrusted ? [] : [
          ...["--tools", `read,grep,find,ls${writable ? ",edit,write" : ""}`],
          // Unlike the others, tools from MCP servers stay unless they are excluded.
          ...["--exclude-tools", "mcp__*"],
        ],
        ...untrusted ? distrusting(assignment) : [],
        ...option("--model", model),
        ...option("--extension", extension),
        ...assignment.args,
      ],
      boundsTurns: true,
    };
  },
};

/** pi has no flags for limits, and a signal would come after its next request had gone out. */
function limitingExtension({ turns = Infinity, outputTokens = Infinity }: Limits): string {
  return `export default function (pi) {
  let turns = 0;
  pi.on("turn_end", ({ message }, context) => {
    if (message.stopReason === "error") return;
    if (++turns >= ${turns} && message.stopReason === "toolUse") context.abort();
  });
  pi.on("before_provider_request", ({ payload }) => {
    const fields = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
    for (const field of fields.filter((field) => payload[field] > ${outputTokens})) {
      payload[field] = ${outputTokens};
    }
    // The API refuses a budget for thinking that leaves no room for an answer.
    if (payload.thinking?.budget_tokens >= payload.max_tokens) delete payload.thinking;
    return payload;
  });
}
`;
}
