import { clipped, counted } from "../../../base/text/format.ts";
import { countLines } from "../../../base/text/line-count.ts";
import { stripControls } from "../../../base/text/terminal-text.ts";
import { truncateToWidth } from "../../../tui/text/slice.ts";
import { wrapTextWithAnsi } from "../../../tui/text/wrap.ts";
import { theme } from "../../../tui/theme/current.ts";
import { expandHint } from "./text.ts";

export interface ExcerptOptions {
  expanded: boolean;
  /** How many lines show while it is folded. */
  lines: number;
  /** Shows the last lines instead of the first. */
  fromEnd?: boolean;
  /** The text is still growing, so it is drawn often, and only what fits the screen is seen. */
  isLive?: boolean;
  /** Lines that are wrapped even while it is folded, where the others are cut. */
  mustWrap?: (line: string) => boolean;
  /** Colours the chosen lines, of which the first has this number. */
  paint?: (lines: string[], firstNumber: number) => string[];
}

/** Limits of an expanded excerpt, so that drawing never costs as much as the text is long. */
const MAX_LINES = 2000;
const MAX_LIVE_LINES = 60;
const MAX_CHARACTERS = 200_000;
const MAX_LINE_LENGTH = 2000;
/** About how many rows a wrapped line may take while it is folded. */
const WRAPPED_ROWS = 5;

/** One end of a text of any size and from any source, and a line that says how much more there is. */
export function excerpt(source: string, width: number, options: ExcerptOptions): string[] {
  const { expanded, fromEnd = false, paint = asOutput } = options;
  const text = source.trimEnd();
  const total = countLines(text);
  const most = options.isLive ? MAX_LIVE_LINES : MAX_LINES;
  // A note about one hidden line would take the room of that line.
  const whenFolded = total === options.lines + 1 ? total : options.lines;
  const wanted = expanded ? most : whenFolded;
  const chosen = choose(text, Math.min(wanted, total), fromEnd);
  const hidden = total - chosen.length;
  const rows = paint(chosen, fromEnd ? hidden + 1 : 1).flatMap((line, at) => {
    if (expanded) return wrapTextWithAnsi(line, width);
    if (!options.mustWrap?.(chosen[at] ?? "")) return truncateToWidth(line, width, "…");
    return wrapTextWithAnsi(truncateToWidth(line, width * WRAPPED_ROWS, "…"), width);
  });
  if (hidden === 0) return rows;
  const words = `… ${counted(hidden, fromEnd ? "earlier line" : "more line")}${expanded ? "" : expandHint()}`;
  const note = theme.fg("dim", truncateToWidth(words, width, "…"));
  return fromEnd ? [note, ...rows] : [...rows, note];
}

function asOutput(lines: string[]): string[] {
  return lines.map((line) => theme.fg("toolOutput", line));
}

function choose(text: string, count: number, fromEnd: boolean): string[] {
  const lines: string[] = [];
  let room = MAX_CHARACTERS;
  let edge = fromEnd ? text.length : -1;
  while (lines.length < count && room > 0) {
    const found = fromEnd ? lineFeedBefore(text, edge) : text.indexOf("\n", edge + 1);
    const line = readable(fromEnd ? text.slice(found + 1, edge) : text.slice(edge + 1, found < 0 ? undefined : found));
    lines.push(line);
    room -= line.length;
    edge = found;
  }
  return fromEnd ? lines.reverse() : lines;
}

function readable(line: string): string {
  // A progress bar returns to the start of its line, and only its last state is worth seeing.
  const ended = line.trimEnd();
  const last = ended.slice(ended.lastIndexOf("\r") + 1);
  const cut = clipped(last, MAX_LINE_LENGTH);
  return stripControls(cut).replaceAll("\t", "   ");
}

function lineFeedBefore(text: string, end: number): number {
  return end > 0 ? text.lastIndexOf("\n", end - 1) : -1;
}
