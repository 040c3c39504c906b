/** A cell's ledger. It lies in the pilot's folder, beside the answers, so no step is led to it. */

import { FileStore } from "../ledger/file_store.ts";
import type { Claim } from "../ledger/store.ts";
import { exists, makeFolder } from "../platform/fs.ts";
import { overriding } from "../platform/overriding.ts";
import { dirname, join } from "../platform/path.ts";
import { copyInto } from "./files.ts";

export interface CellStoreOptions {
  /** What a sandbox must hide besides the ledger. */
  readonly hidden?: readonly string[];
  /**
   * The cell's place, if its steps are told of paths in their run's folder, as they are of skills.
   * Such files are then written there, and reach the ledger as each step ends. The journal does not
   * make the detour.
   */
  readonly detour?: string;
}

export class CellStore extends FileStore {
  readonly #options: CellStoreOptions;

  constructor(root: string, options: CellStoreOptions) {
    super(root);
    this.#options = options;
  }

  override localFolders(): string[] {
    return [...super.localFolders(), ...this.#options.hidden ?? []];
  }

  override async create(runId: string): Promise<Claim> {
    return this.#diverted(await super.create(runId));
  }

  override async claim(runId: string): Promise<Claim> {
    return this.#diverted(await super.claim(runId));
  }

  #diverted(claim: Claim): Claim {
    const { detour } = this.#options;
    if (detour === undefined || !exists(detour)) return claim;
    const dir = join(detour, "run");
    makeFolder(dir);
    return overriding(claim, {
      dir,
      async keep(paths) {
        const written = paths.filter((path) => exists(join(dir, path)));
        for (const [folder, some] of Map.groupBy(written, (path) => dirname(path))) {
          await copyInto(join(claim.dir, folder), some.map((path) => join(dir, path)));
        }
      },
    });
  }
}
