/** Skims its share of a large ledger root. */

import { type Share, skimShare } from "./skim_files.ts";

const port = self as unknown as Worker;

port.onmessage = ({ data }: MessageEvent<Share>): void => {
  // Text crosses to the main thread faster than objects do. It is made as the list is shared out.
  port.postMessage(`[${Array.from(skimShare(data), (digest) => JSON.stringify(digest))}]`);
};
