/** Starts an agent on a brief, once, and leaves it running. */

import { option } from "../agents/adapter.ts";
import { type AgentId, AGENTS } from "../agents/registry.ts";
import { commit, type Draft, refusal } from "../budget/standalone/draft.ts";
import { needsPrices, readsTranscripts } from "../budget/standalone/meter.ts";
import { snapshotStore } from "../ledger/root.ts";
import type { Store } from "../ledger/store.ts";
import { readEnvironment } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";
import { dirname } from "../platform/path.ts";
import { findProgram, startProcess } from "../platform/process.ts";
import { newTree, withMark } from "../platform/process_tree.ts";
import { awaitSession, logOf, sourceOf, startLog } from "./child_log.ts";
import { attachUpwards, findBrief, homeVariable, type Places, placesOf } from "./lineage.ts";
import { whySpent } from "./verify.ts";

const REDIRECT = 'brief=$1 pipe=$2; shift 2; exec "$@" >"$pipe" 2>&1 <"$brief"';

export interface LaunchRequest {
  readonly brief: string;
  readonly agent?: AgentId;
  readonly model?: string;
}

export async function launch(store: Store, request: LaunchRequest): Promise<Draft> {
  const { parent, sha256, handoff } = await findBrief(store, request.brief);
  if (handoff?.sha256 !== sha256) {
    throw refusal(
      "HANDOFF_PIN_MOVED",
      `${request.brief} is not as it was written. Hand off again.`,
    );
  }
  const { brief, returnFile, workdir, subCap } = handoff;
  const { meter, files } = parent.state;
  const agent = request.agent ?? (readsTranscripts(meter) ? meter : "claude");
  if (needsPrices(agent) && subCap.usd !== null && files.prices === undefined) {
    throw usageError(`a dollar sub-cap for ${agent} needs prices. Resume with --prices FILE.`);
  }
  const env = { ...readEnvironment(), ...homeVariable(store) };
  const program = findProgram(AGENTS[agent].program(env), env);
  if (!program) throw usageError(`${agent} is not on PATH. Install it: ${AGENTS[agent].install}`);

  // The others choose their own session.
  const given = agent === "claude" || agent === "pi" ? crypto.randomUUID() : undefined;
  const invocation = (await AGENTS[agent].load()).adapter.invocation({
    spec: { stepId: handoff.reservation },
    writable: true,
    sandboxed: false,
    untrusted: false,
    model: request.model,
    args: agent === "codex"
      ? writableForCodex(placesOf(parent), workdir)
      : option("--session-id", given),
    limits: { usd: subCap.usd ?? undefined },
    env,
    workdir,
    scratch: () => dirname(brief),
  });

  const tree = newTree();
  await parent.change((state) => {
    const use = state.handoffs.get(sha256)!.launched ? "launched" : whySpent(state, sha256)?.actual;
    if (use) {
      throw refusal("HANDOFF_PIN_MOVED", `this brief was ${use} already. A brief has one child.`);
    }
    return [{
      type: "progressed",
      sha256,
      progress: { launched: { agent, session: given, tree } },
    }];
  });
  const count = async (): Promise<void> => {
    const source = await sourceOf(parent.state.handoffs.get(sha256)!);
    if (source) await attachUpwards(parent, source);
  };
  await count();

  const log = logOf(handoff);
  const pipe = await startLog(log, agent, workdir, env);
  const child = startProcess({
    argv: ["/bin/sh", "-c", REDIRECT, "sh", brief, pipe, program, ...invocation.args],
    cwd: workdir,
    env: withMark({ ...env, PWD: workdir, ...invocation.env }, tree.mark),
    output: "null",
  });
  child.unref();
  const { pid } = child;
  const started = { ...tree, known: [{ pid, startedAt: Date.now() }], seenAt: Date.now() };
  // opencode names its session only as its first answer begins; verify-handoff counts it then.
  const session = given ?? (agent === "opencode" ? undefined : await awaitSession(handoff, agent));
  await count();
  return commit(parent, (draft) => {
    const launched = { agent, session, tree: started };
    draft.emit({ type: "progressed", sha256, progress: { launched } });
    draft.say("CHILD", { session: session ?? "unknown", pid, log, return: returnFile });
    Object.assign(draft.details, {
      session: session ?? null,
      pid,
      log,
      handoff: brief,
      returnFile,
    });
  });
}

/** Its sandbox must let the child's own `vernier budget` commands write. */
function writableForCodex({ root, ledger, record, checkpoint }: Places, workdir: string): string[] {
  return [
    root,
    snapshotStore(root),
    ledger && dirname(ledger),
    record && dirname(record),
    checkpoint,
  ]
    .flatMap((folder) =>
      folder && !`${folder}/`.startsWith(`${workdir}/`) ? ["--add-dir", folder] : []
    );
}
