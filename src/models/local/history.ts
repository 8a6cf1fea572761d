import type { RepairedHistory } from "../../ai/repair.ts";
import { getSystemMessageText } from "../../ai/transcript.ts";
import { type AssistantMessage, contentText } from "../../ai/types/messages.ts";
import type { HistoryItem, ResponsePart } from "./llama-types.ts";

/**
 * In node-llama-cpp, all that follows one prompt is one response, and a call holds its own result.
 * The history ends with the response that the model is to continue.
 */
export function toChatHistory({ system, messages }: RepairedHistory): HistoryItem[] {
  const results = new Map(
    messages
      .filter((message) => message.role === "toolResult")
      .map((result) => [result.toolCallId, contentText(result.content)]),
  );
  const prompt = system && getSystemMessageText(system);
  const history: HistoryItem[] = prompt ? [{ type: "system", text: prompt }] : [];
  for (const message of messages) {
    if (message.role === "user") history.push({ type: "user", text: contentText(message.content) });
    else if (message.role === "assistant") openResponse(history).push(...toParts(message, results));
  }
  openResponse(history);
  return history;
}

/** The response that the history ends with. An empty one is added if it ends otherwise. */
function openResponse(history: HistoryItem[]): ResponsePart[] {
  const last = history.at(-1);
  if (last?.type === "model") return last.response;
  const response: ResponsePart[] = [];
  history.push({ type: "model", response });
  return response;
}

function toParts({ content }: AssistantMessage, results: Map<string, string>): ResponsePart[] {
  const firstCall = content.find((block) => block.type === "toolCall");
  return content.map((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "thinking")
      return { type: "segment", segmentType: "thought", text: block.thinking, ended: true };
    const result = results.get(block.id) ?? "";
    return {
      type: "functionCall",
      name: block.name,
      params: block.arguments,
      result,
      startsNewChunk: block === firstCall,
    };
  });
}
