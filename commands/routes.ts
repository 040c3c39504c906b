/** Every command, by name. */

import { BUDGET } from "./budget/routes.ts";
import { type Route, route } from "./command.ts";

export const ROOT: Route = {
  summary: "vernier runs coding agents unattended, and keeps the result, the record and the bill.",
  routes: {
    do: route("Leave an agent on a task until your checks pass", () => import("./do.ts")),
    init: route("Add a loop from a template to this project", () => import("./init.ts")),
    run: route("Run a loop until it is done or needs a person", () => import("./run.ts")),
    resume: route("Drive a run on from where its journal stands", () => import("./resume.ts")),
    tick: route("Advance a run by one step", () => import("./tick.ts")),
    approve: route("Let a paused run go on, or accept its result", () => import("./approve.ts")),
    retry: route("Give a paused step fresh attempts", () => import("./retry.ts")),
    cancel: route("End a run for good", () => import("./cancel.ts")),

    runs: route("List runs", () => import("./runs.ts")),
    show: route("Tell a run's story, and what to do next", () => import("./show.ts")),
    diff: route("Show what a run changed", () => import("./diff.ts")),
    restore: route("Put the work tree back as it was before a run", () => import("./restore.ts")),
    report: route("Write a run as one page for a reviewer", () => import("./report.ts")),
    stats: route("Sum up success, time and spend by loop and step", () => import("./stats.ts")),

    budget: BUDGET,
    usage: {
      ...route("Total the spend in agents' own transcripts", () => import("./usage/usage.ts")),
      routes: {
        save: route("Keep the counts beyond the transcripts", () => import("./usage/save.ts")),
      },
    },
    subagents: route("Show which subagents earn their keep", () => import("./usage/subagents.ts")),
    pilot: {
      summary: "Find out whether a change to a workflow helps, by a bounded A/B trial",
      routes: {
        run: route("Show a pilot's plan, or run it with --live", () => import("./pilot/run.ts")),
        resume: route("Run the cells that a pilot has left", () => import("./pilot/resume.ts")),
        rescore: route("Score a pilot again, with no call", () => import("./pilot/rescore.ts")),
        review: route("Read a cell, or settle its score", () => import("./pilot/review.ts")),
        report: route("Print a pilot's comparison", () => import("./pilot/report.ts")),
      },
    },
    outcome: {
      summary: "Keep a record of how real tasks turned out, and compare workflows by it",
      routes: {
        add: route("Record one task's outcome", () => import("./outcome/add.ts")),
        list: route("List outcomes", () => import("./outcome/list.ts")),
        compare: route("Compare variants, task by task", () => import("./outcome/compare.ts")),
      },
    },

    submit: route("Queue a run for workers to drive", () => import("./submit.ts")),
    worker: route("Drive queued runs", () => import("./worker.ts")),
    store: {
      summary: "Move runs between stores, and read their evidence",
      routes: {
        copy: route("Copy runs, budgets and memory to a store", () => import("./store/copy.ts")),
        evidence: route("List or print a run's evidence", () => import("./store/evidence.ts")),
      },
    },

    loops: route("List the registered loops", () => import("./loops.ts")),
    skills: route("List the Agent Skills that steps can use", () => import("./skills.ts")),
    doctor: route("Check that every registered loop can run here", () => import("./doctor.ts")),
    permissions: route(
      "Print the least grants that a loop needs",
      () => import("./permissions.ts"),
    ),
    verify: route("Check ledgers and evidence for damage", () => import("./verify.ts")),
    prune: route("List old finished runs, and delete them with --yes", () => import("./prune.ts")),
    completions: route("Print completions for bash, zsh or fish", () => import("./completions.ts")),
  },
};
