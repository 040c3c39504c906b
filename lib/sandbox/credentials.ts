/** What a sandbox keeps out of reach, because it holds credentials. */

import { foldersOf } from "../agents/folders.ts";
import { type AgentId, AGENTS } from "../agents/registry.ts";
import type { Environment } from "../platform/env.ts";
import { join } from "../platform/path.ts";

const UNDER_HOME = [
  ".ssh",
  ".gnupg",
  ".aws",
  ".azure",
  ".kube",
  ".docker",
  ".netrc",
  ".npmrc",
  ".pypirc",
  ".pgpass",
  ".git-credentials",
  ".password-store",
  ".terraform.d",
  ".cargo/credentials.toml",
  ".config/gh",
  ".config/glab-cli",
  ".config/gcloud",
  ".config/git/credentials",
  ".local/share/keyrings",
];

/** The usual credential files and folders, every agent's among them. */
export function credentialPaths(env: Environment): string[] {
  const agents = (Object.keys(AGENTS) as AgentId[]).flatMap((agent) => foldersOf(agent, env));
  return [...env.HOME ? UNDER_HOME.map((path) => join(env.HOME!, path)) : [], ...agents];
}
