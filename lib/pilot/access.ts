/** What a cell gets of its user's environment: one credential for each provider, and no others. */

import type { AgentId } from "../agents/registry.ts";
import { type Environment, pick, readEnvironment } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { makeFolder, PRIVATE_FILE } from "../platform/fs.ts";
import { isObject } from "../platform/lines.ts";
import { dirname, join } from "../platform/path.ts";
import { Secrets } from "../platform/secrets.ts";
import { type Entry, textIn } from "../transcripts/reader.ts";
import type { Login, LoginFinder } from "./logins/login.ts";
import type { Model } from "./protocol.ts";

const FINDERS: Readonly<Record<AgentId, () => Promise<{ findLogin: LoginFinder }>>> = {
  claude: () => import("./logins/claude.ts"),
  codex: () => import("./logins/codex.ts"),
  pi: () => import("./logins/pi.ts"),
  opencode: () => import("./logins/opencode.ts"),
  "cursor-agent": () => import("./logins/cursor_agent.ts"),
};

/** Variables that lead back to the user's own settings, repository or ledger. */
const LEADS_HOME =
  /^(XDG_\w+_HOME|GIT_\w+|(OLD)?PWD|INIT_CWD|_|SSH_AUTH_SOCK|ZDOTDIR|BASH_ENV|(CLAUDE|CURSOR)_CONFIG_DIR|CODEX_HOME|PI_CODING_AGENT_\w*DIR|OPENCODE_CONFIG\w*|VERNIER_(HOME|STORE|CONFIG))$/;
const SECRET_FIELD = /key|token|secret|password|access|authorization|headers/i;

/** The file and the key in which a private configuration says how hard its model thinks. */
const THINKING: Partial<Record<AgentId, readonly [file: string, key: string]>> = {
  codex: [".codex/config.toml", "model_reasoning_effort"],
  pi: [".pi/agent/settings.json", "defaultThinkingLevel"],
};

export function thinkingOf(agent: AgentId, { files }: Login): string | null {
  const [file = "", key = ""] = THINKING[agent] ?? [];
  return textIn(files[file]?.[key]) ?? null;
}

export async function loginFor(agent: AgentId, model: string | undefined): Promise<Login> {
  return await (await FINDERS[agent]()).findLogin(readEnvironment(), model);
}

/** The caller's variables without secrets, unless `named`. A name may end in `*`. */
export function plainEnvironment(named: readonly string[]): Environment {
  const own = readEnvironment();
  const plain = Object.entries(own).filter(([name, value]) =>
    !LEADS_HOME.test(name) && (/^https?_proxy$/i.test(name) || !isSecret(name, value))
  );
  return { ...Object.fromEntries(plain), ...pick(own, named) };
}

function isSecret(name: string, value: string): boolean {
  return new Secrets({ [name]: value }).mask(value) !== value;
}

export interface Access {
  readonly env: Environment;
  /** The secrets in `env` and in the private configuration, by a label. */
  readonly credentials: Environment;
  /** Writes the private configuration. */
  install(home: string): Promise<void>;
}

/** Logins are read anew each time, as the user's own agent may have renewed one. Thinking is not. */
export async function accessTo(
  models: readonly Model[],
  named: readonly string[],
): Promise<Access> {
  const env: Record<string, string> = { ...plainEnvironment(named) };
  const credentials: Record<string, string> = {};
  let files: Entry = {};
  for (const { agent, provider, model, thinking } of models) {
    const login = await loginFor(agent, model);
    if (login.provider !== provider) {
      throw usageError(
        `${agent} now uses ${login.provider}, and the pilot began with ${provider}.`,
      );
    }
    Object.assign(env, login.env);
    files = merged(files, login.files) as Entry;
    const [file, key] = THINKING[agent] ?? [];
    if (file && thinking !== undefined) {
      files = merged(files, { [file]: { [key!]: thinking ?? undefined } }) as Entry;
    }
    for (const secret of secretsIn(Object.values(login.files))) {
      const isVariableName = Object.hasOwn(env, secret.replace(/^\$\{?|\}$/g, ""));
      if (!isVariableName) {
        credentials[`${agent}-login-${Object.keys(credentials).length + 1}`] = secret;
      }
    }
  }
  for (const [name, value] of Object.entries(env)) {
    if (isSecret(name, value)) credentials[name] = value;
  }
  return { env, credentials, install: (home) => install(files, home) };
}

async function install(files: Entry, home: string): Promise<void> {
  for (const [name, settings] of Object.entries(files)) {
    const text = name.endsWith(".toml")
      ? (await import("./logins/codex.ts")).formatToml(settings as Entry)
      : JSON.stringify(settings, null, 2);
    makeFolder(dirname(join(home, name)));
    Deno.writeTextFileSync(join(home, name), text, { mode: PRIVATE_FILE });
  }
}

function merged(a: unknown, b: unknown): unknown {
  if (!isObject(a) || !isObject(b)) return b;
  const fields = Object.entries(b).map(([name, value]) => [name, merged(a[name], value)]);
  return { ...a, ...Object.fromEntries(fields) };
}

function secretsIn(value: unknown, inSecretField = false): string[] {
  if (typeof value === "string") return inSecretField ? [value.replace(/^Bearer /, "")] : [];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([field, part]) =>
    secretsIn(part, (inSecretField || SECRET_FIELD.test(field)) && !/field$/i.test(field))
  );
}
