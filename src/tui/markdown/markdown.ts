import type { Component } from "../component.ts";
import { type Frame, marginOf, roomInside } from "../components/frame.ts";
import { truncateToWidth } from "../text/slice.ts";
import { visibleWidth } from "../text/width.ts";
import { type Block, BlockReader } from "./blocks.ts";
import { layOutBlock } from "./layout.ts";
import type { DefaultTextStyle, MarkdownOptions, MarkdownStyle, MarkdownTheme, Paint } from "./theme.ts";

/** Markdown for a terminal. When the text grows at its end, only the unfinished tail is parsed and laid out again. */
export class Markdown implements Component {
  readonly #style: MarkdownStyle;
  readonly #frame: Frame;
  #text: string;
  #reader: BlockReader;
  /** The source as last seen, and how much of it the reader has had. */
  #source = "";
  #offset = 0;
  /** Counts of the reader's blocks: those handed out permanently, and those taken or in `#finished`. */
  #taken = 0;
  #laidOut = 0;
  #finished: string[] = [];
  #width = 0;
  #rendered: string[] | undefined;

  constructor(
    text: string,
    paddingX: number,
    paddingY: number,
    theme: MarkdownTheme,
    defaultTextStyle: DefaultTextStyle = {},
    options: MarkdownOptions = {},
  ) {
    this.#text = text;
    this.#frame = { paddingX, paddingY, background: defaultTextStyle.bgColor };
    this.#style = { theme, options, plain: plainPaint(defaultTextStyle, theme) };
    this.#reader = new BlockReader(this.#style);
  }

  setText(text: string): void {
    this.#text = text;
    this.#rendered = undefined;
  }

  invalidate(): void {
    this.#reader = new BlockReader(this.#style);
    this.#offset = 0;
    this.#dropLayout();
  }

  /** Every line that has not been taken. */
  render(width: number): string[] {
    if (this.#rendered && width === this.#width) return this.#rendered;
    this.#catchUp(width);
    const stillTaken = Math.max(0, this.#taken - this.#reader.blocks.length);
    const tail = this.#reader.preview(this.#source.slice(this.#offset)).slice(stillTaken);
    const live = tail.flatMap((block) => this.#draw(block));
    const top = this.#laidOut === 0 && live.length > 0 ? this.#padding() : [];
    const bottom = this.#laidOut > 0 || live.length > 0 ? this.#padding() : [];
    this.#rendered = top.concat(this.#finished, live, bottom);
    return this.#rendered;
  }

  /**
   * Returns, once, the lines that no appended text can change; `render` then gives only what follows them.
   * Text that replaces the old, and does not extend it, starts again from its top.
   */
  takeFinished(width: number): string[] {
    this.#catchUp(width);
    const lines = this.#finished;
    this.#taken = this.#laidOut;
    this.#dropLayout();
    return lines;
  }

  #catchUp(width: number): void {
    if (width !== this.#width) this.#dropLayout();
    this.#width = width;
    const source = this.#style.options.transform?.(this.#text, width - 2 * marginOf(this.#frame, width)) ?? this.#text;
    if (source.slice(0, this.#offset) !== this.#source.slice(0, this.#offset)) {
      this.#taken = 0;
      this.invalidate();
    }
    this.#source = source;
    for (let end = source.indexOf("\n", this.#offset); end >= 0; end = source.indexOf("\n", this.#offset)) {
      this.#reader.read(source.slice(this.#offset, end));
      this.#offset = end + 1;
    }
    for (const block of this.#reader.blocks.slice(this.#laidOut)) {
      if (this.#laidOut === 0) this.#finished = this.#padding();
      this.#laidOut++;
      for (const line of this.#draw(block)) this.#finished.push(line);
    }
  }

  #dropLayout(): void {
    this.#laidOut = this.#taken;
    this.#finished = [];
    this.#rendered = undefined;
  }

  #draw(block: Block): string[] {
    const margin = marginOf(this.#frame, this.#width);
    const lines = layOutBlock(block, roomInside(this.#frame, this.#width), this.#style);
    return lines.map((line) => this.#fill(" ".repeat(margin) + line));
  }

  #padding(): string[] {
    return Array.from({ length: this.#frame.paddingY }, () => this.#fill(""));
  }

  #fill(line: string): string {
    const spare = this.#width - visibleWidth(line);
    const filled = spare < 0 ? truncateToWidth(line, this.#width, "", true) : line + " ".repeat(spare);
    return this.#frame.background?.(filled) ?? filled;
  }
}

function plainPaint(style: DefaultTextStyle, theme: MarkdownTheme): Paint {
  const effects = (["bold", "italic", "strikethrough", "underline"] as const).filter((effect) => style[effect]);
  return (text) => effects.reduce((painted, effect) => theme[effect](painted), style.color?.(text) ?? text);
}
