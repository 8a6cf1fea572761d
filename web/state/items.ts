// What the transcript is made of. Whatever changes in place is a signal, so that a change redraws only its own item.
import { type Signal, signal } from "@preact/signals";
import type { ImageContent, JsonObject, TextContent } from "../../src/ai/types/messages.ts";
import type { NoticeLevel } from "../../src/view/items.ts";

export type Content = (TextContent | ImageContent)[];

export interface Prose {
  kind: "text" | "thinking";
  text: Signal<string>;
  isStreaming: Signal<boolean>;
}

export interface ToolOutput {
  content: Content;
  details?: unknown;
  durationMs?: number;
}

export interface ToolUse {
  kind: "tool";
  name: string;
  args: Signal<JsonObject>;
  status: Signal<"waiting" | "running" | "done" | "failed" | "stopped">;
  output: Signal<ToolOutput>;
}

export type Item =
  | Prose
  | ToolUse
  | { kind: "user"; content: Content }
  | { kind: "aside"; label: string; text: string; isOpen?: boolean }
  | { kind: "notice"; level: NoticeLevel; text: string };

export const prose = (kind: Prose["kind"]): Prose => ({ kind, text: signal(""), isStreaming: signal(true) });

export const toolUse = (name: string, args: JsonObject = {}): ToolUse => ({
  kind: "tool",
  name,
  args: signal(args),
  status: signal("waiting"),
  output: signal({ content: [] }),
});

export const contentOf = (content: string | Content): Content =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

export const textOf = (content: Content): string =>
  content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
