import { distance } from "fastest-levenshtein";
import { PinionError } from "../../base/errors.ts";
import { clipped } from "../../base/text/format.ts";
import { countLineFeeds } from "../../base/text/line-count.ts";
import { truncateLine } from "../truncate.ts";
import { FOLDS, type Folded } from "./fold.ts";
import { TextSearch } from "./text-search.ts";

export interface Edit {
  oldText: string;
  newText: string;
}

export interface Replacement {
  start: number;
  end: number;
  text: string;
}

interface Searchable extends Folded {
  search: TextSearch;
}

const MAX_FAILURES_REPORTED = 20;
const MAX_FAILURE_LENGTH = 2000;
const MAX_PLACES_NAMED = 10;
const MAX_LINES_COMPARED = 50_000;
const MAX_LINES_SHOWN = 20;
const MAX_COLUMNS_COMPARED = 120;
const MIN_LIKENESS = 0.3;
const ANY_LINE_END = /\r\n?|\n/;

/** Where each edit lands in `content`, in the order of the text. Throws, with every failure, unless each has its own place. */
export function planReplacements(content: string, edits: Edit[], path: string): Replacement[] {
  if (edits.length === 0) throw new PinionError("edits is empty. Give at least one oldText and newText.");
  const folded: Searchable[] = [];
  const planned: (Replacement & { name: string })[] = [];
  const failures: string[] = [];
  for (const [index, edit] of edits.entries()) {
    if (failures.length === MAX_FAILURES_REPORTED) {
      failures.push(`The edits from edits[${index}] on were not checked.`);
      break;
    }
    const name = `edits[${index}]`;
    try {
      assertUsable(edit, name);
      const { start, end } = findSpan(content, folded, edit.oldText, `${name}.oldText`, path);
      const newText = withKeptLines(content.slice(start, end), edit);
      planned.push({ name, start, end, text: withLineEndsOf(content, start, end, { ...edit, newText }) });
    } catch (thrown) {
      if (!(thrown instanceof PinionError)) throw thrown;
      failures.push(clipped(thrown.message, MAX_FAILURE_LENGTH));
    }
  }
  planned.sort((a, b) => a.start - b.start);
  failures.push(...overlaps(planned, path).slice(0, MAX_FAILURES_REPORTED));
  if (failures.length === 0) return planned;
  if (edits.length > 1) failures.push("No edit was applied. Correct these, and send all the edits again.");
  throw new PinionError(failures.join("\n\n"));
}

function assertUsable(edit: Edit, name: string): void {
  if (typeof edit.newText !== "string") throw new PinionError(`${name}.newText must be a string.`);
  if (!edit.oldText) throw new PinionError(`${name}.oldText is empty. Quote the text next to the new one.`);
  for (const field of ["oldText", "newText"] as const) {
    if (!edit[field].isWellFormed()) throw new PinionError(`${name}.${field} holds half of a character.`);
  }
}

function overlaps(sorted: (Replacement & { name: string })[], path: string): string[] {
  const found: string[] = [];
  let furthest = { name: "", end: 0 };
  for (const next of sorted) {
    if (furthest.end > next.start) {
      found.push(`${furthest.name} and ${next.name} overlap in ${path}. Merge them into one edit.`);
    }
    if (next.end > furthest.end) furthest = next;
  }
  return found;
}

function searchable(folded: Folded): Searchable {
  return { ...folded, search: new TextSearch(folded.text) };
}

function findSpan(
  content: string,
  folded: Searchable[],
  oldText: string,
  name: string,
  path: string,
): { start: number; end: number } {
  for (const [level, fold] of FOLDS.entries()) {
    folded[level] ??= searchable(fold(content));
    const { text, original, search } = folded[level];
    const wanted = fold(oldText).text;
    const places = search.find(wanted, MAX_PLACES_NAMED);
    const [at] = places;
    if (at === undefined) continue;
    if (places.length > 1) {
      const lines = new Set(places.map((place) => countLineFeeds(text.slice(0, place)) + 1));
      const count = places.length < MAX_PLACES_NAMED ? places.length : `${MAX_PLACES_NAMED} or more`;
      throw new PinionError(
        `${name} occurs ${count} times in ${path} (line ${[...lines].join(", ")}). Add nearby text to make it unique.`,
      );
    }
    const start = original(at, "start");
    const end = original(at + wanted.length, "end");
    // Part of a character, such as two dots of an ellipsis, is no match.
    if (fold(content.slice(start, end)).text !== wanted) continue;
    // A CRLF is one line end, so a match takes both halves or neither.
    const inCrlf = (index: number): number => Number(content[index - 1] === "\r" && content[index] === "\n");
    return { start: start - inCrlf(start), end: end - inCrlf(end) };
  }
  throw new PinionError(`${name} was not found in ${path}, so nothing was changed.${nearestLines(content, oldText)}`);
}

