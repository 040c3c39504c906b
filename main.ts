/** Picks a command, and turns whatever it throws into a message and an exit code. */

import { inert, inertJson } from "./commands/_workflow.ts";
import { dispatch } from "./commands/command.ts";
import { ROOT } from "./commands/routes.ts";
import { readEnvironment } from "./lib/platform/env.ts";
import { firstFailure, messageOf, VernierError } from "./lib/platform/errors.ts";
import { stderr, stdout } from "./lib/platform/terminal.ts";
import { printable } from "./lib/platform/text.ts";
import { VERSION } from "./lib/platform/version.ts";

async function main(argv: readonly string[]): Promise<number> {
  const json = argv.includes("--json");
  if (argv[0] === "--version") {
    stdout.line(json ? JSON.stringify({ version: VERSION }) : `vernier ${VERSION}`);
    return 0;
  }
  try {
    return await dispatch(ROOT, argv[0] === "help" ? [...argv.slice(1), "--help"] : argv);
  } catch (thrown) {
    const { Secrets } = await import("./lib/platform/secrets.ts");
    const { message, type, exitCode } = classify(firstFailure(thrown));
    const error = new Secrets(readEnvironment()).mask(message);
    stderr.line(`${stderr.paint("red", "error:")} ${inert(printable(error))}`);
    if (json) stdout.line(inertJson(JSON.stringify({ error, type, exitCode }, null, 2)));
    return exitCode;
  }
}

function classify(thrown: unknown): VernierError {
  if (thrown instanceof VernierError) return thrown;
  const denied = thrown instanceof Deno.errors.NotCapable;
  return new VernierError(denied ? "permission_denied" : "error", messageOf(thrown));
}

// No stack is ever shown, and taking one is most of the cost of finding that a file is missing.
Error.stackTraceLimit = 0;
Deno.exit(await main(Deno.args));
