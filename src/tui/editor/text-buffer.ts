import { graphemeEnd } from "../text/width.ts";
import { Pastes } from "./pastes.ts";

const MAX_UNDO_STEPS = 200;
const MAX_KILLS = 60;
/** How far back the search for the start of a grapheme begins. */
const GRAPHEME_REACH = 256;

type Action = "type" | "kill" | "yank" | "other";
export type Direction = -1 | 1;

/** Text with a cursor, an undo stack and a kill ring. Positions are UTF-16 offsets. */
export class TextBuffer {
  readonly pastes = new Pastes();
  #text = "";
  #cursor = 0;
  #last: Action = "other";
  #undo: { text: string; cursor: number }[] = [];
  /** Newest first. */
  readonly #kills: string[] = [];

  get text(): string {
    return this.#text;
  }

  get cursor(): number {
    return this.#cursor;
  }

  get lineStart(): number {
    return this.#cursor === 0 ? 0 : this.#text.lastIndexOf("\n", this.#cursor - 1) + 1;
  }

  get lineEnd(): number {
    const end = this.#text.indexOf("\n", this.#cursor);
    return end < 0 ? this.#text.length : end;
  }

  moveTo(position: number): void {
    const inside = Math.max(0, Math.min(position, this.#text.length));
    this.#cursor = this.pastes.around(this.#text, inside)?.start ?? inside;
    this.#last = "other";
  }

  /** The position one grapheme, or one folded paste, away. */
  step(direction: Direction, from = this.#cursor): number {
    const text = this.#text;
    if (direction > 0) {
      if (from >= text.length) return text.length;
      return this.pastes.around(text, from + 1)?.end ?? graphemeEnd(text, from);
    }
    if (from <= 0) return 0;
    if (text.charCodeAt(from - 1) < 0x80) return this.pastes.around(text, from - 1)?.start ?? from - 1;
    let start = Math.max(0, from - GRAPHEME_REACH);
    for (let end = graphemeEnd(text, start); end < from; end = graphemeEnd(text, start)) start = end;
    return start;
  }

  /** The position past any spaces and then one word, one run of punctuation, one line break or one folded paste. */
  wordStep(direction: Direction): number {
    let position = this.#cursor;
    let run = "space";
    for (let next = this.step(direction); next !== position; next = this.step(direction, position)) {
      const kind = kindOf(this.#text.slice(Math.min(position, next), Math.max(position, next)));
      if (kind === "single") return run === "space" ? next : position;
      if (run !== "space" && kind !== run) break;
      run = kind;
      position = next;
    }
    return position;
  }

  /** Typing is undone a word at a time. */
  type(text: string): void {
    if (this.#last !== "type" || /\s/.test(text)) this.#remember();
    this.#splice(this.#cursor, text, "type");
  }

  /** Replaces what lies between the cursor and `position`, as one step to undo. */
  replaceTo(position: number, text = ""): void {
    if (position === this.#cursor && !text) return;
    this.#remember();
    this.#splice(position, text, "other");
  }

  insert(text: string): void {
    this.replaceTo(this.#cursor, text);
  }

  setText(text: string, cursor = text.length): void {
    if (text !== this.#text) this.#remember();
    this.#text = text;
    this.moveTo(cursor);
  }

  /** Starts from scratch, with nothing to undo. */
  reset(text = ""): void {
    this.setText(text);
    this.#undo = [];
  }

  /** Kills in a row join up, and come back with one yank. */
  killTo(position: number): void {
    if (position === this.#cursor) return;
    const killed = this.#text.slice(Math.min(position, this.#cursor), Math.max(position, this.#cursor));
    const earlier = this.#last === "kill" ? (this.#kills.shift() ?? "") : "";
    this.#kills.unshift(position < this.#cursor ? killed + earlier : earlier + killed);
    this.#kills.splice(MAX_KILLS);
    this.#remember();
    this.#splice(position, "", "kill");
  }

  yank(): void {
    if (!this.#kills[0]) return;
    this.#remember();
    this.#splice(this.#cursor, this.#kills[0], "yank");
  }

  /** Swaps what was just yanked for the kill before it. */
  yankPop(): void {
    const [yanked, older] = this.#kills;
    if (this.#last !== "yank" || !yanked || !older) return;
    this.#kills.push(...this.#kills.splice(0, 1));
    this.#remember();
    this.#splice(this.#cursor - yanked.length, older, "yank");
  }

  undo(): void {
    const earlier = this.#undo.pop();
    if (!earlier) return;
    this.#text = earlier.text;
    this.moveTo(earlier.cursor);
  }

  #remember(): void {
    if (this.#undo.push({ text: this.#text, cursor: this.#cursor }) > MAX_UNDO_STEPS) this.#undo.shift();
  }

  #splice(position: number, text: string, action: Action): void {
    const start = Math.min(position, this.#cursor);
    this.#text = this.#text.slice(0, start) + text + this.#text.slice(Math.max(position, this.#cursor));
    this.#cursor = start + text.length;
    this.#last = action;
  }
}

function kindOf(unit: string): "single" | "space" | "word" | "punctuation" {
  if (unit === "\n" || unit.startsWith("[paste")) return "single";
  if (/^\s/.test(unit)) return "space";
  return /^[\p{L}\p{N}_]/u.test(unit) ? "word" : "punctuation";
}
