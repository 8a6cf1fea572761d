import { type StructuredPatchHunk, structuredPatch } from "diff";
import { MEGABYTE } from "../../base/limits.ts";
import { clipped } from "../../base/text/format.ts";
import { countLineFeeds, countLines } from "../../base/text/line-count.ts";
import { truncateLine } from "../truncate.ts";
import type { Replacement } from "./match.ts";

const CONTEXT_LINES = 4;
/** The search for the shortest diff takes the square of this. */
const MAX_CHANGED_LINES = 1000;
const MAX_DETAILS_LENGTH = MEGABYTE;
const LINE_WITH_END = /[^\n]*\n|[^\n]+/g;

interface NumberedDiff {
  diff: string;
  firstChangedLine: number | undefined;
}

/** A diff for display: each line has a sign and its number. */
export function generateDiffString(before: string, after: string, contextLines = CONTEXT_LINES): NumberedDiff {
  return numbered(hunksOf(before, after, contextLines), before, after);
}

export function generateUnifiedPatch(
  path: string,
  before: string,
  after: string,
  contextLines = CONTEXT_LINES,
): string {
  return unified(path, hunksOf(before, after, contextLines));
}

/** A unified patch without the lines that name its file. */
export function generateHunks(before: string, after: string, contextLines: number): string {
  return formatHunks(hunksOf(before, after, contextLines));
}

/** Both forms, from one comparison. They are stored with the session, so lines of any length cannot go in whole. */
export function describeChange(
  path: string,
  before: string,
  after: string,
  replacements: Replacement[],
): NumberedDiff & { patch: string } {
  const hunks = hunksAround(before, after, replacements);
  const size = hunks.flatMap(({ lines }) => lines).reduce((sum, line) => sum + line.length + 1, 0);
  if (size <= MAX_DETAILS_LENGTH) return { ...numbered(hunks, before, after), patch: unified(path, hunks) };
  const shortened = hunks.map((hunk) => ({ ...hunk, lines: hunk.lines.map((line) => truncateLine(line).text) }));
  const { diff, firstChangedLine } = numbered(shortened, before, after);
  return { diff: clipped(diff, MAX_DETAILS_LENGTH), firstChangedLine, patch: "" };
}

/** Replacements that are far apart are compared one by one, which spares the lines between them. */
function hunksAround(before: string, after: string, replacements: Replacement[]): StructuredPatchHunk[] {
  const parts: StructuredPatchHunk[][] = [];
  const from = { old: 0, now: 0, oldLine: 0, newLine: 0 };
  let growth = 0;
  for (const [index, { start, end, text }] of replacements.entries()) {
    growth += text.length - (end - start);
    const next = replacements[index + 1];
    const cut = next ? gapBetween(before, end, next.start) : before.length;
    if (cut === undefined) continue;
    const [old, now] = [before.slice(from.old, cut), after.slice(from.now, cut + growth)];
    parts.push(hunksOf(old, now, CONTEXT_LINES).map((hunk) => shifted(hunk, from.oldLine, from.newLine)));
    if (!next) break;
    from.oldLine += countLineFeeds(old);
    from.newLine += countLineFeeds(now);
    from.old = cut;
    from.now = cut + growth;
  }
  return parts.flat();
}

/** The start of a line between two places, with more lines on each side than any hunk shows. */
function gapBetween(text: string, start: number, end: number): number | undefined {
  const gap = text.slice(start, end);
  const middle = gap.indexOf("\n", Math.floor(gap.length / 2)) + 1;
  const isQuiet = [gap.slice(0, middle), gap.slice(middle)].every((half) => countLineFeeds(half) > MAX_CHANGED_LINES);
  return isQuiet ? start + middle : undefined;
}

function shifted(hunk: StructuredPatchHunk, oldLines: number, newLines: number): StructuredPatchHunk {
  return { ...hunk, oldStart: hunk.oldStart + oldLines, newStart: hunk.newStart + newLines };
}

