import type { ToolCall, ToolResultMessage } from "../ai/types/messages.ts";
import { clipped, subjectOf } from "../base/text/format.ts";
import { stripControls } from "../base/text/terminal-text.ts";
import { blocks, fold, html, type Markup } from "./markup.ts";

const MAX_SUBJECT_LENGTH = 200;

/** A call and its result, folded under one line that says what it was about. */
export function toolCall({ name, arguments: args }: ToolCall, result: ToolResultMessage | undefined): Markup {
  const given = Object.entries(args ?? {});
  const subject = subjectOf(args ?? {}) ?? "";
  const diff: unknown = result && !result.isError && result.details?.diff;
  const state = result ? result.isError && "failed" : "no result";
  const title = html`<b>${name}</b><code>${clipped(subject, MAX_SUBJECT_LENGTH)}</code>${
    state && html`<span class="error">${state}</span>`
  }`;
  const hasDiff = typeof diff === "string";
  const input = given
    .filter(([key]) => !(hasDiff && key === "edits"))
    .map(([key, value]) => [caption(key), output(typeof value === "string" ? value : JSON.stringify(value, null, 2))]);
  const outcome = result && [caption("result"), blocks(result.content, output)];
  return fold("tool", title, [input, hasDiff && [caption("changes"), colouredDiff(diff)], outcome]);
}

function caption(text: string): Markup {
  return html`<p class="note">${text}</p>`;
}

/** A browser drops a line feed that directly follows `<pre>`, so one is spent here. */
export function output(text: string): Markup {
  return html`<pre>\n${stripControls(String(text ?? ""))}</pre>`;
}

function colouredDiff(diff: string): Markup {
  const lines = diff.split("\n").map((line) => {
    if (line.startsWith("+")) return html`<ins>${line}</ins>`;
    return line.startsWith("-") ? html`<del>${line}</del>` : html`<span>${line}</span>`;
  });
  return html`<pre class="diff">${lines}</pre>`;
}
