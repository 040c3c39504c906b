import * as fc from "fast-check";
import { Address } from "../../lib/postgres/address.ts";
import { visitRow } from "../../lib/postgres/journal_rows.ts";
import { parseRepo } from "../../lib/queue/repo_url.ts";
import { openStore } from "../../lib/stores/open_store.ts";
import { assert } from "../support/assert.ts";

const SEEDED = { seed: 1, numRuns: 500 };
const MARK = "s3cret";
const noise = fc.string({ unit: fc.constantFrom(..."a1@:/?#%&+= é"), maxLength: 4 });
const passwords = fc.tuple(noise, noise).map((ends) => ends.join(MARK));
/** What a shell, an env file or an editor leaves before a URL. */
const litter = fc.constantFrom(" ", '"', "'", "\ufeff", "<", "URL=", "jdbc:");

Deno.test("an escaped password is read back, masked and kept from steps", async () => {
  await fc.assert(
    fc.property(passwords, (password) => {
      const url = `postgres://me:${encodeURIComponent(password)}@db.invalid/app`;
      const address = new Address(url);
      assert.equal(address.location, "postgres://db.invalid:5432/app");
      assert.equal(decodeURIComponent(new URL(address.url).password), password);
      assert.ok(!address.mask(`${url} ${password}`).includes(MARK));
      assert.ok(address.privateVariables({ OTHER: url }).includes("OTHER"));
    }),
    SEEDED,
  );
});

Deno.test("a password that is not escaped reaches neither a store's name nor an error", async () => {
  await fc.assert(
    fc.property(passwords, (password) => {
      let said;
      try {
        said = new Address(`postgres://me:${password}@db.invalid/app`).location;
      } catch (error) {
        assert.equal(error.type, "usage_error");
        said = error.message;
      }
      assert.ok(!said.includes(MARK), said);
    }),
    { ...SEEDED, numRuns: 5000 },
  );
});

Deno.test("a mangled URL is never taken for a folder, or stored as a repository", async () => {
  const refusal = { type: "usage_error", message: RegExp(`^(?!.*${MARK})`) };
  await fc.assert(
    fc.asyncProperty(litter, passwords, async (before, password) => {
      await assert.rejects(openStore(`${before}postgres://me:${password}@db.invalid`), refusal);
      await assert.rejects(openStore(`postgres:/me:${password}@db.invalid`), refusal);
      for (const start of ["https://", "ssh://me:", `${before}https://`]) {
        assert.throws(() => parseRepo(`${start}${password}@git.invalid/app`), refusal);
      }
    }),
    SEEDED,
  );
});

Deno.test("a journal's lines do not depend on how its rows divide them", async () => {
  const rows = fc.array(fc.array(fc.stringMatching(/^[a-z\r é]*$/), { minLength: 1 }));
  await fc.assert(
    fc.property(rows, fc.nat(20), (rows, from) => {
      const seen = [];
      let [last, after] = [0, from];
      for (const lines of rows) {
        if ((last += lines.length) <= after) continue;
        after = visitRow(`${lines.join("\n")}\n`, last, after, (...line) => seen.push(line)).line;
      }
      assert.deepEqual(seen, rows.flat().map((text, n) => [text, n + 1]).slice(from));
    }),
    SEEDED,
  );
});
