/** Reads a pilot file, and checks what it says of its cases. */

import { type Config, findConfig } from "../loop/config.ts";
import { exists, ifPresent } from "../platform/fs.ts";
import { conform, type Document, readDocument } from "../platform/jsonc.ts";
import { dirname, join, resolve } from "../platform/path.ts";
import type { Problem } from "../platform/validate.ts";
import { type Confinement, confinementOf } from "./confinement.ts";
import { PILOT_SCHEMA, type PilotDefinition } from "./format.ts";

export interface Draft {
  readonly definition: PilotDefinition;
  readonly document: Document;
  readonly folder: string;
  readonly config: Config;
  readonly confinement: Required<Confinement>;
  /** Each case's fixture, where it has one. */
  readonly fixtures: readonly (string | undefined)[];
}

export async function readDraft(file: string, asked: Confinement): Promise<Draft> {
  const document = await readDocument(file);
  const definition = conform(document, PILOT_SCHEMA);
  const folder = Deno.realPathSync(dirname(resolve(file)));
  const problems: Problem[] = [];
  const seen = new Set<string>();
  const fixtures = definition.cases.map(({ id, fixture, scorer, setup }, index) => {
    const reject = (message: string, ...path: Problem["path"]): void =>
      void problems.push({ path: ["cases", index, ...path], message });
    // On some file systems, two ids that differ only in case would share a folder.
    if (seen.has(id.toLowerCase())) reject(`the id "${id}" is used twice.`, "id");
    seen.add(id.toLowerCase());
    const real = fixture && ifPresent(() => Deno.realPathSync(resolve(folder, fixture)));
    if (fixture && !(real && Deno.statSync(real).isDirectory)) {
      reject(`${resolve(folder, fixture)} is not a folder.`, "fixture");
    }
    scorer.forEach((path, place) => {
      const hint = setup.length > 0 ? " What setup makes cannot be restored." : "";
      if (!real || !exists(join(real, path))) {
        reject(`the fixture has no ${path}.${hint}`, "scorer", place);
      }
    });
    return real;
  });
  if (problems.length > 0) throw document.reject(problems);
  const config = await findConfig(folder);
  const confinement = confinementOf(config, asked);
  return { definition, document, folder, fixtures, config, confinement };
}
