/** Keeps pi from obeying an untrusted checkout, and its file tools inside the workdir. */

import type { Assignment } from "../adapter.ts";
import { foldersOf } from "../folders.ts";

export function distrusting({ workdir, env, scratch }: Assignment): string[] {
  const guard = `${scratch()}/guard.js`;
  Deno.writeTextFileSync(guard, guardingExtension(workdir));
  const sessions = env.PI_CODING_AGENT_SESSION_DIR ||
    `${foldersOf("pi", env)[0]}/sessions/untrusted`;
  return [
    ...["--no-approve", "--no-context-files", "--no-mcp"],
    // It reads a project's `sessionDir` even when it ignores the project.
    ...["--session-dir", sessions],
    ...["--extension", guard],
  ];
}

/**
 * pi expands `~` and URLs, and tries other spellings of a missing name, so each tool is handed the
 * very path that was checked. An error in the handler blocks the call.
 */
function guardingExtension(workdir: string): string {
  return `import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";

const workdir = ${JSON.stringify(workdir)};

function realOnceMade(path) {
  if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  return join(realOnceMade(dirname(path)), basename(path));
}

export default function (pi) {
  pi.on("tool_call", ({ toolName, input }) => {
    const asked = resolve(workdir, input.path || ".");
    const path = toolName === "write" ? realOnceMade(asked) : realpathSync(asked);
    if (relative(workdir, path).split("/").some((name) => /^\\.(\\.|git)$/i.test(name))) {
      return { block: true, reason: "Only the files of the working directory can be used." };
    }
    input.path = path;
  });
}
`;
}
