import { stripControls } from "../../base/text/terminal-text.ts";
import type { Component } from "../../tui/component.ts";
import { theme } from "../../tui/theme/current.ts";

const MAX_OPEN_LINE = 4096;

/** What other code prints. Whole lines are passed on; an open one, such as a progress bar, is drawn in place. */
export class StrayOutput implements Component {
  readonly #print: (lines: string) => void;
  #open = "";

  constructor(print: (lines: string) => void) {
    this.#print = print;
  }

  add(text: string): void {
    const lines = (this.#open + text).split("\n").map(lastOverwrite);
    this.#open = (lines.pop() ?? "").slice(-MAX_OPEN_LINE);
    if (lines.some((line) => line.trim())) this.#print(lines.join("\n"));
  }

  render(): string[] {
    return this.#open ? [` ${theme.fg("muted", stripControls(this.#open).trimEnd())}`] : [];
  }

  invalidate(): void {}
}

function lastOverwrite(line: string): string {
  return line.slice(line.trimEnd().lastIndexOf("\r") + 1);
}
