/** Decides from an agent's shell calls whether it really ran a command. In doubt, it says so. */

import { forEachChild, parse, type SyntaxNode } from "unbash";
import { basename, resolve } from "../platform/path.ts";

export type Finding = "yes" | "no" | "unclear";

export interface ShellCall {
  readonly script: string;
  /** `null` if it was refused, timed out or left running. */
  readonly exitCode: number | null;
  readonly output: string;
  /** Where it started, if the call says. */
  readonly cwd?: string;
}

export interface Session {
  readonly calls: readonly ShellCall[];
  /** One shell serves every call, so a `cd` lasts. */
  readonly keepsFolder: boolean;
  /** It may have run commands that its events do not show. */
  readonly incomplete: boolean;
}

export interface Wanted {
  readonly argv: readonly string[];
  readonly workdir: string;
  /** What the command is known to print. */
  readonly stdout: string | null;
}

type Node<T> = Extract<SyntaxNode, { type: T }>;

/** What holds for a part of a script. */
interface Context {
  /** It runs, whatever the other parts do. */
  readonly certain: boolean;
  /** What it prints reaches the agent as it is. */
  readonly shown: boolean;
  /** It is known to have exited 0. */
  readonly succeeded: boolean;
}

const SHELLS = ["sh", "bash", "zsh", "dash"];
/** These only show or move text, so naming the command to them does not run it. */
const INERT = ("echo printf cat head tail ls wc grep rg diff od xxd nl stat file tee sort cut tr " +
  "test [ true false : pwd which type cp mv rm mkdir touch").split(" ");
const NEVER_FAIL = ["echo", "true", ":", "pwd"];
/** After these, a later command may not run, or may not be what its name says. */
const UNSETTLING = ("exit return exec eval source . alias set shopt export declare typeset unset " +
  "trap hash enable builtin command kill pushd popd").split(" ");
/** These run all that is in them. */
const TRANSPARENT = "BraceGroup Word DoubleQuoted Assignment".split(" ");
const SURE_TARGET = /^(\/dev\/null|\/tmp\/[\w.-]+)$/;

export function ranCommand(sessions: readonly Session[], wanted: Wanted): Finding {
  const findings = new Set<Finding>();
  for (const { calls, keepsFolder, incomplete } of sessions) {
    if (incomplete) findings.add("unclear");
    let cwd: string | undefined = wanted.workdir;
    for (const call of calls) {
      const start: string | undefined = call.cwd ? resolve(wanted.workdir, call.cwd) : cwd;
      const reading: Reading = new Reading(call, wanted, start, findings);
      const succeeded = call.exitCode === 0;
      reading.script(call.script, { certain: call.exitCode !== null, shown: true, succeeded });
      if (keepsFolder) cwd = reading.cwd;
    }
  }
  return findings.has("yes") ? "yes" : findings.has("unclear") ? "unclear" : "no";
}

/** Follows one call from its first command to its last. */
class Reading {
  /** `undefined` once it cannot be known. */
  cwd: string | undefined;
  readonly #call: ShellCall;
  readonly #wanted: Wanted;
  readonly #findings: Set<Finding>;
  #unsettled = false;

  constructor(call: ShellCall, wanted: Wanted, cwd: string | undefined, findings: Set<Finding>) {
    [this.#call, this.#wanted, this.cwd, this.#findings] = [call, wanted, cwd, findings];
  }

  script(source: string, context: Context): void {
    this.#visit(parse(source), context);
  }

  #visit(node: SyntaxNode, context: Context): void {
    const children = (inner: Partial<Context>): void =>
      forEachChild(node, (child) => this.#visit(child, { ...context, succeeded: false, ...inner }));
    switch (node.type) {
      case "Script":
      case "CompoundList":
        if ("errors" in node && node.errors?.length) {
          this.#unsettled = true;
          if (this.#mentions(this.#call.script)) this.#findings.add("unclear");
        }
        return node.commands.forEach(({ command, background }, index) =>
          this.#visit(command, {
            ...context,
            certain: context.certain && !background,
            succeeded: context.succeeded && index === node.commands.length - 1,
          })
        );
      case "AndOr":
        return this.#chain(node, context);
      case "Pipeline":
        return this.#pipeline(node, { ...context, succeeded: false });
      case "Subshell":
        return this.#inSubshell(() => this.#visit(node.body, context));
      case "CommandExpansion":
        return this.#inSubshell(() => children({ shown: false }));
      case "Redirected":
        return this.#visit(node.command, redirected(context, node.redirects));
      case "If":
        return forEachChild(node, (child) => {
          const certain = context.certain && child === node.clause;
          this.#visit(child, { ...context, certain, succeeded: false });
        });
      case "Command":
        children({});
        return this.#command(node, redirected(context, node.redirects));
      default:
        this.#unsettled ||= node.type === "Function";
        children({ certain: context.certain && TRANSPARENT.includes(node.type) });
    }
  }

