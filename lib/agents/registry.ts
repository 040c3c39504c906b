/** The agents that vernier can drive. Cheap to import: an agent's code is loaded when it runs. */

import type { Spend } from "../ledger/usage.ts";
import type { Environment } from "../platform/env.ts";
import { findProgram } from "../platform/process.ts";
import type { Adapter } from "./adapter.ts";
import type { Executor } from "./executor.ts";

export type AgentId = "claude" | "codex" | "pi" | "opencode" | "cursor-agent";

export interface AgentInfo {
  /** The name of the binary to start. */
  program(env: Environment): string;
  /** The cure for a missing binary. */
  readonly install: string;
  /** Whether it can say what a step cost in dollars. */
  readonly reportsCost: boolean;
  /** Whether it takes `Execution.skillsPlugin`. The others get skills in the prompt. */
  readonly nativeSkills: boolean;
  /** What it takes to honour `Execution.untrusted`. With `never`, nothing is known to be enough. */
  readonly distrustNeeds: readonly ("sandbox" | "nesting" | "closed tree" | "never")[];
  /** What it needs when a step passes only named variables: names, or prefixes that end in `*`. */
  readonly variables: readonly string[];
  load(): Promise<{ adapter: Adapter }>;
}

const NETWORK = [
  "HTTP_PROXY",
  "HTTPS_PROXY",
  "NO_PROXY",
  "http_proxy",
  "https_proxy",
  "no_proxy",
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "NODE_EXTRA_CA_CERTS",
];

const FOLDERS = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"];

/** The keys of the providers that a model-neutral agent is most often used with. */
const PROVIDERS = [
  "ANTHROPIC_*",
  "OPENAI_*",
  "AZURE_OPENAI_*",
  "GEMINI_API_KEY",
  "GOOGLE_GENERATIVE_AI_API_KEY",
  "OPENROUTER_API_KEY",
  "DEEPSEEK_API_KEY",
  "GROQ_API_KEY",
  "MISTRAL_API_KEY",
  "XAI_API_KEY",
];

export const AGENTS: Readonly<Record<AgentId, AgentInfo>> = {
  claude: {
    program: () => "claude",
    install: "npm install -g @anthropic-ai/claude-code",
    reportsCost: true,
    nativeSkills: true,
    distrustNeeds: [],
    variables: ["ANTHROPIC_*", "CLAUDE_*", "DISABLE_*", ...NETWORK],
    load: () => import("./cli/claude.ts"),
  },
  codex: {
    program: () => "codex",
    install: "npm install -g @openai/codex",
    reportsCost: false,
    nativeSkills: false,
    // It reads files only by its shell, which its own sandbox keeps from the key.
    distrustNeeds: ["sandbox", "nesting"],
    variables: ["OPENAI_*", "CODEX_*", ...NETWORK],
    load: () => import("./cli/codex.ts"),
  },
  pi: {
    program: () => "pi",
    install: "npm install -g @earendil-works/pi-coding-agent",
    reportsCost: true,
    nativeSkills: false,
    distrustNeeds: [],
    variables: ["PI_*", ...PROVIDERS, ...NETWORK],
    load: () => import("./cli/pi.ts"),
  },
  opencode: {
    program: () => "opencode",
    install: "npm install -g opencode-ai",
    reportsCost: true,
    nativeSkills: false,
    // No switch stops it importing a project's plugins, and its tools follow symlinks.
    distrustNeeds: ["sandbox", "closed tree"],
    variables: ["OPENCODE_*", ...PROVIDERS, ...FOLDERS, ...NETWORK],
    load: () => import("./cli/opencode.ts"),
  },
  "cursor-agent": {
    // Newer installs have only `agent`.
    program: (env) =>
      env.VERNIER_CURSOR_BIN ||
      (["cursor-agent", "agent"].find((name) => findProgram(name, env)) ?? "cursor-agent"),
    install: "curl https://cursor.com/install -fsS | bash",
    reportsCost: false,
    nativeSkills: false,
    distrustNeeds: ["never"],
    variables: ["CURSOR_*", "VERNIER_CURSOR_BIN", ...FOLDERS, ...NETWORK],
    load: () => import("./cli/cursor_agent.ts"),
  },
};

export const AGENT_IDS = Object.keys(AGENTS) as AgentId[];

export async function loadExecutor(agent: AgentId): Promise<Executor> {
  const [{ executorOf }, { adapter }] = await Promise.all([
    import("./driver.ts"),
    AGENTS[agent].load(),
  ]);
  return executorOf(adapter);
}

export function isAgent(id: string): id is AgentId {
  return Object.hasOwn(AGENTS, id);
}

/** What an agent's own records say that a session spent, for when its driver was killed. */
export async function recoverSpend(
  agent: AgentId,
  sessionId: string,
  env: Environment,
): Promise<Spend | undefined> {
  if (agent === "cursor-agent") return;
  const { SessionMeter } = await import("./session_meter.ts");
  const meter = new SessionMeter(agent, env);
  await meter.read(sessionId);
  // A response that was under way is in no record.
  return meter.latest && { ...meter.latest.usage, lowerBound: true };
}
