/** Reads a to-do list, in Markdown or as plain lines, into the items that are still to do. */

import { Lexer, type MarkedToken, Tokenizer, type Tokens } from "marked";
import { usageError } from "../platform/errors.ts";
import { readUserText } from "../platform/fs.ts";
import { formatCount, printable } from "../platform/text.ts";

export interface TodoList {
  /** Each with its detail. */
  readonly items: readonly string[];
  /** How many were left out as done. */
  readonly done: number;
  /** How many lines of text stand beside the list, and so reach no agent. */
  readonly strayLines: number;
}

interface Item {
  readonly text: string;
  readonly done: boolean;
  readonly headings: readonly string[];
}

const MOST_CHARACTERS = 200_000;
/** Bullets and boxes that people type, and Markdown does not know. */
const LOOSE_BULLET = /^([ \t]*)(?:[•◦▪‣–][ \t]*|[-*](?=\[[ x]?\])|(?=\[[ x]?\] |[☐☑☒✅]))/gimu;
const BOX = /^(?:\[ ?\](?!\()|☐|(\[x\](?!\()|[☑☒✅]))\ufe0f?\s*/iu;
const STRUCK_OUT = /^~~[^~]+~~[^\S\n]*(\n|$)/;
const DONE_HEADING = /^\P{L}*(done|completed?|finished)\P{L}*$/iu;

/** To Markdown, a line such as `[bug]: login` defines a link, and is no text. */
class ListTokenizer extends Tokenizer {
  override def(): undefined {}
}

export async function readList(path: string): Promise<TodoList> {
  const [name, text] = [path === "-" ? "stdin" : path, await readUserText(path)];
  if (text.length > MOST_CHARACTERS) {
    throw usageError(`${name} is over the limit of ${formatCount(MOST_CHARACTERS)} characters.`);
  }
  let list: TodoList;
  try {
    list = parseList(text);
  } catch (error) {
    throw error instanceof RangeError ? usageError(`${name} is nested too deeply.`) : error;
  }
  if (list.items.length > 0) return list;
  throw usageError(
    list.done > 0
      ? `${name} has nothing left to do: every item is marked as done.`
      : `${name} holds no item. Write one on each line, or as a Markdown list.`,
  );
}

export function parseList(text: string): TodoList {
  const blocks = blocksOf(printable(text).replace(/\p{Zs}/gu, " ").replace(LOOSE_BULLET, "$1- "));
  const isList = hasOwnList(blocks);
  const asSections = isList ? undefined : sections(blocks);
  const all = isList ? listed(blocks) : asSections ?? plainLines(blocks);
  const open = all.filter(({ text, done }) => text && !done);
  // A heading that all share is the list's title, and says nothing about one item.
  const titles = open[0]?.headings.filter((title) =>
    open.every(({ headings }) => headings.includes(title))
  );
  const items = open.map(({ text, headings }) => {
    const place = headings.filter((heading) => !titles!.includes(heading)).join(" > ");
    return place ? `${text}\n\nListed under: ${place}` : text;
  });
  const stray = blocks.filter((block) =>
    !asSections && (block.type === "table" || (isList && isText(block)))
  )
    .flatMap(({ raw }) => raw.trim().split("\n"));
  return { items, done: all.filter(({ done }) => done).length, strayLines: stray.length };
}

function blocksOf(text: string): MarkedToken[] {
  const lexer = new Lexer({ gfm: true, tokenizer: new ListTokenizer() });
  const blocks = lexer.blockTokens(text) as MarkedToken[];
  const firstText = blocks.findIndex(isText);
  return blocks.flatMap((block, index) => {
    // Lines above a `---` are one heading to Markdown.
    if (block.type === "heading" && block.text.includes("\n")) return blocksOf(block.text);
    // A list that is indented as a whole is code to Markdown.
    const isIndentedList = block.type === "code" && block.codeBlockStyle === "indented" &&
      (/^\s*([-*+]|\d+[.)])\s/.test(block.text) || firstText < 0 || index < firstText);
    return isIndentedList ? blocksOf(block.text) : block;
  });
}

/** A line that begins with `>` or a tag is text too, unless it is a comment. */
function isText({ type, raw }: MarkedToken): boolean {
  return type === "paragraph" || type === "blockquote" ||
    (type === "html" && !/^\s*<!--/.test(raw));
}

/** Whether a list stands by itself, and is not just the detail of a plain line above it. */
function hasOwnList(blocks: readonly MarkedToken[]): boolean {
  return blocks.some((block, index) => {
    const above = blocks[index - 1];
    const isDetail = /^\s/.test(block.raw) && above?.type === "paragraph" &&
      !/^[^\n]*:\s*$/.test(above.raw);
    return block.type === "list" && !isDetail;
  });
}

function listed(blocks: readonly MarkedToken[]): Item[] {
  let outline: Tokens.Heading[] = [];
  return blocks.flatMap((block) => {
    if (block.type === "heading") {
      outline = [...outline.filter(({ depth }) => depth < block.depth), block];
    }
    return block.type === "list" ? entriesOf(block.items, outline.map(({ text }) => text)) : [];
  });
}

function entriesOf(entries: readonly Tokens.ListItem[], headings: readonly string[]): Item[] {
  return entries.flatMap(({ text, checked, tokens }) => {
    const item = itemOf(text, headings, checked);
    if (!item.done) return [item];
    // An empty box under a ticked one is still to do.
    const left = (tokens as MarkedToken[]).flatMap((token) =>
      token.type === "list" ? token.items : []
    )
      .filter(({ checked }) => checked === false);
    return [item, ...entriesOf(left, [...headings, item.text.split("\n")[0]!])];
  });
}

/** With no list, headings that repeat at one level are the items, each with the text below it. */
function sections(blocks: readonly MarkedToken[]): Item[] | undefined {
  const depths = blocks.flatMap((block) => block.type === "heading" ? block.depth : []);
  const level = depths.sort().find((depth, index) => depth === depths[index + 1]);
  if (level === undefined) return;
  const found: { title: string; body: string }[] = [];
  let current: typeof found[number] | undefined;
  for (const block of blocks) {
    if (block.type === "heading" && block.depth <= level) {
      current = block.depth === level ? { title: block.text, body: "" } : undefined;
      if (current) found.push(current);
    } else if (current) current.body += block.raw;
  }
  return found.map(({ title, body }) =>
    itemOf(`${title}\n${body.trim()}`, [], DONE_HEADING.test(title))
  );
}

/** An indented line, or a block of code, belongs to the line above it. */
function plainLines(blocks: readonly MarkedToken[]): Item[] {
  const texts: string[] = [];
  const margin = blocks.find(isText)?.raw.search(/\S/) ?? 0;
  for (const block of blocks) {
    if (!isText(block) && block.type !== "list" && block.type !== "code") continue;
    for (const line of block.raw.trimEnd().split("\n")) {
      const starts = block.type !== "code" && /\S/.test(line.slice(0, margin + 1));
      if (starts) texts.push(line);
      else if (texts.length > 0) texts[texts.length - 1] += `\n${line}`;
    }
  }
  return texts.map((text) => itemOf(text, []));
}

function itemOf(raw: string, headings: readonly string[], ticked = false): Item {
  const [box = "", tick] = BOX.exec(raw.trim()) ?? [];
  const text = raw.trim().slice(box.length).split("\n").map((line) => line.trimEnd()).join("\n");
  const done = ticked || tick !== undefined || STRUCK_OUT.test(text) ||
    headings.some((heading) => DONE_HEADING.test(heading));
  return { text, done, headings };
}
