/** Reads one Agent Skill: a folder with a SKILL.md. */

import { FAILSAFE_SCHEMA, load, YAMLException } from "js-yaml";
import * as z from "zod/mini";
import { VernierError } from "../platform/errors.ts";
import { readUserText } from "../platform/fs.ts";
import { basename, join } from "../platform/path.ts";
import { validate } from "../platform/validate.ts";

export interface Skill {
  readonly name: string;
  readonly description: string;
  /** Its folder, as an absolute path. */
  readonly dir: string;
  /** SKILL.md without its front matter. */
  readonly body: string;
  /** SKILL.md as an agent can parse it: with no BOM, no CR and nothing before its front matter. */
  readonly source: string;
  /** Its front matter forbids an agent to load it by itself. */
  readonly manual: boolean;
}

const FRONT_MATTER = /^\s*---[ \t]*\n([^]*?)(?<=\n)---[ \t]*(?:\n|$)/;

const FIELDS = z.object({
  name: z.string().check(
    z.regex(
      /^(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*$/,
      "must be 1 to 64 of a-z, 0-9 and single inner hyphens.",
    ),
  ),
  description: z.string().check(
    z.trim(),
    z.minLength(1, "must not be empty."),
    z.maxLength(1024, "must be 1,024 characters at most."),
  ),
  "disable-model-invocation": z.optional(z.unknown()),
});

export async function readSkill(dir: string): Promise<Skill> {
  const file = join(dir, "SKILL.md");
  const text = (await readUserText(file)).replace(/\r\n?/g, "\n")
    // Text pasted from a web page has no-break spaces, which YAML takes for letters.
    .replace(FRONT_MATTER, (part) => part.replaceAll("\u00a0", " "));
  const mistake = (offset: number, cause: string): VernierError =>
    new VernierError(
      "skill_error",
      `${file}:${text.slice(0, offset).split("\n").length}: ${cause}`,
    );
  const match = FRONT_MATTER.exec(text);
  if (!match) {
    throw mistake(0, "it must begin with front matter between two --- lines.");
  }

  const start = text.indexOf("\n", text.indexOf("---")) + 1;
  let yaml: unknown;
  try {
    // In the failsafe schema every scalar is text, so a skill may be called 2048.
    yaml = load(match[1]!, { schema: FAILSAFE_SCHEMA });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const offset = start + (error.mark?.position ?? 0);
    const mark = text[offset] ?? "";
    const cure = /[:[]/.test(mark) ? ` Quote a value that holds "${mark}".` : "";
    throw mistake(offset, `not valid YAML: ${error.reason}.${cure}`);
  }
  const badField = (key: unknown, cause: string): VernierError => {
    const offset = Math.max(0, match[1]!.search(new RegExp(`^${key}:`, "m")));
    return mistake(start + offset, `${key ?? "front matter"}: ${cause}`);
  };
  const fields = validate(FIELDS, yaml);
  if ("problems" in fields) {
    throw badField(fields.problems[0]!.path[0], fields.problems[0]!.message);
  }
  if (fields.value.name !== basename(dir)) {
    throw badField("name", `must be the name of its folder, "${basename(dir)}".`);
  }
  filesOf(dir);
  const { name, description, "disable-model-invocation": manual } = fields.value;
  return {
    name,
    description,
    dir,
    body: text.slice(match[0].length).trim(),
    source: text.trimStart(),
    manual: typeof manual === "string" && /^(true|yes|on|1)$/i.test(manual),
  };
}

/** A skill's files, relative to its folder. A link could bring in any file, so none is allowed. */
export function filesOf(dir: string, below = ""): string[] {
  return [...Deno.readDirSync(join(dir, below))].flatMap(
    ({ name, isSymlink, isDirectory, isFile }) => {
      const path = join(below, name);
      if (isSymlink) {
        throw new VernierError("skill_error", `${join(dir, path)}: a skill may hold no symlink.`);
      }
      return isDirectory && name !== ".git" ? filesOf(dir, path) : isFile ? [path] : [];
    },
  );
}
