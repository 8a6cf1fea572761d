import type { MarkdownTheme } from "./theme.ts";

const OPENING = /^( {0,3})(`{3,}(?!.*`)|~{3,}) *([\w+#.-]*)/;
const PROBE = "x";
/** A probe colours all the held lines again, so a long comment is not probed at each of its lines. */
const PROBE_EVERY = 4;
/** A comment or string that stays open for longer loses its colour. */
const MAX_HELD_LINES = 128;

/** Highlights fenced code as it arrives, holding lines back only while a comment or string spans them. */
export class CodeFence {
  readonly marker: string;
  readonly #indent: number;
  readonly #language: string | undefined;
  readonly #theme: MarkdownTheme;
  #held: string[] = [];
  #neutralProbe: string | undefined;

  static open(line: string, theme: MarkdownTheme): CodeFence | undefined {
    const [, indent = "", marker, language] = OPENING.exec(line) ?? [];
    return marker ? new CodeFence(marker, indent.length, language || undefined, theme) : undefined;
  }

  private constructor(marker: string, indent: number, language: string | undefined, theme: MarkdownTheme) {
    this.marker = marker;
    this.#indent = indent;
    this.#language = language;
    this.#theme = theme;
  }

  copy(): CodeFence {
    const copy = new CodeFence(this.marker, this.#indent, this.#language, this.#theme);
    copy.#held = [...this.#held];
    copy.#neutralProbe = this.#neutralProbe;
    return copy;
  }

  closesAt(line: string): boolean {
    return /^ {0,3}(?:`+|~+) *$/.exec(line)?.[0].includes(this.marker) ?? false;
  }

  /** Returns the coloured lines that no later line can change. */
  add(line: string): string[] {
    const leadingSpaces = line.length - line.trimStart().length;
    this.#held.push(line.slice(Math.min(this.#indent, leadingSpaces)));
    const count = this.#held.length;
    if (count >= MAX_HELD_LINES) return this.flush();
    if (count > PROBE_EVERY && count % PROBE_EVERY !== 0) return [];
    // If a word on the next line is coloured as it is alone, nothing is open. That holds for any highlighter.
    const lines = this.#highlight([...this.#held, PROBE]);
    this.#neutralProbe ??= this.#highlight([PROBE])[0];
    if (lines.pop() !== this.#neutralProbe) return [];
    this.#held = [];
    return lines;
  }

  flush(): string[] {
    return this.#held.length > 0 ? this.#highlight(this.#held.splice(0)) : [];
  }

  #highlight(lines: string[]): string[] {
    const theme = this.#theme;
    return theme.highlightCode?.(lines.join("\n"), this.#language) ?? lines.map((line) => theme.codeBlock(line));
  }
}
