import type { FunctionResponse, Part } from "@google/genai";
import { MessageCache, type SerialisedItem } from "../../http/serialise.ts";
import { SKIP_SIGNATURE } from "../../providers/families.ts";
import type { ConversationMessage, RepairedHistory } from "../../repair.ts";
import type { Compat } from "../../types/compat.ts";
import { type AssistantMessage, contentText, type ToolResultMessage, type UserMessage } from "../../types/messages.ts";
import { wireToolName } from "../tool-schema.ts";
import { alternateRoles, type MessageParts, mergeAdjacent, sendableContent } from "../turns.ts";

const IMAGE_TYPES = /^image\/(jpeg|png|webp|heic|heif)$/;
const converted = new MessageCache();
const attached = new MessageCache();

export function contents({ messages, sources }: RepairedHistory, compat: Compat): SerialisedItem[] {
  const dialect = JSON.stringify(compat);
  const list: MessageParts[] = [];
  const images: MessageParts[] = [];
  for (const turn of alternateRoles(messages)) {
    const stored = sources.get(turn) ?? turn;
    // The results of one step stand alone in one message, so images that cannot go inside them wait.
    if (turn.role !== "toolResult") list.push(...images.splice(0));
    else if (!compat.supportsImagesInToolResults && turn.content.some(({ type }) => type === "image")) {
      const parts = attached.get(turn, stored, dialect, () => attachment(turn));
      if (parts.bytes.length > 0) images.push({ role: "user", kind: "user", parts });
    }
    const parts = converted.get(turn, stored, dialect, () => partsOf(turn, compat));
    list.push({ role: turn.role === "assistant" ? "model" : "user", kind: turn.role, parts });
  }
  return mergeAdjacent([...list, ...images], "parts");
}

function partsOf(turn: ConversationMessage, compat: Compat): Part[] {
  if (turn.role === "assistant") return replyParts(turn, compat);
  if (turn.role === "toolResult") return [{ functionResponse: functionResponse(turn, compat) }];
  const parts = inputParts(turn.content);
  return parts.length > 0 ? parts : [{ text: "(empty)" }];
}

function replyParts({ content }: AssistantMessage, compat: Compat): Part[] {
  const parts = content.flatMap((block): Part | [] => {
    if (block.type === "toolCall") {
      const id = compat.requiresToolCallId ? block.id : undefined;
      const functionCall = { id, name: wireToolName(block.name), args: block.arguments ?? {} };
      return { functionCall, thoughtSignature: block.thoughtSignature };
    }
    const part =
      block.type === "text"
        ? { text: block.text, thoughtSignature: block.textSignature }
        : { text: block.thinking, thought: true, thoughtSignature: block.thinkingSignature };
    return part.text || part.thoughtSignature ? part : [];
  });
  // Only the current turn is checked. Earlier ones keep the placeholder too, so that the cached prefix is unchanged.
  const firstCall = parts.find((part) => part.functionCall);
  if (firstCall && compat.requiresThoughtSignature) firstCall.thoughtSignature ||= SKIP_SIGNATURE;
  return parts;
}

function functionResponse(result: ToolResultMessage, compat: Compat): FunctionResponse {
  const images = imagesOf(result);
  const text =
    contentText(sendableContent(result.content, IMAGE_TYPES)) ||
    (images.length > 0 ? "(see the image)" : "(no output)");
  return {
    id: compat.requiresToolCallId ? result.toolCallId : undefined,
    name: wireToolName(result.toolName),
    response: result.isError ? { error: text } : { output: text },
    parts: compat.supportsImagesInToolResults && images.length > 0 ? images : undefined,
  };
}

function attachment(result: ToolResultMessage): Part[] {
  const images = imagesOf(result);
  return images.length > 0 ? [{ text: `Images from the result of ${result.toolName}:` }, ...images] : [];
}

function imagesOf({ content }: ToolResultMessage): Part[] {
  return inputParts(content).filter((part) => part.inlineData);
}

function inputParts(content: UserMessage["content"]): Part[] {
  return sendableContent(content, IMAGE_TYPES).map((block) =>
    block.type === "text" ? { text: block.text } : { inlineData: { mimeType: block.mimeType, data: block.data } },
  );
}
