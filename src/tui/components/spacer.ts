import type { Component } from "../component.ts";

/** Blank rows. */
export class Spacer implements Component {
  #lines: number;

  constructor(lines = 1) {
    this.#lines = lines;
  }

  setLines(lines: number): void {
    this.#lines = lines;
  }

  invalidate(): void {}

  render(_width: number): readonly string[] {
    return Array.from({ length: this.#lines }, () => "");
  }
}
