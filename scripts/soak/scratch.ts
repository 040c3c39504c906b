/** A folder with a repository, a HOME and a PATH of its own, and whatever runs in it. */

import type { Environment } from "../../lib/platform/env.ts";
import { namesIn } from "../../lib/platform/fs.ts";
import { isInside, join } from "../../lib/platform/path.ts";
import { capture, findProgram } from "../../lib/platform/process.ts";
import { sleep } from "../../lib/platform/time.ts";
import { CONFIG, STEP_SCRIPT } from "./loops.ts";

export const PROGRAMS: string[] = "sh git ps kill cat grep sleep setsid".split(" ");
export const MOUNT_PROGRAMS: string[] = "unshare mount umount cp rm du cut mkdir".split(" ");

const SYSTEM = { PATH: `${Deno.env.get("PATH")}:/usr/sbin:/sbin` };

export function isInstalled(program: string): boolean {
  return findProgram(program, SYSTEM) !== undefined;
}

export class Scratch implements AsyncDisposable {
  readonly base: string = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "vernier-soak-" }));
  readonly work: string = this.path("work");
  readonly env: Environment = {
    PATH: this.path("bin"),
    HOME: this.path("home"),
    TMPDIR: this.path("tmp"),
    DENO_NO_UPDATE_CHECK: "1",
    GIT_CONFIG_NOSYSTEM: "1",
    SOAK_EXECUTIONS: this.path("executions"),
  };

  path(name: string): string {
    return join(this.base, name);
  }

  async prepare(loop: object): Promise<void> {
    for (const name of ["work", "bin", "home", "tmp"]) Deno.mkdirSync(this.path(name));
    for (const name of [...PROGRAMS, ...MOUNT_PROGRAMS].filter(isInstalled)) {
      Deno.symlinkSync(findProgram(name, SYSTEM)!, this.path(`bin/${name}`));
    }
    Deno.writeTextFileSync(this.path("bin/step"), STEP_SCRIPT, { mode: 0o755 });
    Deno.writeTextFileSync(this.path("executions"), "");
    Deno.writeTextFileSync(this.path("work/loop.json"), JSON.stringify(loop));
    Deno.writeTextFileSync(this.path("work/vernier.config.json"), JSON.stringify(CONFIG));
    await this.sh(
      "git init -q && git add -A && git -c user.name=Soak -c user.email=soak@localhost commit -qm first",
    );
  }

  /** Runs a line that must succeed, and returns what it printed. */
  async sh(line: string): Promise<string> {
    const result = await capture({ argv: ["sh", "-c", line], cwd: this.work, env: this.env });
    if (result.code !== 0) throw new Error(`${line}: ${result.stderr}`);
    return result.text();
  }

  /** The live processes whose working directory is in here. Only the campaign's can be. */
  processes(): { pid: number; command: string }[] {
    return namesIn("/proc").filter(Number).flatMap((pid) => {
      try {
        if (!isInside(this.base, Deno.readLinkSync(`/proc/${pid}/cwd`))) return [];
        const command = Deno.readTextFileSync(`/proc/${pid}/cmdline`).replaceAll("\0", " ");
        return [{ pid: Number(pid), command }];
      } catch {
        return []; // It has ended, or is another user's.
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (let round = 0, left; round < 100 && (left = this.processes()).length > 0; round++) {
      await capture({ argv: ["kill", "-s", "KILL", ...left.map(({ pid }) => String(pid))] });
      await sleep(20);
    }
    Deno.removeSync(this.base, { recursive: true });
  }
}
