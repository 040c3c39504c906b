/** How Codex is started. */

import { exists } from "../../platform/fs.ts";
import { isObject } from "../../platform/lines.ts";
import { type Adapter, type Assignment, hasFlag, option } from "../adapter.ts";
import type { Values } from "../executor.ts";
import { distrusting } from "./codex_untrusted.ts";
import { CodexReader } from "./codex_stream.ts";

/** Codex refuses to start if it is told its sandbox twice. */
const SANDBOX_FLAGS = [
  "-s",
  "--sandbox",
  "--full-auto",
  "--approve-for-me",
  "--dangerously-bypass-approvals-and-sandbox",
];
/**
 * Its sandbox creates these in each folder that it lets commands write, to mount over them. A Codex
 * that is stopped leaves them there.
 */
const MOUNT_POINTS = [".agents", ".aws", ".codex", ".git"];
const STRICT_KEYWORDS = ["type", "description", "title", "enum", "$schema"];

export const adapter: Adapter = {
  id: "codex",
  login: "run `codex login` or set CODEX_API_KEY",
  resumeFlags: ["resume", "fork"],
  reader: (context) => new CodexReader(context),

  invocation(assignment) {
    const { model, args, workdir, writable, untrusted, limits, env, spec: { outputSchema } } =
      assignment;
    const schema = outputSchema && strictSchema(outputSchema);
    const schemaFile = schema && `${assignment.scratch()}/output-schema.json`;
    if (schemaFile) Deno.writeTextFileSync(schemaFile, JSON.stringify(schema));
    const absent = (writable ? [workdir, "/tmp", env.TMPDIR || "/tmp"] : [])
      .flatMap((folder) => MOUNT_POINTS.map((name) => `${folder}/${name}`))
      .filter((path) => mayChange(path) && !exists(path));
    return {
      args: [
        ...["exec", "--json", "-c", 'approval_policy="never"'],
        ...hasFlag(args, ["--skip-git-repo-check"]) ? [] : ["--skip-git-repo-check"],
        ...untrusted
          ? distrusting(assignment)
          : option("--sandbox", hasFlag(args, SANDBOX_FLAGS) ? undefined : sandboxMode(assignment)),
        ...option("--model", hasFlag(args, ["-m", "--model"]) ? undefined : model),
        ...option("--output-schema", schemaFile),
        ...args,
        "-",
      ],
      // It has no switch that leaves out a project's skills.
      ...untrusted && { unseen: [".agents", ".codex"], nests: true },
      hasSchema: schema !== undefined,
      unenforced: limits.outputTokens ? ["output tokens"] : [],
      cleanUp: () => absent.forEach(removeIfEmpty),
    };
  },
};

/** Its own sandbox cannot always be made inside vernier's, which holds a step to its scope anyway. */
function sandboxMode({ sandboxed, writable }: Assignment): string {
  return sandboxed ? "danger-full-access" : writable ? "workspace-write" : "read-only";
}

function mayChange(path: string): boolean {
  return (["read", "write"] as const)
    .every((name) => Deno.permissions.querySync({ name, path }).state === "granted");
}

function removeIfEmpty(path: string): void {
  try {
    const { isDirectory, isFile, size } = Deno.lstatSync(path);
    if (isDirectory || (isFile && size === 0)) Deno.removeSync(path);
  } catch {
    // It is not there, not empty or not ours.
  }
}

/**
 * The schema as the API's strict mode takes it: every object closed, every property required.
 * One that would lose its meaning that way has no strict form, and is asked for in the prompt.
 */
export function strictSchema(schema: unknown): Values | undefined {
  if (!isObject(schema) || typeof schema.type !== "string") return;
  const { properties, required, additionalProperties, items, ...rest } = schema;
  if (Object.keys(rest).some((keyword) => !STRICT_KEYWORDS.includes(keyword))) return;
  delete rest.$schema;
  if (schema.type === "array") {
    const strict = strictSchema(items);
    return strict && { ...rest, items: strict };
  }
  if (schema.type !== "object") return rest;
  if (!isObject(properties) || !Array.isArray(required) || isObject(additionalProperties)) return;
  const fields = Object.entries(properties).map(([name, field]) => [name, strictSchema(field)]);
  const allRequired = fields.length === required.length &&
    fields.every(([name, strict]) => strict && required.includes(name));
  if (!allRequired) return;
  return { ...rest, properties: Object.fromEntries(fields), required, additionalProperties: false };
}
