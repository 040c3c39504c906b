/** Reads git's config as plain files: the hash observer has no git, and neither may trust it. */

import { readEnv } from "../platform/env.ts";
import { dirname, resolve } from "../platform/path.ts";
import { ifReadable } from "./fingerprints.ts";

export interface Setting {
  /** `section.key` or `section.subsection.key`, with section and key in lower case. */
  readonly key: string;
  readonly value: string;
  /** It came by way of an `includeIf`, so git may not be using it. */
  readonly conditional: boolean;
}

const MOST_INCLUDE_DEPTH = 10;
const HEADER = /\[([\w.-]*)(?:\s+"((?:[^"\\\n]|\\.)*)")?\]/;
const VALUE = /(?:"[^"\\]*(?:\\[^][^"\\]*)*"|\\[^]|[^\n"\\#;]+)*/;
/** What git leaves out around a value. Unlike `trim`, it knows only ASCII spaces. */
const PADDING = /^(?:[ \t\r]|""|\\\n)+|(?<![ \t\r])[ \t\r]+$/g;
const TOKEN = new RegExp(
  `[#;][^\\n]*|${HEADER.source}|([a-zA-Z][\\w-]*)[ \\t]*(?:=(${VALUE.source}))?`,
  "g",
);
const ESCAPES: Readonly<Record<string, string>> = { "\n": "", n: "\n", t: "\t", b: "\b" };

/** Whether vernier may look at a path that a config names, which can be anywhere. */
export function isGranted(path: string): boolean {
  return !/^\/(dev|proc|sys)(\/|$)/.test(path) &&
    Deno.permissions.querySync({ name: "read", path }).state === "granted";
}

/** A file's text; empty if it is missing, or is something that could block a reader. */
export function plainText(path: string): string {
  if (!isGranted(path)) return "";
  return ifReadable(() => Deno.statSync(path).isFile ? Deno.readTextFileSync(path) : "") ?? "";
}

export function resolveConfigPath(from: string, path: string): string {
  return resolve(from, path.replace(/^~(?=\/|$)/, () => readEnv("HOME") ?? "~"));
}

/** A file's settings in order, each include in its place. */
export function readConfig(file: string, conditional = false, via: string[] = []): Setting[] {
  if (via.length > MOST_INCLUDE_DEPTH || via.includes(file)) return [];
  const settings: Setting[] = [];
  let section = "";
  const text = plainText(file).replaceAll("\r\n", "\n");
  for (const [, header, subsection, name, raw = "true"] of text.matchAll(TOKEN)) {
    if (header !== undefined) {
      section = header.toLowerCase();
      if (subsection !== undefined) section += `.${subsection.replace(/\\(.)/g, "$1")}`;
    }
    if (name === undefined) continue;
    const key = `${section}.${name.toLowerCase()}`;
    const value = raw.replace(PADDING, "")
      .replace(/"|\\([^])/g, (_, char = "") => ESCAPES[char] ?? char);
    settings.push({ key, value, conditional });
    if (/^include(if\..*)?\.path$/s.test(key)) {
      const included = resolveConfigPath(dirname(file), value);
      settings.push(...readConfig(included, conditional || key !== "include.path", [...via, file]));
    }
  }
  return settings;
}

/** A file in the person's own git folder, such as `ignore`. */
export function personalFile(name: string): string {
  return resolveConfigPath("/", `${readEnv("XDG_CONFIG_HOME") ?? "~/.config"}/git/${name}`);
}

export function readPersonalConfig(): Setting[] {
  const named = readEnv("GIT_CONFIG_GLOBAL");
  const files = named ? [named] : [personalFile("config"), resolveConfigPath("/", "~/.gitconfig")];
  return files.flatMap((file) => readConfig(file));
}

const RUNS_OR_REDIRECTS = new RegExp(
  `^(${
    [
      "(alias|pager|filter|credential|url|protocol|hook|include|includeif|sendemail)\\..*",
      "(difftool|mergetool|browser|man|guitool|instaweb|http|uploadpack)\\..*",
      "core\\.(hookspath|fsmonitor|editor|pager|askpass|gitproxy|worktree|excludesfile)",
      "remote\\..*\\.(url|pushurl|push|mirror|proxy|receivepack|uploadpack|vcs)",
      "remote\\.pushdefault|push\\.default|branch\\..*\\.pushremote|lfs\\.(.*url|.*\\.path)",
      "diff\\.external|sequence\\.editor|interactive\\.difffilter|init\\.templatedir",
      "gc\\.recentobjectshook|imap\\.tunnel|web\\.browser",
      ".*(command|cmd|\\.program|\\.textconv|\\.driver|\\.tool)",
    ].join("|")
  })$`,
  "s",
);

/** Whether a setting can run code, or send a push somewhere else. */
export function isDangerous({ key, value }: Setting): boolean {
  // `push -u` names a remote here, which is harmless; an address in its place is not.
  if (/^branch\..*\.remote$/s.test(key)) return /[/:]/.test(value);
  if (/^submodule\..*\.update$/s.test(key)) return value.startsWith("!");
  return RUNS_OR_REDIRECTS.test(key);
}

/** A config with only what git needs to read its repository: no remote, header or helper. */
export function harmlessText(settings: readonly Setting[]): string {
  return settings.map(({ key, value, conditional }) => {
    const [, section, name] = /^(core|extensions|user)\.([\w-]+)$/.exec(key) ?? [];
    if (!name || conditional || name === "sshcommand" || name === "askpass") return "";
    return `[${section}]\n${name} = "${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`;
  }).join("");
}
