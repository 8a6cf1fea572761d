import { Marked, type MarkedToken } from "marked";
import { wrapTextWithAnsi } from "../text/wrap.ts";
import type { Block } from "./blocks.ts";
import { renderInline } from "./inline.ts";
import { renderTable } from "./table.ts";
import type { MarkdownStyle } from "./theme.ts";

/** Longer prose is shown as it is: some of the parser's searches are quadratic. */
const MAX_PARSED_LENGTH = 50_000;
/** Each `*` or `_` that never closes makes the parser search the rest of its paragraph. */
const MAX_OPENERS = 1000;
/** Margins give way before the text gets narrower than this. */
const MIN_TEXT_WIDTH = 4;

const off = (): undefined => undefined;
// HTML and link definitions stay visible as text, and containers are already taken apart.
const parser = new Marked({ tokenizer: { html: off, tag: off, def: off, list: off, blockquote: off } });

export function layOutBlock(block: Block, width: number, style: MarkdownStyle): string[] {
  const { theme } = style;
  let first = "";
  let later = "";
  let room = width;
  for (const [depth, container] of block.containers.entries()) {
    const marker = container.kind === "quote" ? "│ " : container.marker;
    if (room - marker.length < MIN_TEXT_WIDTH) break;
    room -= marker.length;
    const margin = container.kind === "quote" ? theme.quoteBorder(marker) : " ".repeat(marker.length);
    first += container.kind === "item" && depth >= block.continued ? theme.listBullet(marker) : margin;
    later += margin;
  }
  const quoted = block.containers.some((container) => container.kind === "quote");
  const inner: MarkdownStyle = quoted ? { ...style, plain: (text) => theme.quote(theme.italic(text)) } : style;
  return layOutContent(block, room, inner).map((line, index) => (index === 0 ? first : later) + line);
}

function layOutContent({ kind, text }: Block, width: number, style: MarkdownStyle): string[] {
  if (kind === "fence") return wrapTextWithAnsi(style.theme.codeBlockBorder(text), width);
  if (kind === "code") {
    const wanted = style.theme.codeBlockIndent ?? "  ";
    const indent = width - wanted.length < MIN_TEXT_WIDTH ? "" : wanted;
    return wrapTextWithAnsi(text, width - indent.length).map((line) => indent + line);
  }
  if (!text.trim()) return [""];
  if (isCostly(text)) return wrapTextWithAnsi(style.plain(text), width);
  return parser.lexer(text).flatMap((token) => layOutToken(token as MarkedToken, width, style));
}

function isCostly(text: string): boolean {
  return text.length > MAX_PARSED_LENGTH || (text.match(/[*~[]|\b_|_\b/g)?.length ?? 0) > MAX_OPENERS;
}

function layOutToken(token: MarkedToken, width: number, style: MarkdownStyle): string[] {
  const { theme } = style;
  switch (token.type) {
    case "space":
      return [];
    case "hr":
      return [theme.hr("─".repeat(Math.min(width, 80)))];
    case "table":
      return renderTable(token, width, style);
    case "paragraph":
      return wrapTextWithAnsi(renderInline(token.tokens, style), width);
    case "heading": {
      const plain = (text: string): string =>
        theme.heading(theme.bold(token.depth === 1 ? theme.underline(text) : text));
      const level = token.depth > 2 ? plain(`${"#".repeat(token.depth)} `) : "";
      return wrapTextWithAnsi(level + renderInline(token.tokens, { ...style, plain }), width);
    }
    default:
      return wrapTextWithAnsi(style.plain(token.raw.trimEnd()), width);
  }
}
