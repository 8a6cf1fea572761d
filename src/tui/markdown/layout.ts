import { Marked, type MarkedToken, type Token, type Tokens } from "marked";
import { stripControls } from "../../base/text/terminal-text.ts";
import { visibleWidth } from "../text/width.ts";
import { wrapTextWithAnsi } from "../text/wrap.ts";
import type { Block } from "./blocks.ts";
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

const MIN_COLUMN_WIDTH = 4;

function renderTable(table: Tokens.Table, width: number, style: MarkdownStyle): string[] {
  const text = (cell: Tokens.TableCell): string => renderInline(cell.tokens, style).replace(/<br ?\/?>/gi, "\n");
  const header = table.header.map((cell) => style.theme.bold(text(cell)));
  const body = table.rows.map((row) => row.map(text));
  const wanted = header.map((_, column) =>
    [header, ...body]
      .flatMap((row) => (row[column] ?? "").split("\n"))
      .reduce((widest, line) => Math.max(widest, visibleWidth(line)), 1),
  );
  const widths = shareWidth(wanted, width - 3 * header.length - 1);
  if (!widths) return renderRecords(header, body, width);

  const rule = (left: string, middle: string, right: string): string =>
    style.plain(left + widths.map((cells) => "─".repeat(cells + 2)).join(middle) + right);
  const bar = style.plain("│");
  const draw = (row: string[]): string[] => {
    const cells = widths.map((cells, column) => wrapTextWithAnsi(row[column] ?? "", cells));
    return Array.from({ length: Math.max(...cells.map((lines) => lines.length)) }, (_, line) => {
      const parts = widths.map((room, column) => align(cells[column]?.[line] ?? "", room, table.align[column]));
      return `${bar} ${parts.join(` ${bar} `)} ${bar}`;
    });
  };
  const rows = body.map(draw);
  const divider = rule("├", "┼", "┤");
  const wraps = rows.some((lines) => lines.length > 1);
  const divided = rows.flatMap((lines, index) => (wraps || index === 0 ? [divider, ...lines] : lines));
  return [rule("┌", "┬", "┐"), ...draw(header), ...divided, rule("└", "┴", "┘")];
}

/** Narrow columns get all that they want, and the wide ones share the rest evenly. */
function shareWidth(wanted: number[], available: number): number[] | undefined {
  const widths = [...wanted];
  let left = available;
  const narrowFirst = [...wanted.entries()].sort((a, b) => a[1] - b[1]);
  for (const [rank, [column, want]] of narrowFirst.entries()) {
    const given = Math.min(want, Math.floor(left / (wanted.length - rank)));
    if (given < Math.min(want, MIN_COLUMN_WIDTH)) return undefined;
    widths[column] = given;
    left -= given;
  }
  return widths;
}

function align(text: string, width: number, side: Tokens.TableCell["align"] | undefined): string {
  const spare = Math.max(0, width - visibleWidth(text));
  const before = { left: 0, center: Math.floor(spare / 2), right: spare }[side ?? "left"];
  return " ".repeat(before) + text + " ".repeat(spare - before);
}

/** Where the columns do not fit, each row becomes a list of "heading: value". */
function renderRecords(header: string[], body: string[][], width: number): string[] {
  const records = body.map((row) => row.map((cell, column) => `${header[column]}: ${cell}`).join("\n"));
  return wrapTextWithAnsi(records.join("\n\n") || header.join("\n"), width);
}

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

/** The parser turns `&#27;` into the character, so what it returns is cleaned again. */
function clean(text: string): string {
  return stripControls(text).replaceAll("\t", " ");
}

function renderInline(tokens: readonly Token[], style: MarkdownStyle): string {
  return tokens.map((token) => renderToken(token as MarkedToken, style)).join("");
}

function renderToken(token: MarkedToken, style: MarkdownStyle): string {
  const { theme, plain } = style;
  switch (token.type) {
    case "strong":
      return theme.bold(renderInline(token.tokens, style));
    case "em":
      return theme.italic(renderInline(token.tokens, style));
    case "del":
      // One tilde is far more often "about" or a home folder than a deletion.
      return token.raw.startsWith("~~") ? theme.strikethrough(renderInline(token.tokens, style)) : plain(token.raw);
    case "codespan":
      return theme.code(token.text);
    case "link":
    case "image":
      return renderLink(token, style);
    case "br":
      return "\n";
    case "escape":
      return plain(style.options.preserveBackslashEscapes ? token.raw : token.text);
    case "text":
      return plain(clean(token.text).replace(/&(amp|lt|gt|quot|apos|nbsp);/g, (raw, name) => ENTITIES[name] ?? raw));
    default:
      return plain(token.raw);
  }
}

/** The address is always visible, so a label cannot disguise where it leads. */
function renderLink(token: Tokens.Link | Tokens.Image, style: MarkdownStyle): string {
  const { theme } = style;
  const address = theme.resolveLink ? theme.resolveLink(token.href) : token.href;
  if (!address) return renderInline(token.tokens, style);
  const label = renderInline(token.tokens, { ...style, plain: (text) => theme.link(theme.underline(text)) });
  const isBare = ["", "mailto:", "http://"].some((scheme) => address === scheme + token.text);
  return isBare ? label : label + theme.linkUrl(` (${clean(address)})`);
}
