import { stripControls } from "../../base/text/terminal-text.ts";
import type { MarkdownStyle, MarkdownTheme } from "./theme.ts";

/** A quote or a list item. `indent` is the column at which an item's content starts in the source. */
type Container = { kind: "quote" } | { kind: "item"; marker: string; indent: number; number?: number };

/** A piece of the document that is drawn without knowing its neighbours. */
export interface Block {
  kind: "prose" | "code" | "fence" | "blank";
  text: string;
  containers: readonly Container[];
  /** How many of the containers began in an earlier block, and so show no bullet here. */
  continued: number;
}

const QUOTE = /^ {0,3}> ?/;
const ITEM = /^ {0,3}(?:[-+*]|(\d{1,9})([.)]))(?: {1,4}(?! )| |$)/;
const TASK = /^\[[ xX]\] /;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const HEADING = /^ {0,3}#{1,6}(?: |$)/;
const TABLE_DELIMITER = /^(?=.*\|)(?=.*-)[ |:-]+$/;
const MAX_DEPTH = 16;
/** A longer paragraph or table is cut, so that the part parsed again for each new word stays small. */
const MAX_PROSE_LINES = 64;

/**
 * Cuts Markdown into blocks a line at a time, and never takes one back. A parser of whole documents cannot do that
 * inside a list, quote or fence, so those are followed here, and `marked` parses what they hold.
 */
export class BlockReader {
  readonly blocks: Block[] = [];
  readonly #style: MarkdownStyle;
  #containers: readonly Container[] = [];
  #continued = 0;
  #prose: readonly string[] = [];
  #fence: CodeFence | undefined;
  #spacing: "start" | "tight" | "gap" = "start";

  constructor(style: MarkdownStyle) {
    this.#style = style;
  }

