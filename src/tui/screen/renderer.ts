import { CURSOR_MARKER, FAKE_CURSOR_START } from "../component.ts";
import { visibleWidth } from "../text/width.ts";
import { safeLine } from "./safe-line.ts";
import { Surface } from "./surface.ts";

export interface Size {
  width: number;
  height: number;
}

export interface Frame extends Size {
  /** Lines to print for good, above the live ones. */
  finished: readonly string[];
  live: readonly string[];
  /** Given one line for each row of the screen, draws over them. */
  cover?: (screen: string[]) => void;
  showCursor: boolean;
}

const hasCursor = (line: string): boolean => line.includes(CURSOR_MARKER);

/**
 * Turns frames into bytes, at a cost that depends on the screen's size and on nothing that was printed before.
 * Only finished lines ever scroll off the screen, because the scrollback cannot be corrected.
 */
export class Renderer {
  readonly #surface = new Surface();
  /** Finished lines that are still on the screen, where an overlay may cover and uncover them. */
  #settled: string[] = [];
  #liveRows = 0;
  #safeLines = new Map<string, string>();

  /** The rows that the last frame's live lines took. */
  get liveRows(): number {
    return this.#liveRows;
  }

  draw({ finished, live, cover, showCursor, width, height }: Frame): string {
    const settled = this.#settled.concat(finished);
    const visible = visiblePart(live, height);
    let lines = settled.concat(visible);
    const scrolled = Math.max(0, lines.length - height);
    if (cover) {
      const screen = Array.from({ length: height }, (_, row) => lines[scrolled + row] ?? "");
      cover(screen);
      lines = lines.slice(0, scrolled).concat(screen);
    }
    const marked = lines.findLastIndex(hasCursor);
    const line = marked >= (cover ? scrolled : settled.length) ? lines[marked] : undefined;
    let cursor = { row: lines.length - 1, column: 0, visible: false };
    if (line !== undefined) {
      const column = visibleWidth(line.slice(0, line.indexOf(CURSOR_MARKER)));
      cursor = { row: marked, column: Math.min(column, width - 1), visible: showCursor };
      if (showCursor)
        lines[marked] = line
          .replace(CURSOR_MARKER + FAKE_CURSOR_START, "")
          .replace(FAKE_CURSOR_START + CURSOR_MARKER, "");
    }
    this.#settled = settled.slice(scrolled);
    this.#liveRows = visible.length;
    return this.#surface.draw(this.#makeSafe(lines, width, scrolled), cursor, height);
  }

  /** Starts again on an empty screen and scrollback. */
  eraseAll(): void {
    this.#surface.eraseAll();
    this.#forget();
  }

  /** Starts again below the finished lines, on a screen that is now `width` wide. */
  eraseLive(width: number): void {
    this.#surface.eraseFrom(this.#settled.length, width);
    this.#forget();
  }

  /** Starts again wherever the cursor will be. */
  release(): void {
    this.#surface.release();
    this.#forget();
  }

  #forget(): void {
    this.#settled = [];
    this.#liveRows = 0;
    this.#safeLines.clear();
  }

  /** Most lines were in the last frame too, and are not examined again. */
  #makeSafe(lines: readonly string[], width: number, keepFrom: number): string[] {
    const known = this.#safeLines;
    this.#safeLines = new Map();
    return lines.map((line, row) => {
      const safe = known.get(line) ?? safeLine(line, width);
      if (row >= keepFrom) this.#safeLines.set(line, safe);
      return safe;
    });
  }
}

/** Of lines too many for the screen, the last ones, or those from the cursor on. Never none: the cursor needs a row. */
function visiblePart(lines: readonly string[], height: number): readonly string[] {
  if (lines.length <= height) return lines.length ? lines : [""];
  const cursorRow = lines.findLastIndex(hasCursor);
  const first = Math.min(lines.length - height, cursorRow < 0 ? Infinity : cursorRow);
  return lines.slice(first, first + height);
}
