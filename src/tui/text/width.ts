import { eastAsianWidth } from "get-east-asian-width";
import { ESC, sequenceEnd } from "./escapes.ts";

/** A tab is drawn as this, wherever it stands. */
export const TAB = "   ";

// Segmenting a whole string takes quadratic time on Node 20, so the segmenter sees only this much at once.
const LONGEST_GRAPHEME = 64;
const PRINTABLE_ASCII = /^[ -~]*$/;
const FIRST_COMBINING_MARK = 0x300;
/** Greek, Cyrillic, punctuation, symbols, box drawing, kana, Han, Hangul syllables and full-width forms. */
const STANDS_ALONE =
  /[\u0370-\u0482\u2010-\u2027\u2030-\u205e\u2190-\u2bff\u3000-\u3029\u3041-\u3096\u30a0-\u30ff\u4e00-\u9fff\uac00-\ud7a3\uff01-\uff9d]/;
const EMOJI = /^(?:\p{Emoji_Presentation}|\p{Emoji}(?:\ufe0f|\p{Emoji_Modifier}))/u;
const TAKES_NO_ROOM = /[\p{Cc}\p{Cf}\p{Mn}\p{Me}\u1160-\u11ff]/u;

let segmenter: Intl.Segmenter | undefined;

/** Made on first use: loading its tables takes several milliseconds. */
function getGraphemeSegmenter(): Intl.Segmenter {
  segmenter ??= new Intl.Segmenter(undefined, { granularity: "grapheme" });
  return segmenter;
}

export function isPrintableAscii(text: string): boolean {
  return PRINTABLE_ASCII.test(text);
}

/** Two of these in a row are always two graphemes, so most text never needs the segmenter. */
function standsAlone(code: number): boolean {
  return code < FIRST_COMBINING_MARK || STANDS_ALONE.test(String.fromCharCode(code));
}

/** Where the grapheme that starts at `at` ends. */
export function graphemeEnd(text: string, at: number): number {
  const code = text.charCodeAt(at);
  if (at + 1 >= text.length || (standsAlone(code) && standsAlone(text.charCodeAt(at + 1)))) return at + 1;
  const ahead = text.slice(at, at + LONGEST_GRAPHEME);
  return at + (getGraphemeSegmenter().segment(ahead).containing(0)?.segment.length ?? 1);
}

function graphemeWidth(grapheme: string): number {
  if (grapheme === "\t") return TAB.length;
  if (EMOJI.test(grapheme)) return 2;
  let width = 0;
  for (const character of grapheme) {
    if (!TAKES_NO_ROOM.test(character)) width += eastAsianWidth(character.codePointAt(0) ?? 0);
  }
  return width;
}

/** Steps through a string by graphemes and escape sequences, without allocating for plain text. */
export class Cells {
  start = 0;
  end = 0;
  width = 0;
  isSequence = false;
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  next(): boolean {
    const text = this.#text;
    const at = this.end;
    if (at >= text.length) return false;
    const code = text.charCodeAt(at);
    const afterSequence = code === ESC ? sequenceEnd(text, at) : at;
    this.start = at;
    this.isSequence = afterSequence > at;
    this.end = this.isSequence ? afterSequence : graphemeEnd(text, at);
    if (this.isSequence) this.width = 0;
    else if (this.end === at + 1 && isNarrow(code)) this.width = 1;
    else this.width = graphemeWidth(text.slice(at, this.end));
    return true;
  }
}

function isNarrow(code: number): boolean {
  return (code >= 0x20 && code < 0x7f) || (code >= 0x2500 && code <= 0x259f);
}

/** The columns that the text takes in a terminal. */
export function visibleWidth(text: string): number {
  if (isPrintableAscii(text)) return text.length;
  let width = 0;
  for (const cells = new Cells(text); cells.next(); ) width += cells.width;
  return width;
}

/** Adds spaces up to `width` columns. */
export function padToWidth(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - visibleWidth(text)));
}
