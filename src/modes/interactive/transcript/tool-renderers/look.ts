import { sep } from "node:path";
import type { AgentToolResult } from "../../../../agent/tool.ts";
import type { Loose } from "../../../../base/loose.ts";
import { clipped } from "../../../../base/text/format.ts";
import { stripControls } from "../../../../base/text/terminal-text.ts";
import type { ToolRenderContext, ToolRenderResultOptions } from "../../../../extensions/types/tools.ts";
import type { Component } from "../../../../tui/component.ts";
import { wrapTextWithAnsi } from "../../../../tui/text/wrap.ts";
import { theme } from "../../../../tui/theme/current.ts";
import type { Theme } from "../../../../tui/theme/theme.ts";
import { shortPath } from "../../short-path.ts";
import { excerpt } from "../excerpt.ts";
import { richText } from "../stage.ts";
import { drawn } from "../text.ts";

/** How a tool is drawn. It has the shape of an extension's renderers, so that either half can be replaced or wrapped. */
export interface Look {
  renderCall(args: Loose, theme: Theme, context: ToolRenderContext): Component;
  renderResult(
    result: AgentToolResult<Loose>,
    options: ToolRenderResultOptions,
    theme: Theme,
    context: ToolRenderContext,
  ): Component;
}

const MAX_TITLE_LENGTH = 300;

/** Arguments are the model's: unfinished while they stream, and of any type. */
export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function shownPath(value: unknown, cwd: string): string {
  const path = textOf(value);
  return path.startsWith(cwd + sep) ? path.slice(cwd.length + 1) : shortPath(path);
}

function oneLine(text: string): string {
  return stripControls(clipped(text, MAX_TITLE_LENGTH)).replace(/\s+/g, " ");
}

/** The first line of a card: the tool, what it works on, and any lesser detail. */
export function title(width: number, name: string, subject: string, detail = ""): string[] {
  const head = theme.bold(theme.fg("toolTitle", oneLine(name)));
  return wrapTextWithAnsi(
    `${head} ${theme.fg("accent", oneLine(subject))}${theme.fg("muted", oneLine(detail))}`,
    width,
  );
}

export function outputOf({ content }: AgentToolResult<unknown>): string {
  return content.map((block) => (block.type === "text" ? block.text : `[${block.mimeType}]`)).join("\n");
}

/** The start of the output, as it is. */
export const plainResult: Look["renderResult"] = (result, { expanded }, _theme, { isError }) =>
  drawn((width) =>
    // The mend is often at the end of an error's line, so one that is short is wrapped, never cut.
    excerpt(outputOf(result), width, { expanded: expanded || (isError && outputOf(result).length < 600), lines: 5 }),
  );

/** Highlights lines of the file at `path`, and numbers them. `skipped` lines come before the text. */
export function asCode(path: string, skipped = 0): (lines: string[], firstNumber: number) => string[] {
  return (lines, firstNumber) => {
    if (lines.length === 0) return [];
    const { highlightCode, getLanguageFromPath } = richText();
    const first = firstNumber + skipped;
    const digits = String(first + lines.length - 1).length;
    return highlightCode(lines.join("\n"), getLanguageFromPath(path)).map(
      (line, index) => `${theme.fg("dim", String(first + index).padStart(digits))} ${line}`,
    );
  };
}