function hunksOf(before: string, after: string, context: number): StructuredPatchHunk[] {
  const { head, tail } = sharedEnds(before, after, context);
  const old = before.slice(head, before.length - tail);
  const now = after.slice(head, after.length - tail);
  const patch = structuredPatch("", "", old, now, "", "", { context, maxEditLength: MAX_CHANGED_LINES });
  const skipped = countLineFeeds(before.slice(0, head));
  return (patch?.hunks ?? [oneHunk(old, now, context)]).map((hunk) => shifted(hunk, skipped, skipped));
}

/** The lengths of the whole lines at each end that are too far from any change to be shown, or worth comparing. */
function sharedEnds(before: string, after: string, context: number): { head: number; tail: number } {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before.charCodeAt(head) === after.charCodeAt(head)) head++;
  let end = before.length;
  const growth = after.length - before.length;
  while (Math.min(end, end + growth) > head && before.charCodeAt(end - 1) === after.charCodeAt(end + growth - 1)) end--;
  // Both edges move outwards, past the rest of the changed line and past the context.
  for (let line = 0; line <= context; line++) {
    head = head < 2 ? 0 : before.lastIndexOf("\n", head - 2) + 1;
    end = before.indexOf("\n", end) + 1 || before.length;
  }
  return { head, tail: before.length - end };
}

/** Everything from the first change to the last, as removed and added. */
function oneHunk(before: string, after: string, context: number): StructuredPatchHunk {
  const old: string[] = before.match(LINE_WITH_END) ?? [];
  const now: string[] = after.match(LINE_WITH_END) ?? [];
  const shared = Math.min(old.length, now.length);
  let head = 0;
  while (head < shared && old[head] === now[head]) head++;
  let tail = 0;
  while (head + tail < shared && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const signed = (sign: string, lines: string[]): string[] =>
    lines.flatMap((line) =>
      line.endsWith("\n") ? sign + line.slice(0, -1) : [sign + line, "\\ No newline at end of file"],
    );
  const start = Math.max(0, head - context);
  const unshown = start + Math.max(0, tail - context);
  return {
    oldStart: start + 1,
    newStart: start + 1,
    oldLines: old.length - unshown,
    newLines: now.length - unshown,
    lines: [
      ...signed(" ", old.slice(start, head)),
      ...signed("-", old.slice(head, old.length - tail)),
      ...signed("+", now.slice(head, now.length - tail)),
      ...signed(" ", old.slice(old.length - tail, old.length - tail + context)),
    ],
  };
}

function unified(path: string, hunks: StructuredPatchHunk[]): string {
  return `--- ${path}\n+++ ${path}\n${formatHunks(hunks)}`;
}

function formatHunks(hunks: StructuredPatchHunk[]): string {
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  const body = hunks.map(
    (hunk) =>
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@\n${hunk.lines.join("\n")}\n`,
  );
  return body.join("");
}

function numbered(hunks: StructuredPatchHunk[], before: string, after: string): NumberedDiff {
  const oldCount = countLines(before);
  const width = String(Math.max(oldCount, countLineFeeds(after) + 1)).length;
  const gap = `${" ".repeat(width + 2)}...`;
  const rows: string[] = [];
  let firstChangedLine: number | undefined;
  let oldLine = 1;
  for (const hunk of hunks) {
    if (hunk.oldStart > oldLine) rows.push(gap);
    oldLine = hunk.oldStart;
    let newLine = hunk.newStart;
    for (const line of hunk.lines) {
      const sign = line[0];
      if (sign === "\\") continue;
      if (sign !== " ") firstChangedLine ??= newLine;
      const number = String(sign === "+" ? newLine : oldLine).padStart(width);
      rows.push(`${sign}${number} ${line.slice(1).replace(/^\ufeff|\r$/g, "")}`);
      if (sign !== "+") oldLine++;
      if (sign !== "-") newLine++;
    }
  }
  if (hunks.length > 0 && oldLine <= oldCount) rows.push(gap);
  return { diff: rows.join("\n"), firstChangedLine };
}
