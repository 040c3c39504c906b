/**
 * Crashes vernier in every way that it is meant to survive, and then shows that the checks can fail.
 * `deno task soak [--seed SEED] [--short] [--sabotage NAME] [JOB…]`
 */

import { parseFlags } from "../lib/platform/args.ts";
import { randomHex } from "../lib/platform/hash.ts";
import { Cluster } from "../tests/support/postgres.ts";
import { SABOTAGES } from "./soak/build.ts";
import { jobsAgainst, jobsOf, type Options, runCampaign, STORES } from "./soak/campaign.ts";
import { canMount } from "./soak/storage.ts";

const LEAST_KILLS = 1000;
const MOST_FAILURES_SHOWN = 3;

const { args: wanted, flags } = parseFlags(Deno.args, {
  seed: { value: "SEED", help: "Repeat an earlier campaign's choices" },
  short: { help: "Play each scenario once, briefly" },
  sabotage: {
    value: "NAME",
    choices: Object.keys(SABOTAGES),
    help: "Put a vernier with this safeguard broken on trial",
  },
});
const { seed = randomHex(8), short: isShort = false } = flags;
const jobs = jobsOf(isShort).filter(({ name }) =>
  wanted.length === 0 || wanted.some((part) => `/${name}/`.includes(`/${part}/`))
);
if (jobs.length === 0) throw new Error(`No job matches ${wanted.join(" or ")}.`);
if (jobs.some(({ mounts }) => mounts) && !await canMount()) {
  throw new Error("The scenarios full-disk and read-only need a mount namespace. Name the others.");
}

const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  Deno.addSignalListener(signal, () => interruption.abort());
}
const { signal } = interruption;

async function campaign(options: Options): Promise<boolean> {
  const again = ["deno task soak --seed", seed, isShort && "--short"]
    .concat(flags.sabotage ? ["--sabotage", flags.sabotage] : []).filter(Boolean).join(" ");
  let ended = 0;
  const { counts, failures } = await runCampaign(jobs, {
    ...options,
    sabotage: SABOTAGES[flags.sabotage ?? ""],
    onJobEnd({ name }, found) {
      console.error(`${++ended}/${jobs.length} ${name}: ${found.length > 0 ? "FAILED" : "ok"}`);
      for (const { kind, detail } of found.slice(0, MOST_FAILURES_SHOWN)) {
        console.log(`  ${kind}: ${detail}`);
      }
      if (found.length > 0) console.log(`  Again: ${again} ${name}`);
    },
  });
  console.log(`\n| done | ${STORES.join(" | ")} |\n| --- | --- | --- |`);
  let kills = 0;
  for (const [what, { files, postgres }] of [...counts].sort()) {
    console.log(`| ${what} | ${files} | ${postgres} |`);
    if (what.startsWith("kills")) kills += files + postgres;
  }
  const seconds = Math.round(performance.now() / 1000);
  console.log(`\nSeed ${seed}: ${kills} kills and ${failures.length} failures in ${seconds} s.`);
  const isTooFew = wanted.length === 0 && !isShort && kills < LEAST_KILLS;
  if (isTooFew) console.log(`A whole campaign needs ${LEAST_KILLS} kills.`);
  return failures.length === 0 && !isTooFew;
}

async function exposesSabotages(options: Options): Promise<boolean> {
  let exposesAll = true;
  for (const [name, sabotage] of Object.entries(SABOTAGES)) {
    if (signal.aborted) break;
    const against = jobsAgainst(sabotage, jobs);
    const { failures } = await runCampaign(against, { ...options, sabotage });
    for (const job of against) {
      const found = failures.find((it) => it.job === job.name && it.kind === sabotage.failure);
      const verdict = found ? `${found.kind}: ${found.detail}` : "NOTHING, and so proves nothing";
      console.log(`With the ${name} broken, ${job.name} reports ${verdict}`);
      exposesAll &&= found !== undefined;
    }
  }
  return exposesAll;
}

{
  console.error(`Seed ${seed}`);
  const needsServer = jobs.some(({ store }) => store === "postgres");
  // The server is never killed here, so its syncs would only cost time.
  await using cluster = needsServer ? await Cluster.create(["fsync = off"]) : undefined;
  const options = { seed, isShort, cluster, signal };
  const holds = await campaign(options);
  const canFail = wanted.length > 0 || Boolean(flags.sabotage) || await exposesSabotages(options);
  Deno.exitCode = signal.aborted ? 130 : holds && canFail ? 0 : 1;
}
// Drivers' time limits would keep this process alive until they are up.
Deno.exit();
