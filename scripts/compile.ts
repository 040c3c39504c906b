/**
 * Builds `dist/vernier`: with `deno compile`, or with `--offline` where that cannot download.
 * Each `--target` gives `dist/vernier-TARGET` and its checksum instead.
 */

import { parseFlags } from "../lib/platform/args.ts";
import { GRANT_FLAGS, grantLists } from "../commands/_grants.ts";
import { usageError, VernierError } from "../lib/platform/errors.ts";
import { removeIfPresent } from "../lib/platform/fs.ts";
import { basename, dirname, join, resolve } from "../lib/platform/path.ts";
import { bundle, deno, filesUnder, PROJECT } from "./build/bundle.ts";
import { permissionFlags } from "./build/permissions.ts";
import { pack } from "./build/pack.ts";

const TARGETS = [
  "x86_64-unknown-linux-gnu",
  "aarch64-unknown-linux-gnu",
  "x86_64-apple-darwin",
  "aarch64-apple-darwin",
];

const PASSED_OVER = {
  value: "NAMES",
  bare: "*",
  help: "Taken, so that what `vernier permissions` prints can be given as it is",
} as const;

const FLAGS = {
  offline: { help: "Pack the running Deno instead of downloading a runtime" },
  target: { value: "TRIPLE", repeat: true, choices: [...TARGETS, "all"], help: "A platform" },
  output: { value: "FILE", help: "Default: dist/vernier" },
  ...GRANT_FLAGS,
  "allow-sys": PASSED_OVER,
  "ignore-env": PASSED_OVER,
} as const;

/** Deno caches what V8 has compiled before a module runs, so this spares each later start a tenth. */
const COMPILE_EAGERLY = "--v8-flags=--no-lazy";

async function build({ args, flags }: ReturnType<typeof parseFlags<typeof FLAGS>>): Promise<void> {
  const targets = flags.target.includes("all") ? TARGETS : flags.target;
  if (args.length > 0) throw usageError(`unexpected argument "${args[0]}".`);
  if (flags.output && targets.length > 1) throw usageError("--output takes one --target at most.");
  if (flags.offline && targets.some((target) => target !== Deno.build.target)) {
    throw usageError(`--offline packs the running Deno, which is for ${Deno.build.target}.`);
  }
  const runtimeFlags = [...permissionFlags(grantLists(flags)), COMPILE_EAGERLY];
  using cleanup = new DisposableStack();
  const folder = cleanup.adopt(Deno.makeTempDirSync({ prefix: "vernier-build-" }), removeIfPresent);
  await bundle(folder);

  for (const target of targets.length > 0 ? new Set(targets) : [undefined]) {
    const name = target ? `vernier-${target}` : "vernier";
    const output = resolve(flags.output ?? join(PROJECT, "dist", name));
    Deno.mkdirSync(dirname(output), { recursive: true });
    if (flags.offline) await pack(folder, runtimeFlags, output);
    else await compile(folder, [...runtimeFlags, ...target ? [`--target=${target}`] : []], output);
    if (target) await writeChecksum(output);
    console.log(`Wrote ${output}`);
  }
}

function compile(folder: string, flags: readonly string[], output: string): Promise<void> {
  // Deno cannot see the imports of chunks and workers, so each is named.
  const included = Array.from(filesUnder(folder), (file) => `--include=${file}`);
  const options = ["-q", "--no-config", "--no-check", ...flags, ...included, `--output=${output}`];
  return deno("compile", ...options, join(folder, "main.js"));
}

/** In the form that `sha256sum --check` reads. */
async function writeChecksum(file: string): Promise<void> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", Deno.readFileSync(file)));
  Deno.writeTextFileSync(`${file}.sha256`, `${digest.toHex()}  ${basename(file)}\n`);
}

try {
  await build(parseFlags(Deno.args, FLAGS));
} catch (error) {
  if (!(error instanceof VernierError)) throw error;
  console.error(`error: ${error.message}`);
  Deno.exit(error.exitCode);
}
