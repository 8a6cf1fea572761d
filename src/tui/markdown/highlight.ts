import * as grammars from "@speed-highlight/core/languages";
import { type ShjLanguageData, type ShjToken, tokenizeWith } from "@speed-highlight/core/tokenize";
import { stripControls } from "../../base/text/terminal-text.ts";
import { theme } from "../theme/current.ts";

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

/** For each language: the highlighter's nearest grammar, then the extensions and other names that it goes by. */
const LANGUAGES: Record<string, [grammar: string, ...aliases: string[]]> = {
  typescript: ["ts", "ts", "tsx", "mts", "cts"],
  javascript: ["js", "js", "jsx", "mjs", "cjs"],
  python: ["py", "py", "pyi", "python3"],
  rust: ["rs", "rs"],
  go: ["go", "golang"],
  java: ["java"],
  kotlin: ["java", "kt", "kts"],
  scala: ["java"],
  csharp: ["java", "cs", "c#"],
  swift: ["java"],
  php: ["js"],
  ruby: ["py", "rb"],
  c: ["c", "h"],
  cpp: ["c", "cc", "cxx", "hpp", "c++"],
  bash: ["bash", "sh", "zsh", "shell", "console"],
  perl: ["pl", "pl", "pm"],
  lua: ["lua"],
  sql: ["sql"],
  html: ["html", "htm", "vue", "svelte"],
  xml: ["xml", "svg"],
  css: ["css"],
  scss: ["css", "less"],
  json: ["json", "jsonc", "jsonl"],
  yaml: ["yaml", "yml"],
  toml: ["toml"],
  ini: ["ini", "cfg"],
  markdown: ["md", "md"],
  dockerfile: ["docker", "docker"],
  makefile: ["make", "make", "mk"],
  diff: ["diff", "patch"],
  asm: ["asm", "s"],
  http: ["http"],
};

function findLanguage(name: string): { name: string; grammar: string } | undefined {
  const wanted = name.toLowerCase();
  const found = Object.entries(LANGUAGES).find(([language, names]) => language === wanted || names.includes(wanted, 1));
  return found && { name: found[0], grammar: found[1][0] };
}

export function getLanguageFromPath(filePath: string): string | undefined {
  return findLanguage(filePath.split(/[./\\]/).pop() ?? "")?.name;
}
