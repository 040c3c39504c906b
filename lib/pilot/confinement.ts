/** What a pilot is held to: the config's sandbox and permissions, and the caller's. */

import { foldersOf as agentFolders } from "../agents/folders.ts";
import { describeLack, requireGrants, requireProgram } from "../engine/confine.ts";
import type { Config } from "../loop/config.ts";
import { loadLoop } from "../loop/load.ts";
import { type Environment, readEnvironment } from "../platform/env.ts";
import { VernierError } from "../platform/errors.ts";
import { anchored, type GrantKind, type Grants, intersect, permits } from "../platform/grants.ts";
import { dirname, isInside, join, relative } from "../platform/path.ts";
import { credentialPaths } from "../sandbox/credentials.ts";
import { loginFor } from "./access.ts";
import type { Draft } from "./draft.ts";
import { VARIANTS } from "./format.ts";
import { foldersOf, type Place, tempFolder } from "./place.ts";
import type { Layout, Protocol } from "./protocol.ts";

export interface Confinement {
  /** Every step runs under bubblewrap. */
  readonly sandbox?: boolean;
  readonly grants?: Grants;
}

/** The config's paths are left out: they are for runs in the project, and a cell is elsewhere. */
export function confinementOf(config: Config, asked: Confinement): Required<Confinement> {
  const { read: _read, write: _write, ...configured } = config.permissions ?? {};
  return {
    sandbox: Boolean(asked.sandbox || config.sandbox),
    grants: intersect(asked.grants, anchored(configured, config.folder)),
  };
}

/** The grants of one cell. Nobody can name its folder beforehand, so it is added to them. */
export function grantsIn(place: Place, { grants = {}, source }: Protocol, layout: Layout): Grants {
  const { read, write, run } = grants;
  const folder = dirname(source);
  // So `./check.sh`, granted beside the pilot file, is the one that a cell has.
  const inCell = (program: string): string[] =>
    isInside(folder, program) ? [join(place.workdir, relative(folder, program))] : [];
  return {
    ...grants,
    read: read && [...read, place.dir, layout.dir],
    write: write && [...write, place.dir, layout.dir],
    run: run && [...run, ...run.flatMap(inCell)],
  };
}

/** The paths that vernier itself goes on needing, besides those that are granted. */
export function ownPaths(protocol: Protocol, layout: Layout, env: Environment): Grants {
  const variants = Object.values(protocol.variants);
  const temp = tempFolder();
  const write = [layout.dir, temp, Deno.realPathSync(temp), env.VERNIER_BUDGET_HOME ?? []].flat();
  const read = [
    ...write,
    ...variants.flatMap(({ programs }) => Object.keys(programs)),
    ...variants.flatMap(({ models }) => models).flatMap(({ agent }) => agentFolders(agent, env)),
    ...env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG] : [],
    ...hiddenFromCells(layout, protocol) ?? [],
  ];
  return { read, write };
}

/** Throws unless the caller's grants cover the pilot's folder. */
export function requireFolder(dir: string, grants: Grants = {}): void {
  const by = "the pilot's folder";
  refuse([...lacks(grants, by, "read", [dir]), ...lacks(grants, by, "write", [dir])]);
}

/** `cp` copies them, so Deno would not notice. */
export function unreadFixtures({ fixtures, confinement: { grants } }: Draft): string[] {
  return lacks(grants, "a case's fixture", "read", fixtures.filter((one) => one !== undefined));
}

/** What the cells would be refused for, if they ran in `place`. */
export async function refusalsOf(
  protocol: Protocol,
  layout: Layout,
  place: Place,
): Promise<string[]> {
  const grants = grantsIn(place, protocol, layout);
  const env = { ...readEnvironment(), ...foldersOf(place.dir, "agent") };
  const refusals = [
    ...lacks(grants, `the pilot's "env"`, "env", protocol.env),
    ...await commandRefusals(protocol, layout, place),
  ];
  for (const name of VARIANTS) {
    const { bindings, executors, models } = protocol.variants[name];
    const { plan } = await loadLoop(layout.loop(name));
    const settings = { bindings, executors, workdir: place.workdir };
    const sandbox = Boolean(protocol.sandbox || plan.definition.sandbox);
    const run = { plan, settings, env, roots: [], sandbox };
    refusals.push(...await refusalOf(() => requireGrants(grants, run)));
    for (const { agent, model } of models) {
      const variables = Object.keys((await loginFor(agent, model)).env);
      refusals.push(...lacks(grants, `${agent}'s login`, "env", variables));
    }
  }
  return [...new Set(refusals)];
}

/** The same for the cases' own commands alone. */
export async function commandRefusals(
  protocol: Protocol,
  layout: Layout,
  place: Place,
): Promise<string[]> {
  const [grants, env] = [grantsIn(place, protocol, layout), readEnvironment()];
  const commands = protocol.cases.flatMap(({ id, setup, accept, verify }) =>
    [...setup, ...accept, ...verify ? [verify] : []].map(({ run }) => ({ id, program: run[0]! }))
  );
  const refusals: string[] = [];
  for (const [program, users] of Map.groupBy(commands, ({ program }) => program)) {
    const by = `case "${users[0]!.id}"`;
    refusals.push(
      ...await refusalOf(() => requireProgram(grants, program, by, env, place.workdir)),
    );
  }
  return refusals;
}

export function refuse(refusals: readonly string[]): void {
  if (refusals.length > 0) throw new VernierError("permission_denied", refusals.join("\n"));
}

function lacks(grants: Grants, by: string, kind: GrantKind, values: readonly string[]): string[] {
  return values.filter((value) => !permits(grants, kind, value))
    .map((value) => describeLack({ kind, value, by }));
}

async function refusalOf(check: () => unknown): Promise<string[]> {
  try {
    await check();
    return [];
  } catch (error) {
    if (!(error instanceof VernierError)) throw error;
    return [error.message];
  }
}

/**
 * What a sandbox hides from a cell: the answers, the other cells, and the credentials in the user's
 * real home. `undefined` if neither variant has a sandbox.
 */
export function hiddenFromCells(layout: Layout, { variants }: Protocol): string[] | undefined {
  if (!VARIANTS.some((name) => variants[name].sandboxed)) return;
  const { cells, fixtures, source, protocol, log, results } = layout;
  return [cells, fixtures, source, protocol, log, results, ...credentialPaths(readEnvironment())];
}
