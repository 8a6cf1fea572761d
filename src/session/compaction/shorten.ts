import { betweenCharacters } from "../../base/text/format.ts";
import { textTokens } from "./tokens.ts";

/** The length of the longest start of `text` that fits, without splitting a character. */
export function fittingLength(text: string, tokens: number): number {
  let length = Math.min(text.length, Math.floor(tokens) * 4);
  while (length > 0 && textTokens(text.slice(0, length)) > tokens) length = Math.floor(length * 0.9);
  return betweenCharacters(text, length);
}

/** Keeps the start and the end, where output says what it is and how it went. */
export function shorten(text: string, tokens: number): string {
  const size = textTokens(text);
  if (size <= tokens) return text;
  const each = Math.floor((text.length * tokens) / size / 2);
  const headEnd = betweenCharacters(text, each);
  const tailStart = betweenCharacters(text, text.length - each);
  const note = `[${tailStart - headEnd} characters were left out here to fit the context window]`;
  return `${text.slice(0, headEnd)}\n${note}\n${text.slice(tailStart)}`;
}
