/** Finds a variant's loop, skills and executors: in the work tree, or at a git revision. */

import type { Config } from "../loop/config.ts";
import { findLoop, loadLoop, type Loop } from "../loop/load.ts";
import { VernierError } from "../platform/errors.ts";
import { exists } from "../platform/fs.ts";
import { readDocument } from "../platform/jsonc.ts";
import { basename, dirname, join, resolve } from "../platform/path.ts";
import { copyInto, hashFile } from "./files.ts";
import { Revision } from "./revision.ts";

export interface Sources {
  readonly loop: Loop;
  readonly revision?: Revision;
}

/** `name` is a file relative to `folder`, or the id of a loop that the config registers. */
export async function findSources(
  { loop: name, ref }: { loop: string; ref?: string },
  folder: string,
  config: Config,
  scratch: string,
): Promise<Sources> {
  const isPath = /\/|\.jsonc?$/.test(name);
  const file = isPath ? resolve(folder, name) : (await findLoop(name, config)).source!;
  if (ref === undefined) return { loop: await loadLoop(file) };

  const revision = await Revision.open(ref, dirname(file), scratch);
  try {
    const copy = await revision.extract(file);
    if (copy === file || !exists(copy)) {
      throw new VernierError("config_error", `the commit "${ref}" has no ${name}.`);
    }
    for (const prompt of promptFilesIn((await readDocument(copy)).value)) {
      await revision.extract(resolve(dirname(file), prompt));
    }
    return { loop: await loadLoop(copy), revision };
  } catch (error) {
    if (!(error instanceof VernierError)) throw error;
    throw new VernierError(error.type, error.message.replaceAll(`${scratch}/`, `${ref}:`));
  }
}

/** The config, as it finds the skills that the variant's revision has. */
export async function withSkillsOf({ revision }: Sources, config: Config): Promise<Config> {
  if (!revision) return config;
  const extract = (path: string): Promise<string> =>
    revision.extract(resolve(config.folder, path.replace(/(^|\/)SKILL\.md$/, "")));
  const skills: string[] = [];
  for (const path of config.skills) skills.push(await extract(path));
  const { USUAL_FOLDERS } = await import("../skills/discover.ts");
  for (const path of USUAL_FOLDERS) await extract(path);
  return { ...config, skills, folder: revision.pathOf(config.folder) };
}

/**
 * An executor's command, with the files beside the config named so that a cell finds them. One that
 * was different at the variant's revision is kept in `keep`.
 */
export async function anchored(
  argv: readonly string[],
  { revision }: Sources,
  { folder, fixtures, keep }: { folder: string; fixtures: readonly string[]; keep: string },
): Promise<string[]> {
  const words: string[] = [];
  for (const [index, word] of argv.entries()) {
    const path = resolve(folder, word);
    const isOwn = index === 0
      ? word.includes("/")
      : isFile(path) && !fixtures.some((fixture) => isFile(join(fixture, word)));
    const earlier = isOwn && await revision?.extract(path);
    if (earlier && isFile(earlier) && (!isFile(path) || hashFile(earlier) !== hashFile(path))) {
      await copyInto(join(keep, String(index)), [earlier]);
      words.push(join(keep, String(index), basename(earlier)));
    } else {
      words.push(isOwn ? path : word);
    }
  }
  return words;
}

/** Any argument may be asked about, even one that is too long to be a path. */
export function isFile(path: string): boolean {
  try {
    return Deno.statSync(path).isFile;
  } catch {
    return false;
  }
}

function promptFilesIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, part]) =>
    key === "promptFile" && typeof part === "string" ? [part] : promptFilesIn(part)
  );
}
