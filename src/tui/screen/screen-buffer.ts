import { visibleWidth } from "../text/width.ts";
import { HIDE_CURSOR, SHOW_CURSOR } from "./terminal.ts";

export interface Cursor {
  row: number;
  column: number;
  visible: boolean;
}

// The terminal shows a frame all at once. Wrapping is off meanwhile: where the terminal measures a character
// differently, one row comes out wrong, and not every row after it.
const BEGIN_FRAME = `\x1b[?2026h\x1b[?7l${HIDE_CURSOR}`;
const END_FRAME = "\x1b[?7h\x1b[?2026l";
const ERASE_ROW = "\r\x1b[2K";
/** From the second column, since tmux copies the screen into the scrollback when it is erased from its corner. */
const ERASE_BELOW = `${ERASE_ROW}\x1b[2G\x1b[J\r`;
const HOME = "\x1b[H";

/**
 * The rows that were drawn and are still on the screen, and the bytes that turn them into others.
 * All movement is relative, so it works wherever the shell left the cursor.
 */
export class ScreenBuffer {
  #shown: readonly string[] = [];
  #cursor: Cursor = { row: 0, column: 0, visible: true };
  #erasure = "";

  /** The bytes that show `rows`; empty when they are showing. Any beyond `height` scroll off the top permanently. */
  draw(rows: readonly string[], cursor: Cursor, height: number): string {
    const before = this.#cursor;
    let bytes = this.#erasure;
    let at = before.row;
    const goTo = (row: number): void => {
      // Only a line feed makes a new row at the bottom of the screen.
      bytes += row < at ? `\x1b[${at - row}A` : "\n".repeat(row - at);
      at = row;
    };
    for (let row = 0; row < Math.max(rows.length, this.#shown.length); row++) {
      if (rows[row] === this.#shown[row]) continue;
      goTo(row);
      bytes += ERASE_ROW + (rows[row] ?? "");
    }
    if (!bytes && at === cursor.row && before.column === cursor.column && before.visible === cursor.visible) return "";
    goTo(cursor.row);
    const scrolled = Math.max(0, rows.length - height);
    this.#shown = rows.slice(scrolled);
    this.#cursor = { ...cursor, row: cursor.row - scrolled };
    this.#erasure = "";
    return `${BEGIN_FRAME}${bytes}\x1b[${cursor.column + 1}G${cursor.visible ? SHOW_CURSOR : ""}${END_FRAME}`;
  }

  /** After `eraseFrom`: the next frame first moves what is left into the scrollback, and starts at the top. */
  scrollToNewPage(height: number): void {
    this.#erasure += "\n".repeat(height - 1) + HOME;
  }

  /** The next frame starts where `row` does, now that the terminal has folded every row to `width`. */
  eraseFrom(row: number, width: number): void {
    const folded = (line: string): number => Math.max(1, Math.ceil(visibleWidth(line) / width));
    const above = this.#shown.slice(row, this.#cursor.row).reduce((sum, line) => sum + folded(line), 0);
    this.#restart(`${this.#erasure}${above ? `\x1b[${above}A` : ""}${ERASE_BELOW}`);
  }

  /** What was drawn stays as it is, and the next frame starts at the cursor. */
  release(): void {
    this.#restart("");
  }

  #restart(erasure: string): void {
    this.#erasure = erasure;
    this.#shown = [];
    this.#cursor = { row: 0, column: 0, visible: true };
  }
}
