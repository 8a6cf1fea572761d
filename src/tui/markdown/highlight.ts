import * as grammars from "@speed-highlight/core/languages";
import { type ShjLanguageData, type ShjToken, tokenizeWith } from "@speed-highlight/core/tokenize";
import { stripControls } from "../../base/text/terminal-text.ts";
import { theme } from "../theme/current.ts";
import { findLanguage } from "./languages.ts";

const COLORS = {
  kwd: "syntaxKeyword",
  section: "syntaxKeyword",
  cmnt: "syntaxComment",
  func: "syntaxFunction",
  var: "syntaxVariable",
  str: "syntaxString",
  esc: "syntaxString",
  num: "syntaxNumber",
  bool: "syntaxNumber",
  type: "syntaxType",
  class: "syntaxType",
  oper: "syntaxOperator",
  insert: "toolDiffAdded",
  deleted: "toolDiffRemoved",
  err: "toolDiffRemoved",
} as const satisfies Record<ShjToken, string>;

/** A theme is one. */
export interface CodePalette {
  fg(color: (typeof COLORS)[keyof typeof COLORS] | "mdCodeBlock", text: string): string;
}

/** The grammars are regular expressions, which can take quadratic time on minified code or data. */
const MAX_LINE_LENGTH = 2000;

/** One line for each line of `code`, each complete with its own colours. */
export function highlightCode(code: string, lang?: string, palette: CodePalette = theme): string[] {
  const languages: Record<string, ShjLanguageData> = grammars;
  const source = stripControls(code);
  const plain = source.split("\n");
  const grammar = languages[findLanguage(lang ?? "")?.grammar ?? ""];
  if (!grammar || plain.some((line) => line.length > MAX_LINE_LENGTH)) {
    return plain.map((line) => palette.fg("mdCodeBlock", line));
  }
  const paint = (text: string, token?: ShjToken): string => (token && text ? palette.fg(COLORS[token], text) : text);
  let painted = "";
  const add = (text: string, token?: ShjToken): void => {
    painted += text.replace(/[^\n]+/g, (part) => paint(part, token));
  };
  tokenizeWith(source, grammar, add, { languages });
  return painted.split("\n");
}
