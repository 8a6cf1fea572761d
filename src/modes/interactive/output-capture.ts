// biome-ignore-all lint/suspicious/noControlCharactersInRegex: escape sequences are made of them

import { stripControls } from "../../base/text/terminal-text.ts";
import type { Component } from "../../tui/component.ts";
import { ProcessTerminal } from "../../tui/screen/terminal.ts";
import { theme } from "../../tui/theme/current.ts";
import { realStdoutWriter } from "../output.ts";

/** Bells, titles and desktop notifications, which leave the screen as it is. */
const DRAWS_NOTHING = /^(?:\x07|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\))+$/;

/** The process's terminal. While it is started, what other code prints goes to `onCaptured`, and cannot tear the screen. */
export class CapturingTerminal extends ProcessTerminal {
  readonly #onCaptured: (text: string) => void;
  readonly #write = realStdoutWriter();
  #release: (() => void)[] = [];

  constructor(onCaptured: (text: string) => void) {
    super();
    this.#onCaptured = onCaptured;
  }

  override write(data: string): void {
    this.#write(data);
  }

  override start(onInput: (data: string) => void, onResize: () => void): void {
    super.start(onInput, onResize);
    const streams = [process.stdout, process.stderr].filter(({ isTTY }) => isTTY);
    this.#release = streams.map((stream) => this.#capture(stream));
  }

  override stop(): void {
    for (const release of this.#release.splice(0)) release();
    super.stop();
  }

  #capture(stream: NodeJS.WriteStream): () => void {
    const { write } = stream;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      const text = Buffer.from(chunk).toString();
      if (DRAWS_NOTHING.test(text)) this.write(text);
      else this.#onCaptured(text);
      const written = rest.at(-1);
      if (typeof written === "function") process.nextTick(written);
      return true;
    };
    return () => {
      stream.write = write;
    };
  }
}

const MAX_OPEN_LINE = 4096;

/** What other code prints. Whole lines are passed on; an open one, such as a progress bar, is drawn in place. */
export class CapturedOutput implements Component {
  readonly #print: (lines: string) => void;
  #open = "";

  constructor(print: (lines: string) => void) {
    this.#print = print;
  }

  add(text: string): void {
    const lastOverwrite = (line: string): string => line.slice(line.trimEnd().lastIndexOf("\r") + 1);
    const lines = (this.#open + text).split("\n").map(lastOverwrite);
    this.#open = (lines.pop() ?? "").slice(-MAX_OPEN_LINE);
    if (lines.some((line) => line.trim())) this.#print(lines.join("\n"));
  }

  render(): string[] {
    return this.#open ? [` ${theme.fg("muted", stripControls(this.#open).trimEnd())}`] : [];
  }

  invalidate(): void {}
}
