/** Makes text from files, steps and agents fit to show. */

// deno-lint-ignore no-control-regex
const ESCAPE_SEQUENCE = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))/g;
// deno-lint-ignore no-control-regex
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Removes all that could steer a terminal. Tabs and line feeds stay. */
export function printable(text: string): string {
  return text.replace(ESCAPE_SEQUENCE, "").replace(/\r\n?/g, "\n").replace(CONTROL, "");
}

/** Printable, on one line, and at most `most` characters long. */
export function oneLine(text: string, most = 200): string {
  const flat = printable(text.slice(0, most * 20)).replace(/\s+/g, " ").trim();
  return flat.length > most ? `${flat.slice(0, most - 1).toWellFormed()}…` : flat;
}

/** As many whole characters as fit into so many bytes of UTF-8. */
export function firstBytes(text: string, most: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(most)).read);
}

export function indent(text: string, spaces: number): string {
  return text.replace(/^(?=.)/gm, " ".repeat(spaces));
}

/** `a, b and 3 more`. Only those that are named go through `show`. */
export function someOf(
  names: readonly string[],
  most = 5,
  show: (name: string) => string = String,
): string {
  const rest = names.length - most;
  return names.slice(0, most).map((name) => show(name)).join(", ") +
    (rest > 0 ? ` and ${rest} more` : "");
}

/** `1 file`, `2 files`. */
export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** `1,234,567`, without the start-up cost of `Intl`. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function formatUsd(usd: number): string {
  return `$${usd.toFixed(usd !== 0 && Math.abs(usd) < 1 ? 4 : 2)}`;
}

/** A command as a person could paste it into a shell. */
export function shellLine(argv: readonly string[]): string {
  return argv.map((word) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
  )
    .join(" ");
}
