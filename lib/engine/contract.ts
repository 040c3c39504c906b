/** Runs a task's checks. A check that cannot be run has failed. */

import type { Values } from "../agents/executor.ts";
import { blocks, type Check } from "../ledger/entries.ts";
import type { Task } from "../loop/plan.ts";
import { templateScope, type Track } from "../loop/state.ts";
import {
  holds,
  namesInExpression,
  render,
  templateProblem,
  type TemplateScope,
} from "../loop/template.ts";
import type { Secrets } from "../platform/secrets.ts";
import { Tail } from "../platform/tail.ts";
import { oneLine, shellLine } from "../platform/text.ts";
import { formatDuration, parseDuration } from "../platform/time.ts";
import { Enclosure } from "./enclosure.ts";
import { specOf } from "./executors.ts";
import type { Run } from "./run.ts";

type Finding = Omit<Check, "label">;

/** `snapshot` is the work tree as the step left it. */
export async function runContract(
  run: Run,
  track: Track,
  task: Task,
  snapshot: string | undefined,
): Promise<void> {
  const slot = run.slotOf(track);
  const { output } = track.visit.slot.result!;
  const scope = templateScope(run.state, track, { ...track.values, ...output });
  const execution = task.contract.some((check) => check.run) ? run.nextExecution() : undefined;
  if (execution) {
    run.record({ type: "checks_started", ...slot, execution, snapshot });
    await run.flush();
  }
  await using enclosure = execution ? new Enclosure(run, track, task, { execution }) : undefined;
  const stdin = (): string => `${JSON.stringify({ ...specOf(run, track, task), output })}\n`;

  const checks: Check[] = [];
  for (const [index, check] of task.contract.entries()) {
    let finding: Finding;
    try {
      finding = check.when ? checkCondition(check.when, scope) : await checkCommand(enclosure!, {
        role: `check:${run.secrets.mask(check.id)}`,
        name: `check-${index + 1}.log`,
        argv: check.run!.map((argument) => render(argument, scope)),
        timeoutMs: check.timeout ? parseDuration(check.timeout)! : task.timeoutMs,
        stdin: stdin(),
        secrets: run.secrets,
      });
    } catch (error) {
      finding = { passed: false, detail: templateProblem(error) };
    }
    run.signal.throwIfAborted();
    checks.push(run.secrets.maskAll({ label: check.id, ...finding, advisory: check.advisory }));
  }
  const valid = !checks.some(blocks);
  const result = { contractId: task.path, valid, checks };
  run.record({ type: "contract", ...slot, result, evidence: await enclosure?.keepEvidence() });
  if (enclosure) await run.flush();
}

function checkCondition(condition: string, scope: TemplateScope): Finding {
  if (holds(condition, scope)) return { passed: true, detail: condition };
  const known: Values = { ...scope.facts, ...scope.values };
  const seen = namesInExpression(condition).map((name) =>
    `${name} is ${oneLine(JSON.stringify(known[name]) ?? "nil")}`
  );
  return {
    passed: false,
    detail: `"${condition}" does not hold${seen.length > 0 ? `: ${seen.join(", ")}` : ""}.`,
  };
}

export async function checkCommand(
  enclosure: Enclosure,
  { role, name, argv, timeoutMs, stdin, secrets }: {
    role: string;
    name: string;
    argv: string[];
    timeoutMs: number;
    stdin?: string;
    secrets: Secrets;
  },
): Promise<Finding> {
  const log = enclosure.evidence(role, name);
  const tail = new Tail();
  const keep = (chunk: Uint8Array): void => {
    log.write(chunk);
    tail.push(chunk);
  };
  const exit = await enclosure.timed(
    timeoutMs,
    () => enclosure.spawn({ argv, stdin, onStdout: keep, onStderr: keep }),
  );
  const passed = exit.code === 0 && !exit.stopped;
  const ending = exit.stopped
    ? `timed out after ${formatDuration(timeoutMs)}`
    : `exited ${exit.signal ?? exit.code}`;
  const said = passed ? "" : tail.text();
  // Once a secret is quoted or cut short, it can no longer be found.
  const command = oneLine(shellLine(secrets.maskAll(argv)), 300);
  return { passed, detail: `${command} ${ending}${said && `:\n${said}`}` };
}
