/** A server's URL, and what may be said of it. */

import type { Environment } from "../platform/env.ts";
import { usageError } from "../platform/errors.ts";

/** The options in which an `@` need not be the end of a password. */
const MAY_HOLD_AT = /[?&](user|password|application_name|ssl[a-z]+)=[^&]*/g;

export class Address {
  /** For the driver alone. */
  readonly url: string;
  /** With no user, password or options, so it is the same for everyone who uses the store. */
  readonly location: string;
  /** The password, as written and as meant. */
  readonly #secrets: readonly string[];

  constructor(text: string) {
    const url = URL.parse(text);
    // An unescaped character can push a password into any other part, so no part is quoted.
    if (
      !url?.hostname || url.hash ||
      (url.pathname + url.search.replace(MAY_HOLD_AT, "")).includes("@")
    ) {
      throw usageError(
        "the store's URL must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any " +
          "@ : / ? # or % in the password written as %XX.",
      );
    }
    const [written, option] = [url.password, url.searchParams.get("password") ?? ""];
    // Unlike `decodeURIComponent`, this lets a stray % pass, as the driver does.
    const escaped = written.replace(/[+&]/g, encodeURIComponent);
    const meant = new URLSearchParams(`p=${escaped}`).get("p")!;
    this.#secrets = [written, meant, option, encodeURIComponent(option)].filter(Boolean);
    this.location = `postgres://${url.hostname}:${url.port || 5432}${url.pathname}`;
    // `sslmode` then means what it means to psql.
    url.searchParams.set("uselibpqcompat", "true");
    this.url = url.href;
  }

  /** The variables that hold the password, alone or in a URL, or that lead to it. */
  privateVariables(environment: Environment): string[] {
    const holds = (value: string): boolean =>
      this.#secrets.some((secret) =>
        value.includes(`:${secret}@`) || value.includes(`password=${secret}`) ||
        // A password such as "postgres" is also the value of USER.
        (value === secret && secret.length > 8)
      );
    const holders = Object.keys(environment).filter((name) => holds(environment[name]!));
    return ["VERNIER_STORE", "PGPASSWORD", "PGPASSFILE", ...holders];
  }

  mask(text: string): string {
    return this.#secrets.reduce((masked, secret) => masked.replaceAll(secret, "[masked]"), text);
  }
}
