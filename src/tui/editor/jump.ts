import { typedText } from "./editing-keys.ts";
import type { Direction, TextBuffer } from "./text-buffer.ts";

/** Moves the cursor to the character that is typed next. */
export class Jump {
  readonly #buffer: TextBuffer;
  #direction: Direction | undefined;

  constructor(buffer: TextBuffer) {
    this.#buffer = buffer;
  }

  begin(direction: Direction): void {
    this.#direction = direction;
  }

  /** Says whether the key was that character. Any other key calls the jump off. */
  finish(data: string): boolean {
    const direction = this.#direction;
    this.#direction = undefined;
    const target = direction && typedText(data);
    if (!target) return false;
    const { text, cursor } = this.#buffer;
    const at = direction > 0 ? text.indexOf(target, cursor + 1) : text.slice(0, cursor).lastIndexOf(target);
    if (at >= 0) this.#buffer.moveTo(at);
    return true;
  }
}
