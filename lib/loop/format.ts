/** The loop format. Descriptions here reach editors through the generated JSON Schema. */

import * as z from "zod/mini";
import { DURATION_PATTERN, parseDuration } from "../platform/time.ts";

function about<T extends z.ZodMiniType>(description: string, schema: T): T {
  z.globalRegistry.add(schema, { description });
  return schema;
}

function optional<T extends z.ZodMiniType>(description: string, schema: T): z.ZodMiniOptional<T> {
  return about(description, z.optional(schema));
}

const filled = z.string().check(z.minLength(1, "must not be empty."));
const names = z.array(filled);
const WHOLE = "must be a whole number of 1 or more.";
const whole = z.int(WHOLE).check(z.gte(1, WHOLE));
const argv = z.array(z.string(), {
  error: ({ input }) =>
    typeof input === "string"
      ? 'must be a list such as ["npm", "test"]. For a shell, write ["sh", "-c", "…"].'
      : undefined,
}).check(z.minLength(1, "must name a program."));

const id = z.string().check(
  z.regex(
    // deno-lint-ignore no-control-regex
    /^[^\s./\\:=\x00-\x1f-][^\s/\\:=\x00-\x1f]{0,63}$/,
    "must be 1 to 64 characters, with no space, slash, colon or =, and no . or - first.",
  ),
  z.refine((name) => !(name in {}), "is a name that JavaScript keeps for itself. Choose another."),
);

const DURATION = 'must be a duration such as "90s", "20m" or "1h30m".';
const duration = z.string(DURATION).check(
  z.regex(DURATION_PATTERN, DURATION),
  z.refine((text) => parseDuration(text) !== 0, "must be longer than 0."),
);

const fields = z.record(z.string(), z.unknown());
const FIELDS = 'Field types such as { "name": "string", "tags?": "string[]" }, or a JSON Schema';

const amount = z.strictObject({
  tokens: z.optional(whole),
  usd: z.optional(z.number().check(z.positive())),
});

const check = z.strictObject({
  id: about("Names the check in hints and reports", filled),
  run: optional("A command that must exit 0", argv),
  when: optional("A Liquid condition that must hold", filled),
  timeout: optional("Default: the step's", duration),
  advisory: optional("Its result is recorded, and never fails the attempt", z.boolean()),
});

/** A backslash before a letter, `**`, `*.` or the end parts folders. Any other escapes. */
const WINDOWS_SEPARATOR = /\\([\w.]|\*[*.]|\*?$)/;
/** Either mistake would match nothing, and so protect nothing. */
const globs = z.array(filled.check(z.refine(
  (glob) => !glob.startsWith("/") && !WINDOWS_SEPARATOR.test(glob),
  'must be relative to the workdir, with / between folders, as in "src/**".',
)));

const effects = z.strictObject({
  allow: optional("Globs that the step may change. Default: nothing", globs),
  protect: optional("Globs that it may not change, although `allow` covers them", globs),
  ignore: optional("Globs whose changes do not count", globs),
  watch: optional("Globs to observe although git ignores them", globs),
});

const until = z.strictObject({
  when: about("A Liquid condition that ends the iterations", filled),
  maxIterations: optional("Default: 3", whole),
  at: optional("The step after which `when` is tested. Default: the last", id),
  restartAt: optional("Default: the first step", id),
  feedback: optional("A template whose text reaches the next prompt", z.string()),
});

const agent = {
  model: optional("The agent's model", filled),
  args: optional("More arguments for the agent's CLI", z.array(z.string())),
};

const task = z.strictObject({
  id,
  description: z.optional(z.string()),
  run: optional("A command. Each argument is a template, and no shell reads them", argv),
  set: optional("Values to compute from templates", fields),
  executor: optional("An agent, a config executor, or a role that a binding resolves", filled),
  prompt: optional("A Liquid template", z.string()),
  promptFile: optional("A file that holds the prompt, relative to the loop", filled),
  ...agent,
  fallback: optional(
    "The agent to turn to on a usage limit, an outage or a bad key",
    z.union([filled, z.strictObject({ executor: filled, ...agent })]),
  ),
  skills: optional("Agent Skills to deliver with the prompt", names),
  limits: optional(
    "Bounds on an agent's responses",
    z.strictObject({ turns: z.optional(whole), outputTokens: z.optional(whole) }),
  ),
  projected: optional("What one attempt is expected to spend", amount),
  output: optional(FIELDS, fields),
  effects: optional("What the step may change", effects),
  contract: optional("Checks that must pass for an attempt to be accepted", z.array(check)),
  maxAttempts: optional("Default: 1 for commands, 3 for agents", whole),
  timeout: optional("Default: 10m for commands, 1h for agents", duration),
  idleTimeout: optional("Ends an agent that has gone silent. Default: 15m", duration),
  env: optional("Passes only these variables, besides PATH, HOME and the like", names),
  sandbox: optional("Runs it, and its checks, under bubblewrap", z.boolean()),
  network: optional("Lets its commands use the network in a sandbox", z.boolean()),
  writable: optional("More paths that it may write in a sandbox, such as ~/.npm", names),
  approval: optional("Waits for `vernier approve` before it starts", z.boolean()),
  onInterrupt: optional("After a crash: start again, or ask a person", z.enum(["restart", "ask"])),
});

const tasks = z.array(task).check(z.minLength(1, "must hold a step."));

const step = z.extend(task, {
  parallel: optional("Steps that run side by side", tasks),
  forEach: optional(
    "A list, or a Liquid expression that gives one. The step runs for each `item`",
    z.union([filled, z.array(z.unknown())]),
  ),
  steps: optional("With `forEach`: the steps that each item goes through", tasks),
  until: optional("With `forEach`: repeats an item's steps", until),
  concurrency: optional("Default: all branches at once, and one item at a time", whole),
});

export const LOOP_SCHEMA = z.strictObject({
  $schema: z.optional(z.string()),
  id,
  version: optional('Default: "1"', z.union([filled, z.number()])),
  description: z.optional(z.string()),
  trust: optional("A draft is refused. Default: active", z.enum(["active", "draft"])),
  input: optional(FIELDS, fields),
  output: optional(FIELDS, fields),
  observer: optional("Default: git inside a repository, else hash", z.enum(["git", "hash"])),
  budget: optional("The most that a run may spend", amount),
  ledger: optional("Where runs are kept, relative to the loop", z.strictObject({ root: filled })),
  sandbox: optional("Runs every step and check under bubblewrap", z.boolean()),
  setup: optional(
    "Commands that prepare a worktree, such as installing dependencies",
    z.array(z.union([argv, z.strictObject({ run: argv })])),
  ),
  copy: optional("Globs of ignored files that a worktree needs, such as .env", names),
  steps: z.array(step).check(z.minLength(1, "must hold a step.")),
  until: optional("Repeats the steps until a condition holds", until),
});

export type LoopDefinition = z.output<typeof LOOP_SCHEMA>;
export type StepDefinition = z.output<typeof step>;
export type TaskDefinition = z.output<typeof task>;
export type CheckDefinition = z.output<typeof check>;
export type UntilDefinition = z.output<typeof until>;
