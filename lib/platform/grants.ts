/** Lists of what a run may use. A kind that has no list is not narrowed. */

import { isInside, resolve } from "./path.ts";

export const GRANT_KINDS = ["read", "write", "run", "env", "net"] as const;

export type GrantKind = (typeof GRANT_KINDS)[number];

/** Paths are absolute. A variable's name may end in `*`, and a host may have a port. */
export type Grants = { readonly [Kind in GrantKind]?: string[] };

/** Whether one grant covers a path, a program, a variable or a host. */
function covers(kind: GrantKind, grant: string, value: string): boolean {
  if (kind === "read" || kind === "write") return isInside(grant, value);
  if (kind === "env" && grant.endsWith("*")) return value.startsWith(grant.slice(0, -1));
  return value === grant || (kind === "net" && value.startsWith(`${grant}:`));
}

export function permits(grants: Grants, kind: GrantKind, value: string): boolean {
  return grants[kind]?.some((grant) => covers(kind, grant, value)) ?? true;
}

/** What every one of them allows. */
export function intersect(...all: (Grants | undefined)[]): Grants {
  const layers = all.filter((grants) => grants !== undefined);
  const shared = (kind: GrantKind): string[] =>
    layers.flatMap((grants) => grants[kind] ?? [])
      .filter((value) => layers.every((grants) => permits(grants, kind, value)));
  const narrowed = GRANT_KINDS.filter((kind) => layers.some((grants) => grants[kind]))
    .map((kind) => [kind, fewest(kind, shared(kind))]);
  return Object.fromEntries(narrowed);
}

/** Sorted, and without those that another covers. */
export function fewest(kind: GrantKind, values: readonly string[]): string[] {
  const unique = [...new Set(values)].sort();
  return unique.filter((value) =>
    !unique.some((other) => other !== value && covers(kind, other, value))
  );
}

/** Makes each path absolute, and each program that is given by a path. */
export function anchored(grants: Grants, folder: string): Grants {
  const isPath = (kind: GrantKind, value: string): boolean =>
    kind === "read" || kind === "write" || (kind === "run" && value.includes("/"));
  return Object.fromEntries(
    GRANT_KINDS.filter((kind) => grants[kind]).map((kind) => [
      kind,
      grants[kind]!.map((value) => isPath(kind, value) ? resolve(folder, value) : value),
    ]),
  );
}
