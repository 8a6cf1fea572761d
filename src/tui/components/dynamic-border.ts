import type { Component } from "../component.ts";
import { theme } from "../theme/current.ts";

/** A rule across the whole width. */
export class DynamicBorder implements Component {
  readonly #color: (text: string) => string;

  constructor(color = (text: string): string => theme.fg("border", text)) {
    this.#color = color;
  }

  invalidate(): void {}

  render(width: number): string[] {
    return [this.#color("─".repeat(Math.max(1, width)))];
  }
}
