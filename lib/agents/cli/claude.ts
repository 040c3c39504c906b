/** How Claude Code is started. */

import { isObject } from "../../platform/lines.ts";
import { objectIn } from "../../transcripts/reader.ts";
import { type Adapter, type Assignment, option } from "../adapter.ts";
import type { Values } from "../executor.ts";
import { ClaudeReader } from "./claude_stream.ts";

/** Linux allows 128 KiB in one argument. */
const LONGEST_SCHEMA = 32_000;
/** Claude Code refuses to start on a keyword that it does not know, such as any after draft 7. */
const KEYWORD =
  /^(type|required|enum|const|description|title|default|(min|max)(imum|Length|Items))$/;

export const adapter: Adapter = {
  id: "claude",
  login: "run `claude auth login` or set ANTHROPIC_API_KEY",
  // On SIGINT it still prints its result, with all that it spent.
  politeSignal: "SIGINT",
  resumeFlags: ["--resume", "-r", "--continue", "-c"],
  reader: (context) => new ClaudeReader(context),

  invocation(assignment) {
    const { model, limits, skillsPlugin, env, spec: { outputSchema } } = assignment;
    const schema = outputSchema && schemaArgument(outputSchema);
    return {
      args: [
        ...["-p", "--output-format", "stream-json", "--verbose"],
        // Only the pieces of a message carry its final count of output tokens.
        "--include-partial-messages",
        ...permissions(assignment),
        ...option("--model", model),
        ...option("--json-schema", schema),
        ...option("--plugin-dir", skillsPlugin),
        ...option("--max-turns", limits.turns),
        ...option("--max-budget-usd", limits.usd === undefined ? undefined : dollars(limits.usd)),
        ...assignment.args,
      ],
      env: {
        // Set inside another Claude Code, where some releases refuse to start.
        ...env.CLAUDECODE ? { CLAUDECODE: "" } : {},
        ...limits.outputTokens ? { CLAUDE_CODE_MAX_OUTPUT_TOKENS: `${limits.outputTokens}` } : {},
      },
      hasSchema: schema !== undefined,
      boundsTurns: true,
    };
  },
};

function permissions({ writable, skillsPlugin, untrusted }: Assignment): string[] {
  // In a rule, `//` begins an absolute path.
  const skills = skillsPlugin ? ["Skill", `Read(/${skillsPlugin}/**)`] : [];
  if (writable && !untrusted) {
    return ["--permission-mode", "acceptEdits", "--allowedTools", "Bash", ...skills];
  }
  const tools = [
    "Read,Grep,Glob",
    ...writable ? ["Edit,Write"] : [],
    ...skillsPlugin ? ["Skill"] : [],
  ];
  const allowed = skillsPlugin ? ["--allowedTools", ...skills] : [];
  return [
    ...untrusted ? ["--restricted", "--strict-mcp-config"] : [],
    ...[
      "--permission-mode",
      writable ? "acceptEdits" : "dontAsk",
      "--tools",
      tools.join(),
      ...allowed,
    ],
  ];
}

/** It refuses a budget of 0. */
function dollars(usd: number): number {
  return Math.max(Number(usd.toFixed(6)), 0.000001);
}

function schemaArgument({ $schema: _draft, ...schema }: Values): string | undefined {
  const text = JSON.stringify(schema);
  const fits = schema.type === "object" && text.length <= LONGEST_SCHEMA;
  return fits && isPlain(schema) ? text : undefined;
}

function isPlain(schema: unknown): boolean {
  if (!isObject(schema)) return typeof schema === "boolean";
  const { properties = {}, anyOf = [], items = true, additionalProperties = true, ...rest } =
    schema;
  const parts = [...Object.values(objectIn(properties)), anyOf, items, additionalProperties].flat();
  return Object.keys(rest).every((keyword) => KEYWORD.test(keyword)) && parts.every(isPlain);
}
