// The library's own `modify` drops or moves the comments beside a member that it removes or adds.
import { createScanner, getNodeValue, type Node } from "jsonc-parser";
import { isRecord } from "../base/json/json.ts";
import { parseJsoncTree } from "../base/json/jsonc.ts";

interface Splice {
  from: number;
  to: number;
  insert: string;
}

/** A value to add to a container, with its key when that is an object. */
type Addition = [key: string | undefined, value: unknown];

/** `text`, changed as little as it takes to hold `value`. Comments, order, layout and line ends stay. */
export function rewriteJsonc(text: string, value: unknown, source: string): string {
  const editor = new Editor(text);
  const root = parseJsoncTree(text, source);
  const plain: unknown = JSON.parse(JSON.stringify(value));
  if (root) editor.change(root, plain);
  else editor.start(plain);
  return editor.result();
}

class Editor {
  readonly #text: string;
  readonly #lineEnd: string;
  readonly #step: string;
  readonly #splices: Splice[] = [];

  constructor(text: string) {
    this.#text = text;
    this.#lineEnd = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
    this.#step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  }

  result(): string {
    let result = "";
    let at = 0;
    for (const { from, to, insert } of this.#splices.sort((a, b) => a.from - b.from || a.to - b.to)) {
      result += this.#text.slice(at, from) + insert;
      at = to;
    }
    return result + this.#text.slice(at);
  }

  /** Puts the first value into a text that is blank or all comments. */
  start(value: unknown): void {
    const end = this.#text.length;
    const gap = this.#lineStart(end) === end ? "" : this.#lineEnd;
    this.#splice(end, end, gap + this.#print(value, "") + this.#lineEnd);
  }

  change(node: Node, value: unknown): void {
    const members = node.children ?? [];
    const hasContent = members.length > 0 || this.#text.slice(node.offset, endOf(node)).includes("/");
    if (hasContent && node.type === "object" && isRecord(value)) this.#changeObject(node, members, value);
    else if (hasContent && node.type === "array" && Array.isArray(value)) this.#changeArray(node, members, value);
    else if (!holds(node, value)) this.#splice(node.offset, endOf(node), this.#print(value, this.#indent(node.offset)));
  }

  #changeObject(node: Node, members: Node[], value: Record<string, unknown>): void {
    // Of two members with one name, the last counts.
    const present = new Map<string, Node | undefined>(members.map((member) => [keyOf(member), member.children?.[1]]));
    for (const [key, child] of present) if (child && Object.hasOwn(value, key)) this.change(child, value[key]);
    const kept = members.filter((member) => Object.hasOwn(value, keyOf(member)));
    const added = Object.entries(value).filter(([key]) => !present.has(key));
    this.#rearrange(node, kept, added);
  }

  #changeArray(node: Node, members: Node[], items: unknown[]): void {
    const kept: Node[] = [];
    for (const [index, member] of members.entries()) {
      const mustGo = members.length - index > items.length - kept.length;
      if (kept.length === items.length || (mustGo && !holds(member, items[kept.length]))) continue;
      this.change(member, items[kept.length]);
      kept.push(member);
    }
    const added = items.slice(kept.length).map((item): Addition => [undefined, item]);
    this.#rearrange(node, kept, added);
  }

  #rearrange(container: Node, kept: Node[], added: Addition[]): void {
    const members = container.children ?? [];
    const last = members.at(-1);
    const trailingComma = last !== undefined && this.#commaAfter(last) !== undefined;
    const staying = new Set(kept);
    for (const member of members) if (!staying.has(member)) this.#remove(member);
    const lastKept = kept.at(-1);
    if (lastKept) this.#setComma(lastKept, trailingComma || added.length > 0);
    if (added.length > 0) this.#append(container, added, trailingComma ? "," : "");
  }

  #append(container: Node, added: Addition[], tail: string): void {
    const label = (key: string | undefined): string => (key === undefined ? "" : `${JSON.stringify(key)}: `);
    const close = endOf(container) - 1;
    const lineStart = this.#lineStart(close);
    if (this.#text.slice(lineStart, close).trim()) {
      const inline = added.map(([key, value]) => ` ${label(key)}${JSON.stringify(value)}`);
      const at = this.#text.slice(0, close).trimEnd().length;
      this.#splice(at, at, inline.join(",") + tail);
      return;
    }
    const indent = this.#indent(close) + this.#step;
    const lines = added.map(([key, value]) => indent + label(key) + this.#print(value, indent));
    this.#splice(lineStart, lineStart, lines.join(`,${this.#lineEnd}`) + tail + this.#lineEnd);
  }

  #remove(member: Node): void {
    const lineStart = this.#lineStart(member.offset);
    const restOfLine = /[ \t]*(?:,[ \t]*)?(?:\r\n?|\n)/y;
    restOfLine.lastIndex = endOf(member);
    const rest = this.#text.slice(lineStart, member.offset).trim() ? undefined : restOfLine.exec(this.#text)?.[0];
    if (rest === undefined) this.#splice(member.offset, endOf(member), "");
    else this.#splice(lineStart, endOf(member) + rest.length, "");
    if (!rest?.includes(",")) this.#setComma(member, false);
  }

  #setComma(member: Node, wanted: boolean): void {
    const comma = this.#commaAfter(member);
    if (wanted && comma === undefined) this.#splice(endOf(member), endOf(member), ",");
    if (!wanted && comma !== undefined) this.#splice(comma, comma + 1, "");
  }

  #commaAfter(member: Node): number | undefined {
    const scanner = createScanner(this.#text, true);
    scanner.setPosition(endOf(member));
    scanner.scan();
    return this.#text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
  }

  #lineStart(offset: number): number {
    return offset === 0 ? 0 : this.#text.lastIndexOf(this.#lineEnd === "\r" ? "\r" : "\n", offset - 1) + 1;
  }

  #indent(offset: number): string {
    return /^[ \t]*/.exec(this.#text.slice(this.#lineStart(offset), offset))?.[0] ?? "";
  }

  #print(value: unknown, indent: string): string {
    return JSON.stringify(value, null, this.#step).replaceAll("\n", this.#lineEnd + indent);
  }

  #splice(from: number, to: number, insert: string): void {
    this.#splices.push({ from, to, insert });
  }
}

function holds(node: Node, value: unknown): boolean {
  return JSON.stringify(getNodeValue(node)) === JSON.stringify(value);
}

function keyOf(member: Node): string {
  return member.children?.[0]?.value;
}

function endOf(node: Node): number {
  return node.offset + node.length;
}