/** `newText` with the lines that it repeats from `oldText` as the file has them, which after a loose match may differ. */
function withKeptLines(matched: string, { oldText, newText }: Edit): string {
  // An edit that repeats all of its text can only mean to replace the look-alikes.
  if (matched === oldText || newText === oldText) return newText;
  const formsOfLine = stacksOf(oldText.split(ANY_LINE_END), matched.split(ANY_LINE_END));
  return newText.replace(/[^\r\n]+/g, (line) => (line.trim() && formsOfLine.get(line)?.pop()) || line);
}

/** Each line's values, stacked so that the first comes off first, since equal lines may have different ones. */
function stacksOf(lines: string[], values: string[]): Map<string | undefined, string[]> {
  const stacks = new Map<string | undefined, string[]>();
  for (const [at, value] of [...values.entries()].reverse()) {
    const stack = stacks.get(lines[at]) ?? [];
    stack.push(value);
    stacks.set(lines[at], stack);
  }
  return stacks;
}

/** `newText` with the file's line ends. A line that the edit keeps also keeps its own. */
export function withLineEndsOf(content: string, start: number, end: number, { oldText, newText }: Edit): string {
  const lines = (content[end] === "\r" ? newText.replace(/\r$/, "") : newText).split(/\r?\n/);
  const changesOnlyLineEnds = oldText.includes("\r\n") && oldText.replaceAll("\r\n", "\n") === lines.join("\n");
  if (changesOnlyLineEnds) return newText;
  if (lines.length === 1) return lines.join("");

  const lineEnd = content.includes("\n") ? /(\r?\n)/ : /(\r)/;
  // The separator is captured, so lines and their ends alternate.
  const pieces = content.slice(start, end).split(lineEnd);
  const oldLines = pieces.filter((_, at) => at % 2 === 0);
  const oldEnds = pieces.filter((_, at) => at % 2 === 1);
  const endsOfLine = stacksOf(oldLines, oldEnds);
  const fromLineBefore = content.slice(Math.max(0, content.lastIndexOf("\n", start) - 1));
  const nearby = lineEnd.exec(content.slice(end)) ?? lineEnd.exec(fromLineBefore);
  const usual = oldEnds.at(-1) ?? nearby?.[0] ?? "\n";
  const last = lines.pop();
  return lines.map((line, at) => line + (endsOfLine.get(line)?.pop() ?? oldEnds[at] ?? usual)).join("") + last;
}

/** The part of the file that is most like `oldText`, found by that text's longest line. */
function nearestLines(content: string, oldText: string): string {
  const gist = (line: string): string => line.trim().slice(0, MAX_COLUMNS_COMPARED);
  const wanted = oldText.split("\n", MAX_LINES_SHOWN).map(gist);
  const anchor = wanted.reduce((longest, line) => (line.length > longest.length ? line : longest));
  const lines = content.split(/\r?\n/, MAX_LINES_COMPARED);
  let best = { at: -1, score: MIN_LIKENESS };
  for (const [at, line] of lines.map(gist).entries()) {
    const score = 1 - distance(anchor, line) / Math.max(anchor.length, line.length);
    if (score > best.score) best = { at, score };
  }
  if (best.at < 0) return " Read the file again.";
  const first = Math.max(0, best.at - wanted.indexOf(anchor) - 1);
  const shown = lines.slice(first, first + wanted.length + 2);
  return ` The nearest lines are:\n${shown.map((line, at) => `${first + at + 1}: ${truncateLine(line).text}`).join("\n")}`;
}
