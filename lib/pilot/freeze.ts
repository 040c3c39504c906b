/** Turns a pilot file into a protocol, and copies all that its cells depend on. */

import { readEnvironment } from "../platform/env.ts";
import { usageError, VernierError } from "../platform/errors.ts";
import { exists } from "../platform/fs.ts";
import { isObject } from "../platform/lines.ts";
import { basename, isInside, join, relative } from "../platform/path.ts";
import { findProgram } from "../platform/process.ts";
import { Secrets } from "../platform/secrets.ts";
import { shellLine } from "../platform/text.ts";
import { parseDuration } from "../platform/time.ts";
import { VERSION } from "../platform/version.ts";
import { accessTo, plainEnvironment } from "./access.ts";
import { refusalsOf, unreadFixtures } from "./confinement.ts";
import type { Draft } from "./draft.ts";
import { changedPaths, copyFolder, filesBelow, hashFolder, removeFolder } from "./files.ts";
import { type CaseDefinition, VARIANTS } from "./format.ts";
import { DEFAULT_BOUNDS } from "./pins.ts";
import { Place } from "./place.ts";
import {
  type Answer,
  type Case,
  contestedSkills,
  FORMAT_VERSION,
  type Layout,
  pairsOf,
  type Protocol,
} from "./protocol.ts";
import { filesWithSecrets } from "./scrub.ts";
import { freezeVariant } from "./variant.ts";
import { Workbench } from "./workbench.ts";

const DEFAULT_USD = 2;

/** Freezes the variants, and fills in the limits. It runs no command of the pilot's. */
export async function freezeVariants(
  draft: Draft,
  layout: Layout,
): Promise<{ protocol: Protocol; problems: string[] }> {
  const { definition: { description = null, cases, repeats, limits, env }, document } = draft;
  await using scratch = new Place();
  const baseline = await freezeVariant("baseline", draft, layout, scratch.dir);
  const candidate = await freezeVariant("candidate", draft, layout, scratch.dir);
  const problems = [
    ...new Set([...baseline.problems, ...candidate.problems, ...missingPrograms(cases)]),
  ];
  const [before, after] = [baseline, candidate].map(({ identity, problems }) =>
    canonical([identity, problems])
  );
  if (before === after) {
    const message = "the two are identical in loop, prompts, inputs, agent, model and skills.";
    if (problems.length === 0) throw document.reject([{ path: ["variants"], message }]);
    problems.push(`as far as can be told, ${message}`);
  }

  const most = (bound: keyof typeof baseline.bounds): number =>
    Math.max(baseline.bounds[bound], candidate.bounds[bound]);
  const order = pairsOf({ cases, repeats }).flat().map((cell) => `${cell.case.id} ${cell.variant}`);
  const protocol: Protocol = {
    formatVersion: FORMAT_VERSION,
    vernierVersion: VERSION,
    description,
    source: join(draft.folder, basename(document.name)),
    frozenAt: new Date().toISOString(),
    variants: { baseline: baseline.variant, candidate: candidate.variant },
    cases,
    repeats,
    limits: {
      runs: limits.runs ?? order.length,
      turns: limits.turns ?? (most("turns") || DEFAULT_BOUNDS.turns),
      outputTokens: limits.outputTokens ?? (most("outputTokens") || DEFAULT_BOUNDS.outputTokens),
      timeoutMs: parseDuration(limits.timeout ?? "") ?? most("timeoutMs"),
      usd: limits.usd ?? DEFAULT_USD,
    },
    env,
    ...draft.confinement,
    order,
    hashes: {},
  };
  problems.push(...unreadFixtures(draft), ...await refusalsOf(protocol, layout, scratch));
  return { protocol, problems };
}

/** Without its program, an acceptance command would reject every cell. */
function missingPrograms(cases: readonly CaseDefinition[]): string[] {
  const env = readEnvironment();
  const programs = new Set(cases.flatMap(({ accept }) => accept.map(({ run }) => run[0]!)));
  return [...programs].filter((program) => !program.includes("/") && !findProgram(program, env))
    .map((program) => `"${program}" is not on PATH, and a case's "accept" needs it.`);
}

/** Freezes the cases too, works out their answers, and hashes it all. */
export async function freezeCases(
  draft: Draft,
  protocol: Protocol,
  layout: Layout,
  signal: AbortSignal,
): Promise<Protocol> {
  const contested = contestedSkills(protocol.variants);
  const cases: Case[] = [];
  for (const [index, definition] of draft.definition.cases.entries()) {
    const [source, copy] = [draft.fixtures[index], layout.fixture(definition)];
    if (source) await copyFixture(source, copy, protocol.source, contested, layout);
    cases.push({ ...definition, answer: await rehearse(definition, copy, protocol, signal) });
  }
  if (exists(protocol.source)) Deno.copyFileSync(protocol.source, layout.source);
  if (draft.config.prices) Deno.copyFileSync(draft.config.prices, layout.prices);

  const models = VARIANTS.flatMap((name) => protocol.variants[name].models);
  const { credentials } = await accessTo(models, protocol.env);
  const secrets = new Secrets({}, credentials);
  const [leak] = Object.keys(credentials).length > 0
    ? await filesWithSecrets(layout.frozen, secrets)
    : [];
  if (leak ?? secrets.namesIn(protocol).length > 0) {
    throw usageError(
      `${
        leak ?? "an executor's command"
      } holds a credential, which a pilot would copy. Take it out.`,
    );
  }
  return { ...protocol, cases, hashes: hashFolder(layout.frozen) };
}

async function copyFixture(
  source: string,
  copy: string,
  pilotFile: string,
  contested: readonly string[],
  { dir }: Layout,
): Promise<void> {
  if (isInside(source, dir)) {
    throw usageError(`--output lies inside the fixture ${source}, where cells would see it.`);
  }
  await copyFolder(source, copy, [".git", ".vernier"]);
  if (isInside(source, pilotFile)) await removeFolder(join(copy, relative(source, pilotFile)));
  // Agents find skills in a project by themselves, and only one variant may have these.
  const skills = contested.length === 0
    ? []
    : [...filesBelow(copy)].filter(({ name }) =>
      contested.some((skill) =>
        `/${name}`.endsWith(`/${skill}/SKILL.md`) || name.endsWith(`skills/${skill}`)
      )
    );
  for (const { name } of skills) await removeFolder(join(copy, name.replace(/\/SKILL\.md$/, "")));
}

/** Tries a case's setup while a mistake is still free, and runs its command to find its answer. */
async function rehearse(
  definition: CaseDefinition,
  fixture: string,
  protocol: Protocol,
  signal: AbortSignal,
): Promise<Answer | undefined> {
  const { id, setup, verify } = definition;
  if (!verify && setup.length === 0) return;
  await using place = new Place();
  const bench = new Workbench(place, protocol.grants, signal);
  await bench.prepare(definition, fixture);
  if (!verify) return;
  const before = hashFolder(place.workdir);
  const result = await bench.run(verify, place.housed(plainEnvironment(protocol.env), "scorer"));
  if (result.exitCode === null) {
    const message = `case "${id}" has no right verdict: ${shellLine(verify.run)}: ${result.detail}`;
    throw new VernierError("config_error", message);
  }
  return {
    verdict: result.passed ? "verified" : "failed",
    stdout: verify.stdout === undefined ? null : result.stdout,
    byproducts: changedPaths(before, hashFolder(place.workdir)),
  };
}

/** JSON in which the order of keys does not count. */
function canonical(value: unknown): string {
  return JSON.stringify(
    value,
    (_, part) =>
      isObject(part)
        ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => a < b ? -1 : 1))
        : part,
  );
}