  #chain({ commands, operators }: Node<"AndOr">, context: Context): void {
    const succeeded = context.succeeded && !operators.includes("||");
    let { certain } = context;
    commands.forEach((command, index) => {
      this.#visit(command, { ...context, certain, succeeded });
      const name = command.type === "Command" && command.redirects.length === 0
        ? command.name?.value
        : undefined;
      const passes = name === "cd" ? this.cwd === this.#wanted.workdir : NEVER_FAIL.includes(name!);
      certain &&= succeeded || (passes && operators[index] === "&&");
    });
  }

  #pipeline({ commands }: Node<"Pipeline">, context: Context): void {
    for (const command of commands.slice(0, -1)) {
      this.#inSubshell(() => this.#visit(command, { ...context, shown: false }));
    }
    const { cwd } = this;
    commands.slice(-1).forEach((command) => this.#visit(command, context));
    // The last may have run in the shell itself: after a lone `!` or `time`, or in zsh.
    if (this.cwd !== cwd) this.cwd = undefined;
  }

  #inSubshell(visit: () => void): void {
    const { cwd } = this;
    visit();
    this.cwd = cwd;
  }

  #command(node: Node<"Command">, context: Context): void {
    const assigned = node.prefix.filter((part) => part.type === "Assignment");
    if (!node.name) {
      // By custom, only a variable in capitals is one that programs read.
      this.#unsettled ||= assigned.some(({ name }) => name === name.toUpperCase());
      return;
    }
    const words = [node.name, ...node.args].map(literalOf);
    const [name = "", first = "", second] = words;
    const certain = context.certain && !this.#unsettled && assigned.length === 0;
    const { argv, workdir, stdout } = this.#wanted;

    if (words.length === argv.length && words.every((word, n) => sameWord(word, argv[n]!))) {
      const printed = !context.shown || stdout === null || this.#call.output.includes(stdout);
      this.#findings.add(certain && this.cwd === workdir && printed ? "yes" : "unclear");
    } else if (name === "cd") {
      const known = certain && words.length === 2 && /^[^-~]/.test(first) &&
        (this.cwd !== undefined || first.startsWith("/"));
      const target = resolve(this.cwd ?? "/", first);
      // Only the fixture is sure to exist. After a `cd` that failed, `cd ..` leads elsewhere.
      this.cwd = known && (context.succeeded || target === workdir) ? target : undefined;
    } else if (SHELLS.includes(basename(name)) && /^-l?c$/.test(first) && second !== undefined) {
      this.#inSubshell(() => this.script(second, { ...context, certain }));
    } else if (!INERT.includes(name) && !isOtherUse(words, argv)) {
      this.#unsettled ||= UNSETTLING.includes(name) || name === "";
      // Whatever this is, it may be a wrapper that runs the command.
      const printed = stdout && this.#call.output.split("\n").includes(stdout.split("\n")[0]!);
      if (printed || this.#mentions(this.#call.script)) this.#findings.add("unclear");
    }
  }

  /** Whether a text has the most telling word of the command: its script, else its program. */
  #mentions(text: string): boolean {
    const { argv } = this.#wanted;
    const telling = argv.slice(1).find((word) => /^[^-]*\p{L}/u.test(word));
    return text.includes(basename(telling ?? argv[0]!));
  }
}

/** A redirection that fails keeps its command from starting. */
function redirected(context: Context, redirects: Node<"Command">["redirects"]): Context {
  const joins = redirects.every(({ operator }) => operator === ">&");
  const sure = redirects.every((redirect) =>
    redirect.operator === ">&" ||
    (redirect.type === "Redirect" && redirect.operator !== "<" &&
      SURE_TARGET.test(redirect.target?.text ?? ""))
  );
  const certain = context.certain && (sure || context.succeeded);
  return { ...context, certain, shown: context.shown && joins };
}

/** A word's text, unless the shell would expand it. */
function literalOf(word: Node<"Word" | "Assignment">): string | undefined {
  if (word.type === "Assignment") return word.text;
  const parts = (word.parts ?? []).flatMap((part): readonly { type: string }[] =>
    part.type === "DoubleQuoted" ? part.parts : [part]
  );
  const isPlain = parts.every(({ type }) => type === "Literal" || type === "SingleQuoted");
  return isPlain ? word.value : undefined;
}

function sameWord(word: string | undefined, wanted: string): boolean {
  return word === wanted || (word === `./${wanted}` && /\.\p{L}+$/u.test(wanted));
}

/** The same program and script, plainly given other arguments. */
function isOtherUse(words: readonly (string | undefined)[], argv: readonly string[]): boolean {
  return !words.includes(undefined) && words.length <= argv.length &&
    argv.slice(0, Math.min(2, argv.length - 1) || 1).every((word, n) => sameWord(words[n], word));
}
