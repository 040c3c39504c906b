/** Finds the Agent Skills of a project and its user. */

import { readEnv } from "../platform/env.ts";
import { messageOf } from "../platform/errors.ts";
import { exists, namesIn } from "../platform/fs.ts";
import { basename, dirname, join, resolve } from "../platform/path.ts";
import { denoAllows } from "../platform/permissions.ts";
import { readSkill, type Skill } from "./skill.ts";

export type Origin = "config" | "project" | "user";

export interface Inventory {
  /** Of two with one name, the first found. */
  readonly skills: readonly (Skill & { readonly origin: Origin })[];
  readonly invalid: readonly {
    readonly origin: Origin;
    readonly dir: string;
    readonly reason: string;
  }[];
}

export const USUAL_FOLDERS = [".agents/skills", ".claude/skills"];

/** Each of `registered` is a SKILL.md, a skill's folder or a folder of skills, below `project`. */
export async function discoverSkills(
  project: string,
  registered: readonly string[],
): Promise<Inventory> {
  const home = readEnv("HOME");
  const usual = (base: string | undefined): string[] =>
    USUAL_FOLDERS.flatMap((folder) => base ? skillsIn(join(base, folder)) : []);
  const found: [Origin, string[]][] = [
    ["config", registered.flatMap((path) => skillsAt(resolve(project, path)))],
    ["project", usual(project)],
    ["user", usual(home)],
  ];
  const skills: Inventory["skills"][number][] = [];
  const invalid: Inventory["invalid"][number][] = [];
  // A broken skill keeps its name too, or a step would get another skill in its place.
  const taken = new Set<string>();
  for (const [origin, dirs] of found) {
    for (const dir of dirs) {
      if (taken.has(basename(dir))) continue;
      taken.add(basename(dir));
      try {
        skills.push({ ...await readSkill(dir), origin });
      } catch (error) {
        invalid.push({ origin, dir, reason: messageOf(error) });
      }
    }
  }
  return { skills, invalid };
}

function skillsAt(path: string): string[] {
  if (basename(path) === "SKILL.md") return [dirname(path)];
  const inside = exists(join(path, "SKILL.md")) ? [] : skillsIn(path);
  return inside.length > 0 ? inside : [path];
}

function skillsIn(folder: string): string[] {
  if (!denoAllows("read", folder)) return [];
  return namesIn(folder).sort().map((name) => join(folder, name))
    .filter((dir) => exists(join(dir, "SKILL.md")));
}
