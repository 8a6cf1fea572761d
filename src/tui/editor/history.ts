import type { Direction } from "./text-buffer.ts";

const MAX_ENTRIES = 100;

/** Earlier prompts, and the draft that waits while they are browsed. */
export class PromptHistory {
  /** Newest first. */
  readonly #entries: string[] = [];
  #index = -1;
  #draft = "";

  add(text: string): void {
    if (!text || text === this.#entries[0]) return;
    this.#entries.unshift(text);
    this.#entries.splice(MAX_ENTRIES);
    if (this.#index >= 0) this.#index++;
  }

  /** The text to show in place of `current`, or `undefined` at either end. -1 is older. */
  browse(direction: Direction, current: string): string | undefined {
    const index = this.#index - direction;
    if (index < -1 || index >= this.#entries.length) return undefined;
    if (this.#index < 0) this.#draft = current;
    this.#index = index;
    return this.#entries[index] ?? this.#draft;
  }

  stopBrowsing(): void {
    this.#index = -1;
  }
}
