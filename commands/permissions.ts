import { needsOf } from "../lib/engine/needs.ts";
import { chooseObserver, realWorkdir } from "../lib/engine/preflight.ts";
import { wire } from "../lib/engine/wiring.ts";
import { hostOf } from "../lib/ledger/location.ts";
import { defaultRoot } from "../lib/ledger/root.ts";
import { findConfig } from "../lib/loop/config.ts";
import { findLoop } from "../lib/loop/load.ts";
import { IGNORED_VARIABLE, readEnvironment } from "../lib/platform/env.ts";
import { fewest, GRANT_KINDS, type GrantKind } from "../lib/platform/grants.ts";
import { dirname, resolve } from "../lib/platform/path.ts";
import { shellLine } from "../lib/platform/text.ts";
import { bindingsFrom, DRIVING_FLAGS } from "./_driving.ts";
import { defineCommand } from "./command.ts";

const { workdir, worktree, sandbox, executor, skill, prices } = DRIVING_FLAGS;

export default defineCommand({
  args: ["LOOP"],
  details: "The flags suit deno run and deno task compile; vernier run takes all but the last two.",
  example: "deno run $(vernier permissions fix.jsonc) main.ts run fix.jsonc",
  flags: { workdir, worktree, sandbox, executor, skill, prices },
  needs: [],
  async run({ args, flags, location }) {
    const config = await findConfig();
    const { plan, source, promptFiles } = await findLoop(args[0]!, config);
    const [workdir, env] = [realWorkdir(flags.workdir ?? "."), readEnvironment()];
    const wiring = await wire(plan, { ...bindingsFrom(flags), config, workdir, env });
    const prices = flags.prices ? resolve(flags.prices) : config.prices;
    const settings = {
      ...wiring.settings,
      workdir,
      observer: chooseObserver(plan, workdir),
      worktree: flags.worktree,
      prices,
    };
    const host = hostOf(location);
    const roots = [
      host || !location ? defaultRoot() : resolve(location),
      plan.definition.ledger?.root ?? [],
    ].flat();
    const sandbox = Boolean(flags.sandbox || config.sandbox || plan.definition.sandbox);
    const needs = needsOf({ plan, settings, env, roots, sandbox })
      .filter(({ childOnly }) => !childOnly);

    const skills = Object.values(settings.skills).flat().map(({ dir }) => dirname(dir));
    const more: Partial<Record<GrantKind, string[]>> = {
      read: [Deno.cwd(), config.folder, source!, ...promptFiles, ...skills],
      net: host ? [host] : [],
    };
    const lists = GRANT_KINDS.map((kind) => {
      const values = needs.filter((need) => need.kind === kind).map(({ value }) => value!);
      return [kind, fewest(kind, [...values, ...more[kind] ?? []])] as const;
    });
    const json = { ...Object.fromEntries(lists), sys: ["hostname", "uid"] };
    const words = Object.entries(json).filter(([, list]) => list.length > 0)
      .map(([kind, list]) => `--allow-${kind}=${list.join(",")}`)
      // A star needs no quotes here, and `$(…)` would keep them.
      .map((word) => /^[\w=,./:@+*-]+$/.test(word) ? word : shellLine([word]));
    return { json, text: () => [...words, `--ignore-env=${IGNORED_VARIABLE}`].join(" ") };
  },
});
