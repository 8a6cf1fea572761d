import { parse } from "node:path";
import type { SourceInfo } from "../base/source-info.ts";
import { loadEach, type ResourceDiagnostic, readMarkdown, textOf } from "./resource-file.ts";

export interface PromptTemplate {
  name: string;
  description: string;
  argumentHint?: string;
  content: string;
  sourceInfo: SourceInfo;
  filePath: string;
}

export interface LoadPromptsResult {
  prompts: PromptTemplate[];
  diagnostics: ResourceDiagnostic[];
}

const SUMMARY_LENGTH = 60;

export function loadPromptFiles(files: SourceInfo[], diagnostics: ResourceDiagnostic[] = []): LoadPromptsResult {
  return { prompts: loadEach("prompt", files, diagnostics, readTemplate), diagnostics };
}

function readTemplate(sourceInfo: SourceInfo): PromptTemplate {
  const { fields, body } = readMarkdown(sourceInfo.path);
  const argumentHint = textOf(fields.get("argument-hint"));
  return {
    name: parse(sourceInfo.path).name,
    description: textOf(fields.get("description")) || summaryOf(body),
    ...(argumentHint && { argumentHint }),
    content: body,
    sourceInfo,
    filePath: sourceInfo.path,
  };
}

function summaryOf(body: string): string {
  const characters = [...(/\S.*/.exec(body)?.[0].trimEnd() ?? "")];
  return characters.slice(0, SUMMARY_LENGTH).join("") + (characters.length > SUMMARY_LENGTH ? "..." : "");
}

/** Splits at white space. A quote counts only at the start of an argument, and only if it is closed. */
export function parseCommandArgs(text: string): string[] {
  return Array.from(text.matchAll(/(["'])(|.*?[^\\])\1(\S*)|\S+/gs), ([word, quote, inner = "", rest]) =>
    quote ? inner.replaceAll(`\\${quote}`, quote) + rest : word,
  );
}

// A fallback stops where another starts, or each unclosed one would be read to the end of the file.
const PLACEHOLDER =
  /\$(\d+|@|ARGUMENTS)|\$\{(\d+|@|ARGUMENTS):-((?:(?!\$\{[\w@]+:-)[^}])*)\}|\$\{@:(\d+)(?::(\d+))?\}/g;

/** In one pass, so that a `$1` inside an argument stays as it is. */
export function substituteArgs(content: string, args: string[]): string {
  return content.replace(PLACEHOLDER, (_, ...[bare, braced, fallback = "", from, count]: (string | undefined)[]) => {
    const name = bare ?? braced;
    if (name) return (/\d/.test(name) ? args[Number(name) - 1] : args.join(" ")) || fallback;
    const start = Math.max(Number(from) - 1, 0);
    return args.slice(start, count === undefined ? undefined : start + Number(count)).join(" ");
  });
}
