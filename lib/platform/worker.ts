/** Threads. A worker's code lies beside its caller in the source, and in a bundle once built. */

import { denoAllows } from "./permissions.ts";

/** `name` is a file `*_worker.ts` without its extension; `caller` is `import.meta.url`. */
export function workerUrl(name: `${string}_worker`, caller: string): URL {
  return new URL(`./${name}${caller.slice(caller.lastIndexOf("."))}`, caller);
}

/**
 * Sends `message` to enough new workers to make `threads` with this one, as far as there are cores
 * and Deno lets their code be read. Each answers once.
 */
export function askHelpers<Answer>(url: URL, threads: number, message: unknown): Promise<Answer[]> {
  const canHelp = threads >= 2 && denoAllows("read", decodeURIComponent(url.pathname));
  const length = canHelp ? Math.min(threads, navigator.hardwareConcurrency) - 1 : 0;
  return Promise.all(Array.from({ length }, () => {
    const worker = new Worker(url, { type: "module" });
    worker.postMessage(message);
    return new Promise<Answer>((resolve, reject) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = (event) => {
        event.preventDefault();
        reject(new Error(event.message));
      };
    }).finally(() => worker.terminate());
  }));
}
