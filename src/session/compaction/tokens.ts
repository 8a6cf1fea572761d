import type { AgentMessage } from "../../agent/messages.ts";
import { getSystemMessageText } from "../../ai/transcript.ts";
import type { AssistantMessage, Message, Usage } from "../../ai/types/messages.ts";
import { betweenCharacters } from "../../base/text/format.ts";
import type { SessionEntry } from "../../history/entries.ts";
import { convertToLlm } from "../../history/messages.ts";
import type { CompactionLimits } from "./types.ts";

export const DEFAULT_COMPACTION_SETTINGS: CompactionLimits = {
  enabled: true,
  reserveTokens: 16_384,
  keepRecentTokens: 20_000,
};

const IMAGE_TOKENS = 1200;

/** Four ASCII characters to a token, but a token for each CJK character. The UTF-8 length tells them apart cheaply. */
export function textTokens(text: string): number {
  const extraBytes = Buffer.byteLength(text) - text.length;
  return Math.ceil(text.length / 4 + (extraBytes * 3) / 8);
}

export function estimateTokens(message: AgentMessage): number {
  const [sent] = convertToLlm([message]);
  if (!sent) return 0;
  if (sent.role === "system") {
    return textTokens(getSystemMessageText(sent) + (sent.toolsAdded ? JSON.stringify(sent.toolsAdded) : ""));
  }
  if (typeof sent.content === "string") return textTokens(sent.content);
  return sum(sent.content.map(blockTokens));
}

function blockTokens(block: Exclude<Message["content"], string>[number]): number {
  switch (block.type) {
    case "text":
      return textTokens(block.text);
    case "thinking":
      return textTokens(block.thinking);
    case "toolCall":
      return textTokens(block.name + JSON.stringify(block.arguments));
    default:
      return IMAGE_TOKENS;
  }
}

export function estimateAll(messages: readonly AgentMessage[]): number {
  return sum(messages.map(estimateTokens));
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

export function calculateContextTokens(usage: Usage): number {
  return usage.totalTokens || usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
}

export function isFinishedReply(message: AgentMessage): message is AssistantMessage {
  return message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted";
}

/** The usage of an entry that is a finished reply, if the server reported any. */
export function reportedUsage(entry: SessionEntry): Usage | undefined {
  const usage = entry.type === "message" && isFinishedReply(entry.message) && entry.message.usage;
  return usage && calculateContextTokens(usage) > 0 ? usage : undefined;
}

export function getLastAssistantUsage(entries: SessionEntry[]): Usage | undefined {
  const entry = entries.findLast(reportedUsage);
  return entry && reportedUsage(entry);
}

export function shouldCompact(contextTokens: number, contextWindow: number, settings: CompactionLimits): boolean {
  return settings.enabled && contextTokens > contextWindow - settings.reserveTokens;
}

/** The default reserve suits large windows, so a small window scales it down. A chosen one stands if it can. */
export function fitToWindow(settings: CompactionLimits, contextWindow: number): CompactionLimits {
  const { reserveTokens } = settings;
  if (reserveTokens !== DEFAULT_COMPACTION_SETTINGS.reserveTokens && reserveTokens < contextWindow) return settings;
  return { ...settings, reserveTokens: Math.min(reserveTokens, Math.floor(contextWindow / 4)) };
}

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
