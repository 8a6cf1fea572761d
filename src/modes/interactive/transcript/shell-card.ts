import { stripControls } from "../../../base/text/terminal-text.ts";
import type { BashResult } from "../../../tools/bash/run-shell.ts";
import { wrapTextWithAnsi } from "../../../tui/text/wrap.ts";
import { theme } from "../../../tui/theme/current.ts";
import { type DisplayContext, marginOf } from "./display-context.ts";
import type { TranscriptPart } from "./printer.ts";
import { excerpt, panel } from "./text.ts";
import { commandLines } from "./tool-renderers.ts";

/** How much of a running command's output is kept for showing. */
const TAIL_LENGTH = 50_000;

/** A command that the user ran with `!` or `!!`. */
export class ShellCard implements TranscriptPart {
  readonly #display: DisplayContext;
  readonly #command: string;
  readonly #excluded: boolean;
  #output = "";
  #result: BashResult | undefined;

  constructor(display: DisplayContext, command: string, excluded: boolean) {
    this.#display = display;
    this.#command = command;
    this.#excluded = excluded;
  }

  append(chunk: string): void {
    this.#output += chunk;
    if (this.#output.length > 2 * TAIL_LENGTH) this.#output = this.#output.slice(-TAIL_LENGTH);
  }

  finish(result: BashResult): this {
    this.#result = result;
    this.#output = result.output || this.#output;
    return this;
  }

  render(width: number): string[] {
    const expanded = this.#display.toolsExpanded;
    const sign = theme.fg(this.#excluded ? "dim" : "bashMode", this.#result ? "!" : "●");
    return panel({ sign, background: "toolPendingBg", margin: marginOf(this.#display), width }, (room) => [
      ...commandLines(this.#command, room, expanded),
      ...excerpt(this.#output, room, { expanded, lines: 20, fromEnd: true, isLive: !this.#result }),
      ...this.#statusLines().flatMap((statusText) => wrapTextWithAnsi(statusText, room)),
    ]);
  }

  invalidate(): void {}

  #statusLines(): string[] {
    const { cancelled, exitCode, truncated, fullOutputPath } = this.#result ?? {};
    const cut = fullOutputPath ? `cut; all of it is in ${stripControls(fullOutputPath)}` : "cut";
    return [
      cancelled && theme.fg("warning", "cancelled"),
      exitCode && theme.fg("error", `exited with code ${exitCode}`),
      truncated && theme.fg("dim", cut),
      this.#excluded && theme.fg("dim", "not sent to the model"),
    ].filter((statusText) => typeof statusText === "string");
  }
}
