import type { AgentMessage } from "../../agent/messages.ts";
import type { ImageContent, TextContent } from "../../ai/types/messages.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import { isFinishedReply } from "../compaction/tokens.ts";
import type { ReplyProblem } from "./reply-problem.ts";

const NOTE: TextContent = { type: "text", text: "[An image is left out here, because the provider refused it.]" };

export interface ImageEdit {
  targetId: string;
  content: (TextContent | ImageContent)[];
}

/**
 * An image that a provider refuses would fail every later request too. These edits put a note in place of those that
 * no reply has followed. The images of `prompts` stay, since an answer without them would be no answer.
 */
export function withoutRefusedImages(
  history: SessionManager,
  problem: ReplyProblem,
  prompts: AgentMessage[],
): ImageEdit[] {
  // Few servers have a code for this.
  if (problem.kind !== "request" || !/image/i.test(problem.message)) return [];
  const { entries } = history.buildSessionProjection();
  const unanswered = entries.slice(entries.findLastIndex(({ messages }) => messages.some(isFinishedReply)) + 1);
  return unanswered.flatMap(({ sourceEntry, messages: [message] }) => {
    if (message?.role !== "user" && message?.role !== "toolResult" && message?.role !== "custom") return [];
    const { content } = message;
    if (prompts.includes(message) || typeof content === "string" || !content.some(isImage)) return [];
    return { targetId: sourceEntry.id, content: content.map((block) => (isImage(block) ? NOTE : block)) };
  });
}

function isImage({ type }: { type: string }): boolean {
  return type === "image";
}
