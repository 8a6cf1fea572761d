import { stripControls } from "../../base/text/terminal-text.ts";
import { PASTE_END, PASTE_START } from "../text/escapes.ts";

const MARKER = /\[paste #\d+ (?:\+\d+ lines|\d+ chars)\]/g;
const LONGEST_MARKER = 40;
const UNFOLDED = { lines: 10, characters: 1000 };

/** Text from outside, as an editor may hold it. Terminals send a pasted line break as CR. */
export function cleanText(text: string): string {
  return stripControls(text.replace(/\r\n?/g, "\n")).toWellFormed();
}

/** Large pastes, each of which stands in the text as a short marker. They outlive a submit, as a kill may hold one. */
export class Pastes {
  readonly #contents = new Map<string, string>();

  /** What to insert for pasted `text`: itself, or a marker. */
  fold(text: string): string {
    const lines = text.split("\n").length;
    if (lines <= UNFOLDED.lines && text.length <= UNFOLDED.characters) return text;
    const size = lines > UNFOLDED.lines ? `+${lines} lines` : `${text.length} chars`;
    const marker = `[paste #${this.#contents.size + 1} ${size}]`;
    // A leading "!" makes the prompt a shell command, so it stays in sight.
    const [bangs = ""] = /^\s*!!?/.exec(text) ?? [];
    this.#contents.set(marker, text.slice(bangs.length));
    return bangs + marker;
  }

  expand(text: string): string {
    return text.replace(MARKER, (marker) => this.#contents.get(marker) ?? marker);
  }

  /** The marker that `position` lies strictly inside. */
  around(text: string, position: number): { start: number; end: number } | undefined {
    if (this.#contents.size === 0) return undefined;
    const offset = Math.max(0, position - LONGEST_MARKER);
    for (const { 0: marker, index } of text.slice(offset, position + LONGEST_MARKER).matchAll(MARKER)) {
      const start = offset + index;
      const end = start + marker.length;
      if (start < position && position < end && this.#contents.has(marker)) return { start, end };
    }
    return undefined;
  }
}

/** Tells bracketed pastes from keys, also when a paste comes in pieces. */
export class PasteReader {
  #pieces: string[] | undefined;
  /** The end of the last piece, which may hold half of the closing bracket. */
  #carry = "";

  claims(data: string): boolean {
    return this.#pieces !== undefined || data.startsWith(PASTE_START);
  }

  /** Once the paste is complete, returns its clean text and whatever input came after it. */
  read(data: string): { text: string; rest: string } | undefined {
    const piece = this.#pieces ? this.#carry + data : data.slice(PASTE_START.length);
    const pieces = this.#pieces ?? [];
    const end = piece.indexOf(PASTE_END);
    if (end < 0) {
      pieces.push(piece.slice(0, -PASTE_END.length));
      this.#pieces = pieces;
      this.#carry = piece.slice(-PASTE_END.length);
      return undefined;
    }
    this.#pieces = undefined;
    return { text: cleanText(pieces.join("") + piece.slice(0, end)), rest: piece.slice(end + PASTE_END.length) };
  }
}
