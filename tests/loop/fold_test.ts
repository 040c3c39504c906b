import * as fc from "fast-check";
import { Skimmer } from "../../lib/ledger/skim.ts";
import { Tally, verbsFor } from "../../lib/ledger/summary.ts";
import { apply } from "../../lib/loop/fold.ts";
import { defineLoop } from "../../lib/loop/load.ts";
import { acceptance, afterAttempt, beforeStart } from "../../lib/loop/policy.ts";
import { initialState, slotOf, stepOf } from "../../lib/loop/state.ts";
import { assert } from "../support/assert.ts";

const SEEDED = { seed: 7, numRuns: 400 };
const FATES = ["pass", "pass", "pass", "fail", "contract", "scope", "overload", "crash"];

const loops = fc.record({
  steps: fc.array(
    fc.record({ maxAttempts: fc.integer({ min: 1, max: 3 }), approval: fc.boolean() }),
    { minLength: 1, maxLength: 3 },
  ),
  rounds: fc.integer({ min: 1, max: 3 }),
}).map(({ steps, rounds }) => ({
  id: "x",
  steps: steps.map((step, n) => ({ id: `s${n}`, run: ["true"], ...step })),
  until: { when: `iteration == ${rounds}` },
}));

/** Plays a run with no engine: each execution meets the next fate, and a person always answers. */
function play(plan, fates, choices) {
  const meta = {
    type: "meta",
    runId: "r",
    loopId: "x",
    loopVersion: "1",
    at: new Date(0).toISOString(),
  };
  const [state, entries] = [initialState(plan, meta), [meta]];
  const record = (draft) => {
    entries.push({ ...draft, at: new Date(entries.length).toISOString() });
    assert.ok(apply(state, entries.at(-1)), JSON.stringify(draft));
  };
  const { main } = state;
  while (!main.end) {
    if (main.pause) {
      const verbs = verbsFor(main.pause.decision.reason);
      record({ type: "answer", verb: verbs[(choices.pop() ?? 0) % verbs.length], by: "test" });
    }
    const slot = slotOf("r", main);
    let verdict = main.visit.acceptedBy ? acceptance(state, main) : beforeStart(state, main, 0);
    if (!verdict) {
      const fate = fates.pop() ?? "pass";
      record({ type: "step_started", ...slot, executorId: "run" });
      if (fate === "crash") {
        record({ type: "step_interrupted", ...slot, cause: "crash", usage: { inputTokens: 1 } });
        continue;
      }
      const failed = fate === "fail" || fate === "overload";
      const output = failed
        ? { error: "no", kind: fate === "fail" ? "other" : fate }
        : { [stepOf(main).path]: entries.length };
      record({
        type: "step_result",
        ...slot,
        status: failed ? "failed" : "completed",
        output,
        outputValid: !failed,
        usage: { inputTokens: 2, outputTokens: 1 },
      });
      if (fate === "contract") {
        record({
          type: "contract",
          ...slot,
          result: { valid: false, checks: [{ label: "c", passed: false }] },
        });
      }
      record({
        type: "effects",
        ...slot,
        observation: {
          changed: [],
          allowed: fate !== "scope",
          unexpected: fate === "scope" ? ["a"] : [],
        },
      });
      verdict = afterAttempt(state, main, { now: 0, jitter: 0, backoffMs: 1 });
    }
    record({ type: "decision", ...slot, ...verdict });
  }
  return { state, entries };
}

function forAllRuns(check) {
  const property = fc.asyncProperty(
    loops,
    fc.array(fc.constantFrom(...FATES), { size: "medium" }),
    fc.array(fc.nat(1)),
    fc.nat(),
    async (loop, fates, choices, pick) => {
      const { plan } = await defineLoop(loop);
      check({ plan, pick, ...play(plan, [...fates], [...choices]) });
    },
  );
  return fc.assert(property, SEEDED);
}

Deno.test("a step is accepted only after a clean attempt, or by a person", () =>
  forAllRuns(({ entries }) => {
    entries.forEach(({ decision, key }, index) => {
      if (decision?.classification !== "success" || entries[index - 1].verb === "approve") return;
      const attempt = entries.slice(
        entries.findLastIndex((entry) => entry.key === key && entry.type === "step_started"),
        index,
      );
      assert.deepEqual(attempt.map(({ type }) => type), ["step_started", "step_result", "effects"]);
      assert.ok(attempt[1].outputValid && attempt[2].observation.allowed);
    });
  }));

Deno.test("no attempt with a result runs again, and none starts unapproved", () =>
  forAllRuns(({ plan, entries }) => {
    const results = entries.filter(({ type, output }) =>
      type === "step_result" && output.kind !== "overload"
    );
    assert.equal(new Set(results.map(({ key }) => key)).size, results.length);
    for (const start of entries.filter(({ type }) => type === "step_started")) {
      if (!plan.steps.find(({ path }) => path === start.stepId).approval) continue;
      const asked = entries.findIndex(({ decision, stepId, iteration }) =>
        decision?.reason === "approval" && stepId === start.stepId && iteration === start.iteration
      );
      assert.ok(asked >= 0 && asked < entries.indexOf(start));
    }
  }));

Deno.test("a stored journal folds to the live state, even with an acceptance repeated", () =>
  forAllRuns(({ plan, entries, state, pick }) => {
    const stored = JSON.parse(JSON.stringify(entries));
    const accepted = stored.filter(({ decision }) =>
      ["continue", "iterate", "stop"].includes(decision?.kind)
    );
    const repeated = accepted[pick % accepted.length];
    const replayed = initialState(plan, stored[0]);
    const refused = stored.toSpliced(stored.indexOf(repeated), 0, repeated).filter((entry) =>
      !apply(replayed, entry)
    );
    assert.deepEqual(refused, [repeated]);
    assert.deepEqual([replayed.output, replayed.main.values, replayed.main.end], [
      state.output,
      state.main.values,
      "accepted",
    ]);
  }));

Deno.test("skimming any start of a journal gives the summary that reading all of it gives", () =>
  forAllRuns(({ entries, pick }) => {
    for (const kind of ["standing", "summary"]) {
      const [tally, skimmer] = [new Tally(), new Skimmer(kind)];
      entries.slice(0, 1 + pick % entries.length).forEach((entry, index) => {
        tally.add(entry);
        skimmer.visit(JSON.stringify(entry), index + 1);
      });
      assert.deepEqual(skimmer.finish("r"), tally[kind]("r"));
    }
  }));
