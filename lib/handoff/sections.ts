/** Finds a section of a record. */

interface Heading {
  readonly title: string;
  readonly depth: number;
  readonly isUnderlined: boolean;
}

/** What stands under a heading, word for word, down to the next heading that is as high. */
export function sectionOf(markdown: string, title: string): string | undefined {
  const lines = markdown.replace(/^\uFEFF/, "").split(/\r\n?|\n/);
  const headings = headingsOf(lines);
  const start = headings.findIndex((heading) => heading && bare(heading.title) === bare(title));
  if (start < 0) return;
  const { depth, isUnderlined } = headings[start]!;
  // Where headings begin with #, dashes below a line are meant as a rule.
  const end = headings.findIndex((next, at) =>
    at > start && next && next.depth <= depth && (isUnderlined || !next.isUnderlined)
  );
  return lines.slice(start + (isUnderlined ? 2 : 1), end < 0 ? undefined : end).join("\n").trim();
}

function headingsOf(lines: readonly string[]): (Heading | undefined)[] {
  let fence: string | undefined;
  return lines.map((line, at) => {
    // In a code block, a line that begins with # is a comment.
    const mark = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(line)?.[1];
    if (mark) fence = fence === undefined ? mark : mark.startsWith(fence) ? undefined : fence;
    if (mark || fence !== undefined || !line.trim()) return;
    const [, hashes, title] = /^ {0,3}(#+)\s(.*)/.exec(line) ?? [];
    if (hashes) return { title: title!, depth: hashes.length, isUnderlined: false };
    const rule = /^(?:={3,}|-{3,})\s*$/.exec(lines[at + 1] ?? "")?.[0];
    return rule ? { title: line, depth: rule[0] === "=" ? 1 : 2, isUnderlined: true } : undefined;
  });
}

/** A title without its case, emphasis, colon or closing hashes. */
function bare(title: string): string {
  return title.normalize().toLowerCase().replace(/[\s#*_:]+/g, " ").trim();
}
