// How much of the context window messages take: by a server's count where there is one, and otherwise by an estimate.
import { isOwnReply, isUsable } from "./repair.ts";
import { getSystemMessageText } from "./transcript.ts";
import type { AssistantMessage, Message, Usage } from "./types/messages.ts";
import type { Model } from "./types/model.ts";

const IMAGE_TOKENS = 1200;
export const MIN_OUTPUT_TOKENS = 1024;
/** For what a server wraps around the messages. */
const FRAMING_TOKENS = 1024;

/** Four ASCII characters to a token, but a token for each CJK character. The UTF-8 length tells them apart cheaply. */
export function textTokens(text: string): number {
  const extraBytes = Buffer.byteLength(text) - text.length;
  return Math.ceil(text.length / 4 + (extraBytes * 3) / 8);
}

/** An estimate. Signatures are not text that the model reads, so their length says nothing. */
export function messageTokens(message: Message): number {
  if (message.role === "system") {
    return textTokens(getSystemMessageText(message) + (message.toolsAdded ? JSON.stringify(message.toolsAdded) : ""));
  }
  if (typeof message.content === "string") return textTokens(message.content);
  let tokens = 0;
  for (const block of message.content) tokens += blockTokens(block);
  return tokens;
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

export function calculateContextTokens(usage: Usage): number {
  return usage.totalTokens || usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
}

/** The largest output limit that fits beside `messages`. Some servers refuse a request that asks for more. */
export function outputRoom(model: Model, messages: readonly Message[]): number {
  const { counted, end } = lastCount(model, messages);
  let estimated = 0;
  for (const message of messages.slice(end)) {
    estimated += message.role === "assistant" ? replyTokens(model, message) : messageTokens(message);
  }
  // Only the estimate can be far out.
  const margin = Math.min(model.contextWindow / 20, FRAMING_TOKENS + estimated / 3);
  return Math.max(MIN_OUTPUT_TOKENS, Math.floor(model.contextWindow - counted - estimated - margin));
}

/** The server's latest count that still holds, and how many messages it covers. */
function lastCount(model: Model, messages: readonly Message[]): { counted: number; end: number } {
  const countOf = (message: Message): number => {
    if (message.role !== "assistant" || !message.usage || !isOwnReply(model, message) || !isUsable(message)) return 0;
    const counted = calculateContextTokens(message.usage);
    // Some servers report only the output.
    return counted > message.usage.output ? counted : 0;
  };
  // A reply that is older than a message before it, such as a summary, was counted in a context that is gone.
  const stale = new Set<number>();
  for (let at = 0, newest = 0; at < messages.length; at++) {
    const { timestamp } = messages[at] as Message;
    if (timestamp < newest) stale.add(at);
    else newest = timestamp;
  }
  const last = messages.findLastIndex((message, at) => !stale.has(at) && countOf(message) > 0);
  return { counted: last < 0 ? 0 : countOf(messages[last] as Message), end: last + 1 };
}

/** Thinking goes back only to the model that made it, which reads all of it, and not just the summary that it showed. */
function replyTokens(model: Model, reply: AssistantMessage): number {
  if (!isUsable(reply)) return 0;
  const content = reply.content.filter(({ type }) => type !== "thinking");
  const sendsThinking = content.length < reply.content.length && isOwnReply(model, reply);
  return sendsThinking
    ? Math.max(messageTokens(reply), reply.usage?.output ?? 0)
    : messageTokens({ ...reply, content });
}

/** Whether a reply that was cut off had used up `room`, rather than a limit that the model or its caller set. */
export function ranOutOfRoom(reply: AssistantMessage, room: number, wanted: number): boolean {
  if (reply.rawStopReason === "model_context_window_exceeded") return true;
  // Not every server reports the output, or counts it exactly as it limits it.
  const { output } = reply.usage;
  return room < wanted && (output === 0 || output >= 0.9 * room);
}