  /** The blocks that would follow if the text ended with `lastLine`. This reader is left as it was. */
  preview(lastLine: string): Block[] {
    const copy = new BlockReader(this.#style);
    copy.#containers = this.#containers;
    copy.#continued = this.#continued;
    copy.#prose = this.#prose;
    copy.#fence = this.#fence?.copy();
    copy.#spacing = this.#spacing;
    if (lastLine) copy.read(lastLine);
    copy.#endLeaf();
    return copy.blocks;
  }

  read(source: string): void {
    const { depth, rest } = this.#enterContainers(stripControls(source).replaceAll("\t", "    "));
    const inside = depth === this.#containers.length;
    if (this.#fence && inside) this.#readCode(this.#fence, rest);
    else if (!rest.trim()) {
      this.#leaveTo(depth);
      if (this.#spacing === "tight") this.#spacing = "gap";
    } else if (this.#continuesProse(rest, inside)) this.#readProse(rest);
    else {
      const sibling = this.#containers[depth];
      this.#leaveTo(depth);
      if (this.#spacing === "gap") this.#emit("blank", "");
      this.#startLeaf(this.#openContainers(rest, sibling));
    }
  }

  #enterContainers(line: string): { depth: number; rest: string } {
    let rest = line;
    let depth = 0;
    for (const container of this.#containers) {
      const length = container.kind === "quote" ? QUOTE.exec(rest)?.[0].length : itemIndent(container.indent, rest);
      if (length === undefined || (container.kind === "item" && rest.slice(0, length).trim())) break;
      rest = rest.slice(length);
      depth++;
    }
    return { depth, rest };
  }

  #continuesProse(line: string, inside: boolean): boolean {
    if (this.#prose.length === 0) return false;
    if (inside && /^ {0,3}-{2,} *$/.test(line)) return true; // The underline of a heading.
    const item = ITEM.exec(line);
    // A sentence may wrap just before "1984. ", so only a 1 starts a list in mid-paragraph.
    if (item) return inside && this.#containers.length === 0 && Number(item[1] ?? 1) > 1;
    return !(QUOTE.test(line) || RULE.test(line) || HEADING.test(line) || CodeFence.open(line, this.#style.theme));
  }

  #openContainers(line: string, sibling: Container | undefined): string {
    if (this.#containers.length >= MAX_DEPTH || RULE.test(line)) return line;
    const [opener, digits, delimiter] = QUOTE.exec(line) ?? ITEM.exec(line) ?? [];
    if (!opener) return line;
    const rest = line.slice(opener.length);
    if (opener.includes(">")) {
      this.#containers = [...this.#containers, { kind: "quote" }];
      return this.#openContainers(rest, undefined);
    }
    const number = digits ? this.#numberAfter(sibling, Number(digits)) : undefined;
    const task = TASK.exec(rest)?.[0] ?? "";
    const marker = `${digits ? `${number}${delimiter}` : "-"} ${task}`;
    this.#containers = [...this.#containers, { kind: "item", marker, indent: Math.max(2, opener.length), number }];
    return task ? rest.slice(task.length) : this.#openContainers(rest, undefined);
  }

  /** A list counts on from its first number, whatever its later items say. */
  #numberAfter(sibling: Container | undefined, written: number): number {
    const previous = sibling?.kind === "item" ? sibling.number : undefined;
    return previous === undefined || this.#style.options.preserveOrderedListMarkers ? written : previous + 1;
  }

  #startLeaf(line: string): void {
    this.#fence = CodeFence.open(line, this.#style.theme);
    if (this.#fence) this.#emit("fence", line.trim());
    else if (HEADING.test(line) || RULE.test(line) || !line.trim()) this.#emit("prose", line);
    else if (line.startsWith("    ")) this.#emit("code", this.#style.theme.codeBlock(line.slice(4)));
    else this.#prose = [line];
    if (HEADING.test(line) && this.#containers.length === 0) this.#spacing = "gap";
  }

  #readProse(line: string): void {
    if (this.#prose.length >= MAX_PROSE_LINES) {
      const delimiter = this.#prose.findIndex((earlier) => TABLE_DELIMITER.test(earlier));
      const tableHead = delimiter > 0 ? this.#prose.slice(delimiter - 1, delimiter + 1) : [];
      this.#endLeaf();
      this.#prose = tableHead;
    }
    this.#prose = [...this.#prose, line];
  }

  #readCode(fence: CodeFence, line: string): void {
    if (fence.closesAt(line)) this.#endLeaf();
    else for (const settled of fence.add(line)) this.#emit("code", settled);
  }

  #leaveTo(depth: number): void {
    this.#endLeaf();
    this.#containers = this.#containers.slice(0, depth);
    this.#continued = Math.min(this.#continued, depth);
  }

  #endLeaf(): void {
    if (this.#prose.length > 0) this.#emit("prose", this.#prose.join("\n"));
    if (this.#fence) {
      for (const line of this.#fence.flush()) this.#emit("code", line);
      this.#emit("fence", this.#fence.marker);
    }
    this.#prose = [];
    this.#fence = undefined;
  }

  #emit(kind: Block["kind"], text: string): void {
    this.blocks.push({ kind, text, containers: this.#containers, continued: this.#continued });
    this.#continued = this.#containers.length;
    this.#spacing = "tight";
  }
}

/** People and models nest a bullet under "1. " with two spaces, where the standard asks for three. */
function itemIndent(indent: number, line: string): number {
  return /^ {2}[-+*] /.test(line) ? 2 : indent;
}

const OPENING = /^( {0,3})(`{3,}(?!.*`)|~{3,}) *([\w+#.-]*)/;
const PROBE = "x";
/** A probe colours all the held lines again, so a long comment is not probed at each of its lines. */
const PROBE_EVERY = 4;
/** A comment or string that stays open for longer loses its colour. */
const MAX_HELD_LINES = 128;

/** Highlights fenced code as it arrives, holding lines back only while a comment or string spans them. */
class CodeFence {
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
