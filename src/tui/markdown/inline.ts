import type { MarkedToken, Token, Tokens } from "marked";
import { stripControls } from "../../base/text/terminal-text.ts";
import type { Look } from "./theme.ts";

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

/** The parser turns `&#27;` into the character, so what it returns is cleaned again. */
function clean(text: string): string {
  return stripControls(text).replaceAll("\t", " ");
}

export function renderInline(tokens: readonly Token[], look: Look): string {
  return tokens.map((token) => renderToken(token as MarkedToken, look)).join("");
}

function renderToken(token: MarkedToken, look: Look): string {
  const { theme, plain } = look;
  switch (token.type) {
    case "strong":
      return theme.bold(renderInline(token.tokens, look));
    case "em":
      return theme.italic(renderInline(token.tokens, look));
    case "del":
      // One tilde is far more often "about" or a home folder than a deletion.
      return token.raw.startsWith("~~") ? theme.strikethrough(renderInline(token.tokens, look)) : plain(token.raw);
    case "codespan":
      return theme.code(token.text);
    case "link":
    case "image":
      return renderLink(token, look);
    case "br":
      return "\n";
    case "escape":
      return plain(look.options.preserveBackslashEscapes ? token.raw : token.text);
    case "text":
      return plain(clean(token.text).replace(/&(amp|lt|gt|quot|apos|nbsp);/g, (raw, name) => ENTITIES[name] ?? raw));
    default:
      return plain(token.raw);
  }
}

/** The address is always in sight, so a label cannot disguise where it leads. */
function renderLink(token: Tokens.Link | Tokens.Image, look: Look): string {
  const { theme } = look;
  const address = theme.resolveLink ? theme.resolveLink(token.href) : token.href;
  if (!address) return renderInline(token.tokens, look);
  const label = renderInline(token.tokens, { ...look, plain: (text) => theme.link(theme.underline(text)) });
  const isBare = ["", "mailto:", "http://"].some((scheme) => address === scheme + token.text);
  return isBare ? label : label + theme.linkUrl(` (${clean(address)})`);
}
