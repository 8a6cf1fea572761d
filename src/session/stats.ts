import type { AgentMessage } from "../agent/messages.ts";
import { contentText, toolCallsOf, type Usage } from "../ai/types/messages.ts";
import { addUsage, emptyUsage } from "../ai/types/usage.ts";
import type { SessionEntry } from "../history/entries.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { ContextUsage } from "./compaction/types.ts";

export interface SessionStats {
  sessionFile: string | undefined;
  sessionId: string;
  userMessages: number;
  assistantMessages: number;
  toolCalls: number;
  toolResults: number;
  totalMessages: number;
  tokens: { input: number; output: number; cacheRead: number; cacheWrite: number; total: number };
  /** In US dollars. */
  cost: number;
  /** Some requests have no known price, and `cost` leaves them out. */
  costUnknown?: boolean;
  contextUsage?: ContextUsage;
}

/** Counts all that was paid for: every branch, compacted messages, failed attempts and summaries. */
export function sessionStats(history: SessionManager): Omit<SessionStats, "contextUsage"> {
  const entries = history.getEntries();
  const messages = entries.flatMap((entry) => (entry.type === "message" ? entry.message : []));
  const replies = messages.filter((message) => message.role === "assistant");
  const { input, output, cacheRead, cacheWrite, totalTokens, cost } = totalUsage(entries);
  return {
    sessionFile: history.getSessionFile(),
    sessionId: history.getSessionId(),
    userMessages: messages.filter(({ role }) => role === "user").length,
    assistantMessages: replies.length,
    toolCalls: replies.flatMap(toolCallsOf).length,
    toolResults: messages.filter(({ role }) => role === "toolResult").length,
    totalMessages: messages.length,
    tokens: { input, output, cacheRead, cacheWrite, total: totalTokens },
    cost: cost.total,
    ...(cost.unknown && { costUnknown: true }),
  };
}

export function totalUsage(entries: readonly SessionEntry[]): Usage {
  return entries.map(usageOf).reduce<Usage>(addUsage, emptyUsage());
}

function usageOf(entry: SessionEntry): Usage | undefined {
  const payer = entry.type === "message" ? entry.message : entry;
  return "usage" in payer ? payer.usage : undefined;
}

/** A reply with no text is passed over if it was aborted, failed or called tools. */
export function lastAssistantText(messages: readonly AgentMessage[]): string | undefined {
  const reply = messages
    .filter((message) => message.role === "assistant")
    .findLast(
      ({ stopReason, content }) =>
        contentText(content, "").trim() || !["aborted", "error", "toolUse"].includes(stopReason),
    );
  return (reply && contentText(reply.content, "").trim()) || undefined;
}

export function userMessagesForForking(history: SessionManager): { entryId: string; text: string }[] {
  return history.getEntries().flatMap((entry) => {
    const text = entry.type === "message" && entry.message.role === "user" && contentText(entry.message.content, "");
    return text ? { entryId: entry.id, text } : [];
  });
}
