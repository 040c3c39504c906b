import assert from "node:assert/strict";
import { argv } from "node:process";

// It starts no process, as Codex's sandbox would refuse that.
const [print, printed] = [console.log, []];
console.log = (line) => printed.push(line);
argv.push("3", "1", "2");
await import("./median.mjs");
assert.deepEqual(printed, ["2"]);
print("ok");
