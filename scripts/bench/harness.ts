/** What every benchmark shares: a scratch folder, timing against a floor, and peak memory. */

import { join } from "../../lib/platform/path.ts";

/** One line of the report. */
export interface Figure {
  readonly operation: string;
  readonly measured: string;
  readonly target: string;
  readonly met: boolean;
}

/** A file `scripts/bench/NAME_bench.ts` exports one of these as its default. */
export type Suite = (bench: Bench) => AsyncIterable<Figure>;

export interface Invocation {
  readonly argv: readonly string[];
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Default: 0. Any other exit fails the benchmark. */
  readonly exitCode?: number;
  /** Runs before each timing, off the clock. */
  prepare?(): void | Promise<void>;
}

export class Bench {
  readonly executable: string;
  readonly scratch: string;

  constructor(executable: string, scratch: string) {
    this.executable = executable;
    this.scratch = scratch;
  }

  folder(name: string): string {
    const path = join(this.scratch, name);
    Deno.mkdirSync(path, { recursive: true });
    return path;
  }

  vernier(args: readonly string[], rest: Omit<Invocation, "argv"> = {}): Invocation {
    return { ...rest, argv: [this.executable, ...args] };
  }

  /** A Deno script with this source, as a floor. */
  script(source: string, ...args: string[]): Invocation {
    const path = join(this.folder("scripts"), `${crypto.randomUUID()}.js`);
    Deno.writeTextFileSync(path, source);
    return { argv: [Deno.execPath(), "run", "-A", "--no-config", path, ...args] };
  }

  /** Runs once, in a cleared environment, and returns stdout. */
  async output(invocation: Invocation, stdout: "piped" | "null" = "piped"): Promise<string> {
    const { argv: [program, ...args], cwd = this.scratch, env, exitCode = 0 } = invocation;
    const base = { PATH: "/usr/bin:/bin", HOME: this.folder("home"), DENO_NO_UPDATE_CHECK: "1" };
    const options = { args, cwd, env: { ...base, ...env }, clearEnv: true, stdout };
    const result = await new Deno.Command(program!, options).output();
    const decoder = new TextDecoder();
    if (result.code !== exitCode) {
      throw new Error(
        `${invocation.argv.join(" ")}: exit ${result.code}\n${decoder.decode(result.stderr)}`,
      );
    }
    return stdout === "piped" ? decoder.decode(result.stdout) : "";
  }

  /** The least milliseconds that each took. They take turns, so that noise falls on all alike. */
  async time<const T extends readonly Invocation[]>(
    rounds: number,
    ...invocations: T
  ): Promise<{ [K in keyof T]: number }> {
    const least = invocations.map(() => Infinity);
    for (let round = 0; round < rounds; round++) {
      for (const [index, invocation] of invocations.entries()) {
        await invocation.prepare?.();
        const began = performance.now();
        await this.output(invocation, "null");
        least[index] = Math.min(least[index]!, performance.now() - began);
      }
    }
    return least as { [K in keyof T]: number };
  }

  /** Peak resident memory in MB, of the largest process, as GNU time reports it. */
  async peakMegabytes(invocation: Invocation): Promise<number> {
    const report = join(this.scratch, "peak.txt");
    await invocation.prepare?.();
    const argv = ["/usr/bin/time", "-f", "%M", "-o", report, ...invocation.argv];
    await this.output({ ...invocation, argv }, "null");
    return Number(Deno.readTextFileSync(report).trim().split("\n").at(-1)) / 1000;
  }
}

function milliseconds(ms: number): string {
  return `${ms.toFixed(ms < 10 ? 2 : 0)} ms`;
}

/** A time that may be at most `most` times its floor. */
export function within(
  operation: string,
  ms: number,
  floorMs: number,
  most: number,
  floor: string,
): Figure {
  const ratio = ms / floorMs;
  const measured = `${ratio.toFixed(2)}x (${milliseconds(ms)} / ${milliseconds(floorMs)})`;
  return { operation, measured, target: `at most ${most}x ${floor}`, met: ratio <= most };
}

/** A time that must be at least `least` times as fast as a peer's. */
export function faster(
  operation: string,
  ms: number,
  peerMs: number,
  least: number,
  peer: string,
): Figure {
  const ratio = peerMs / ms;
  const measured = `${ratio.toFixed(2)}x (${milliseconds(peerMs)} / ${milliseconds(ms)})`;
  return {
    operation,
    measured,
    target: `at least ${least}x as fast as ${peer}`,
    met: ratio >= least,
  };
}

/** Adds what bounds a figure, where that is not its baseline. */
export function beside(bound: string, figure: Figure): Figure {
  return { ...figure, measured: `${figure.measured}; ${bound}` };
}

export function underMegabytes(operation: string, megabytes: number, most: number): Figure {
  const measured = `${megabytes.toFixed(0)} MB`;
  return { operation, measured, target: `under ${most} MB`, met: megabytes < most };
}
