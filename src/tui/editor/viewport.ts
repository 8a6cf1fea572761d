import { CURSOR_MARKER, renderFakeCursor } from "../component.ts";
import { truncateToWidth } from "../text/slice.ts";
import { Cells, graphemeEnd, padToWidth, TAB, visibleWidth } from "../text/width.ts";
import type { TextBuffer } from "./text-buffer.ts";

/** The part of the text on one screen row. `wraps` says that its line goes on in the next. */
interface Row {
  start: number;
  end: number;
  wraps: boolean;
}

/** Draws `text` in exactly `width` columns, with the cursor at offset `cursor` if there is one. */
export function drawRow(text: string, width: number, cursor?: number, focused = false): string {
  let row = text;
  if (cursor !== undefined) {
    const end = graphemeEnd(text, cursor);
    const cell = renderFakeCursor(text.slice(cursor, end) || " ");
    row = text.slice(0, cursor) + (focused ? CURSOR_MARKER : "") + cell + text.slice(end);
  }
  row = row.replaceAll("\t", TAB);
  return visibleWidth(row) > width ? truncateToWidth(row, width, "", true) : padToWidth(row, width);
}

/** Where each row of a line starts. Unlike wrapped prose, every character keeps a place, for the cursor to visit. */
function rowStarts(line: string, width: number): number[] {
  const starts = [0];
  let used = 0;
  /** The last place in this row at which it could end. */
  let lastBreak: { at: number; used: number } | undefined;
  for (const cells = new Cells(line); cells.next(); ) {
    const isSpace = line[cells.start] === " ";
    // One space may hang in the column that is kept for the cursor.
    const room = isSpace ? width + 1 : width;
    while (used > 0 && used + cells.width > room) {
      const taken = cells.width === 1 && lastBreak ? lastBreak : { at: cells.start, used };
      starts.push(taken.at);
      used -= taken.used;
      lastBreak = undefined;
    }
    used += cells.width;
    if (isSpace || cells.width > 1) lastBreak = { at: cells.end, used };
  }
  return used > width ? [...starts, line.length] : starts;
}

/** Wraps a buffer into rows, moves its cursor between them, and scrolls to keep the cursor visible. */
export class Viewport {
  readonly #buffer: TextBuffer;
  #width = 80;
  #top = 0;
  #text: string | undefined;
  #rows: Row[] = [];
  #startsByLine = new Map<string, number[]>();
  /** The column that a run of vertical moves aims for, and where the last one left the cursor. */
  #goal: { column: number; cursor: number } | undefined;

  constructor(buffer: TextBuffer) {
    this.#buffer = buffer;
  }

  draw(width: number, height: number, focused: boolean): { lines: string[]; above: number; below: number } {
    if (width !== this.#width) {
      this.#width = width;
      this.#text = undefined;
      this.#startsByLine.clear();
    }
    const { text, cursor } = this.#buffer;
    const { rows, current } = this.#layOut();
    const top = Math.max(0, current - height + 1, Math.min(this.#top, current, rows.length - height));
    this.#top = top;
    const lines = rows
      .slice(top, top + height)
      .map(({ start, end }, index) =>
        drawRow(text.slice(start, end), width, top + index === current ? cursor - start : undefined, focused),
      );
    return { lines, above: top, below: rows.length - top - lines.length };
  }

  /** Returns false when there is no row in that direction. */
  moveRows(count: number): boolean {
    const buffer = this.#buffer;
    const { rows, current } = this.#layOut();
    const from = rows[current];
    const to = rows[Math.max(0, Math.min(current + count, rows.length - 1))];
    if (!from || !to || from === to) return false;
    const goal = this.#goal?.cursor === buffer.cursor ? this.#goal.column : undefined;
    const column = goal ?? visibleWidth(buffer.text.slice(from.start, buffer.cursor));
    let position = to.start;
    let used = 0;
    for (const cells = new Cells(buffer.text.slice(to.start, to.end)); cells.next(); ) {
      used += cells.width;
      if (used > column || (to.wraps && to.start + cells.end === to.end)) break;
      position = to.start + cells.end;
    }
    const marker = buffer.pastes.around(buffer.text, position);
    buffer.moveTo(marker && count > 0 && marker.start < to.start ? marker.end : position);
    this.#goal = { column, cursor: buffer.cursor };
    return true;
  }

  #layOut(): { rows: Row[]; current: number } {
    const { text, cursor } = this.#buffer;
    if (text !== this.#text) this.#wrap(text);
    return { rows: this.#rows, current: this.#rows.findLastIndex((row) => row.start <= cursor) };
  }

  #wrap(text: string): void {
    const known = this.#startsByLine;
    this.#startsByLine = new Map();
    this.#text = text;
    this.#rows = [];
    let offset = 0;
    for (const line of text.split("\n")) {
      const starts = known.get(line) ?? rowStarts(line, Math.max(1, this.#width - 1));
      this.#startsByLine.set(line, starts);
      for (const [index, start] of starts.entries()) {
        const next = starts[index + 1];
        this.#rows.push({ start: offset + start, end: offset + (next ?? line.length), wraps: next !== undefined });
      }
      offset += line.length + 1;
    }
  }
}

/** A border, which says how many rows lie beyond it. */
export function rule(width: number, arrow: string, hidden: number): string {
  const label = hidden > 0 ? ` ${arrow} ${hidden} more ` : "";
  if (label.length > width) return "─".repeat(width);
  return ("─".repeat(Math.floor((width - label.length) / 2)) + label).padEnd(width, "─");
}
