import type { MarkedToken, Token, Tokens } from "marked";
import { stripControls } from "../../base/text/terminal-text.ts";
import type { MarkdownStyle } from "./theme.ts";

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

/** The parser turns `&#27;` into the character, so what it returns is cleaned again. */
function clean(text: string): string {
  return stripControls(text).replaceAll("\t", " ");
}

export function renderInline(tokens: readonly Token[], style: MarkdownStyle): string {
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
