import { contentText, type Message, type ToolCall, toolCallsOf } from "../../ai/types/messages.ts";
import { shorten } from "./shorten.ts";

/** Tool traffic is most of a conversation, and little of its meaning. */
const TOOL_TEXT_TOKENS = 500;

/** A conversation as a document, so that a model describes it and does not carry it on. Thinking is left out. */
export function serializeConversation(messages: Message[]): string {
  return messages.flatMap(paragraphsOf).join("\n\n");
}

function paragraphsOf(message: Message): string[] {
  if (message.role === "system") return [];
  const { content } = message;
  const hasImage = typeof content !== "string" && content.some(({ type }) => type === "image");
  const text = contentText(content) + (hasImage ? " (image)" : "");
  if (message.role === "user") return labelled("User", text);
  if (message.role === "toolResult") return labelled("Tool result", shorten(text, TOOL_TEXT_TOKENS));
  const calls = toolCallsOf(message).map(callText).join("; ");
  return [...labelled("Assistant", text), ...labelled("Assistant tool calls", calls)];
}

function labelled(label: string, text: string): string[] {
  return text ? [`[${label}]: ${text}`] : [];
}

function callText({ name, arguments: args }: ToolCall): string {
  const pairs = Object.entries(args ?? {}).map(
    ([key, value]) => `${key}=${shorten(JSON.stringify(value) ?? "", TOOL_TEXT_TOKENS)}`,
  );
  return `${name}(${pairs.join(", ")})`;
}
