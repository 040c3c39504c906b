/** What a command is, and how one is run and described. */

import { type Flags, type FlagValues, parseFlags } from "../lib/platform/args.ts";
import { isDatabase } from "../lib/ledger/location.ts";
import { canListVariables, learnVariableNames, readEnv } from "../lib/platform/env.ts";
import { unknownName, usageError } from "../lib/platform/errors.ts";
import { denoAllows, dropAllBut, type Need } from "../lib/platform/permissions.ts";
import { stdout } from "../lib/platform/terminal.ts";
import type { Store } from "../lib/ledger/store.ts";
import { inertJson } from "./_workflow.ts";
import { jsonText } from "./_json.ts";
import { suggestStore } from "./_suggest.ts";

/** One result, from which both the JSON and the text are rendered. */
export interface Result {
  /** A command that streams its own output has neither `json` nor `text`. */
  readonly json?: unknown;
  text?(): string | Promise<string>;
  readonly exitCode?: number;
}

export interface Invocation<F extends Flags> {
  readonly args: readonly string[];
  readonly flags: FlagValues<F>;
  readonly json: boolean;
  /** What `--store` or its variable names. */
  readonly location: string | undefined;
  /** The store that the user chose. It is closed when the command ends. */
  store(): Promise<Store>;
}

export interface Command<F extends Flags = Flags> {
  /** Positional arguments as help shows them: `RUN` is required, `[RUN]` is not. */
  readonly args?: readonly string[];
  /** More than the summary says. */
  readonly details?: string;
  readonly example: string;
  readonly flags: F;
  /** Every other Deno permission is given up before `run`. */
  readonly needs: readonly Need[] | ((flags: FlagValues<F>) => readonly Need[]);
  run(invocation: Invocation<F>): Promise<Result>;
}

export function defineCommand<const F extends Flags>(command: Command<F>): Command<F> {
  return command;
}

/** A name in the command tree. Only the command that is asked for is loaded. */
export interface Route {
  readonly summary: string;
  // deno-lint-ignore no-explicit-any -- each command has flags of its own
  readonly load?: () => Promise<{ default: Command<any> }>;
  readonly routes?: Routes;
}

export function route(summary: string, load: Route["load"]): Route {
  return { summary, load };
}

export type Routes = Readonly<Record<string, Route>>;

export const COMMON_FLAGS = {
  json: { help: "Print one JSON document on stdout" },
  store: { value: "DIR|URL", help: "A ledger root, or a postgres:// URL. Default: $VERNIER_STORE" },
  help: { help: "Show this help" },
} as const;

/** Finds the command that `argv` names, runs it and prints its result. Returns the exit code. */
export async function dispatch(root: Route, argv: readonly string[]): Promise<number> {
  let [route, words] = [root, ["vernier"]];
  while (argv[0] !== undefined && Object.hasOwn(route.routes ?? {}, argv[0])) {
    [route, words, argv] = [route.routes![argv[0]]!, [...words, argv[0]], argv.slice(1)];
  }
  const command: Command | undefined = (await route.load?.())?.default;
  const name = words.join(" ");
  const options = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  if (options.includes("--help") || options.includes("-h")) {
    stdout.line((await import("./help.ts")).helpText(name, route, command));
    return 0;
  }
  if (!command) {
    const names = Object.keys(route.routes ?? {});
    throw usageError(
      argv[0] === undefined || argv[0].startsWith("-")
        ? `${name} needs a command: ${names.join(", ")}. See ${name} --help.`
        : unknownName("command", argv[0], names),
    );
  }

  const { args, flags } = parseFlags(argv, { ...command.flags, ...COMMON_FLAGS });
  const expected = command.args ?? [];
  const missing = expected.filter((arg) => !arg.startsWith("["))[args.length];
  if (missing) throw usageError(`${name} needs ${missing}. For example: ${command.example}`);
  if (args.length > expected.length) {
    throw usageError(`unexpected argument "${args[expected.length]}". See ${name} --help.`);
  }
  if (!canListVariables() && denoAllows("run", "ps")) {
    learnVariableNames(await (await import("../lib/platform/process_tree.ts")).ownVariableNames());
  }
  const location = flags.store ?? readEnv("VERNIER_STORE");
  const needs = typeof command.needs === "function" ? command.needs(flags) : command.needs;
  dropAllBut([...needs, ...isDatabase(location) ? ["net" as const] : []]);
  if ("allow-net" in flags) (await import("./_grants.ts")).requireHost(flags as never, location);
  // A URL may hold a password.
  if (flags.store && !isDatabase(flags.store)) suggestStore(flags.store);

  let opened: Promise<Store> | undefined;
  const store = (): Promise<Store> =>
    opened ??= import("../lib/stores/open_store.ts").then(({ openStore }) => openStore(location));
  try {
    const result = await command.run({ args, flags, json: flags.json, location, store });
    const document = flags.json ? jsonText(result.json) : await result.text?.();
    if (document) stdout.line(flags.json ? inertJson(document) : document);
    return result.exitCode ?? 0;
  } finally {
    await (await opened?.catch(() => undefined))?.[Symbol.asyncDispose]();
  }
}
