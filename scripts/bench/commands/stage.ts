/** A folder in which commands follow each other as in real use, and some of them are timed. */

import { removeIfPresent } from "../../../lib/platform/fs.ts";
import { dirname, join } from "../../../lib/platform/path.ts";
import type { Bench, Invocation } from "../harness.ts";

export interface Scene {
  /** How many of `unit` are usual. */
  readonly size: number;
  readonly unit: string;
  play(stage: Stage, size: number): Promise<void>;
}

export interface Timing {
  readonly name: string;
  readonly ms: number;
  readonly floorMs: number;
  readonly megabytes: number;
}

export interface TimeOptions extends Pick<Invocation, "exitCode" | "prepare"> {
  /** What it changes in the stage's folder, which is put back before each round. */
  readonly changes?: readonly string[];
  /** A file to read from. */
  readonly stdin?: string;
}

/** For a command that writes to the ledger. */
export const LEDGER: TimeOptions = { changes: [".vernier"] };

/** A config executor that changes one file, and reports a little spend. */
export const AGENT = `#!/bin/sh
cat > /dev/null
echo $$ >> solved
echo '{"type":"usage","inputTokens":10,"outputTokens":1,"costUsd":0.001}'
echo '{"type":"result","output":{}}'
`;

const ROUNDS = 3;

export class Stage {
  readonly folder: string;
  readonly env: Record<string, string> = {};
  readonly #bench: Bench;
  readonly #timings: Timing[] = [];

  private constructor(bench: Bench) {
    this.#bench = bench;
    this.folder = bench.folder("stage");
  }

  static async play(bench: Bench, scene: Scene, size: number): Promise<Timing[]> {
    const stage = new Stage(bench);
    await scene.play(stage, size);
    removeIfPresent(stage.folder);
    return stage.#timings;
  }

  /** Anything but text is written as JSON. Returns the file's path. */
  write(name: string, content: unknown): string {
    const path = join(this.folder, name);
    const text = typeof content === "string" ? content : JSON.stringify(content);
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.writeTextFileSync(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    return path;
  }

  sh(script: string): Promise<string> {
    return this.#bench.output({ argv: ["sh", "-ec", script], cwd: this.folder });
  }

  /** Makes a repository of the folder, as it is. */
  async commit(): Promise<void> {
    // Until file times have settled, git and vernier both read every file.
    await this.sh(`git init -q; git add -A
      git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm all --allow-empty
      sleep 1.1; git status`);
  }

  /** Runs a command off the clock, and returns its JSON. No word of `line` may hold a space. */
  async vernier(line: string, exitCode = 0): Promise<Record<string, string>> {
    const invocation = this.#bench.vernier([...line.split(" "), "--json"], { exitCode });
    return JSON.parse(await this.#bench.output(this.#placed(invocation)));
  }

  /** Times a command, which the figures call `name`. Returns its output. */
  time(name: string, rest = "", options: TimeOptions = {}): Promise<string> {
    const args = `${name} ${rest}`.trim().split(" ");
    return this.timeProgram(name, [this.#bench.executable, ...args], options);
  }

  async timeProgram(name: string, words: string[], options: TimeOptions = {}): Promise<string> {
    const { changes = [], stdin, exitCode } = options;
    const argv = stdin ? ["sh", "-c", 'exec "$@" < "$0"', stdin, ...words] : words;
    const saved = this.#bench.folder("saved");
    const copy = (from: string, to: string): Promise<string> =>
      this.sh(
        changes.map((path) =>
          `rm -rf '${to}/${path}'; [ ! -e '${from}/${path}' ] || cp -a '${from}/${path}' '${to}'`
        ).join("\n"),
      );
    await copy(this.folder, saved);
    const prepare = async (): Promise<void> => {
      await copy(saved, this.folder);
      await options.prepare?.();
      // Otherwise the command's own syncs would have to wait for the copy's pages.
      if (changes.length > 0) await this.sh("sync -f .");
    };
    const invocation = this.#placed({ argv, exitCode, prepare });
    const [ms, floorMs] = await this.#bench.time(ROUNDS, invocation, this.#bench.script(""));
    const megabytes = await this.#bench.peakMegabytes(invocation);
    this.#timings.push({ name, ms, floorMs, megabytes });
    await prepare();
    removeIfPresent(saved);
    return await this.#bench.output(invocation);
  }

  #placed(invocation: Invocation): Invocation {
    return { ...invocation, cwd: this.folder, env: this.env };
  }
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}
