import type {
  ResponseInputImage,
  ResponseInputItem,
  ResponseInputText,
  ResponseOutputMessage,
  ResponseReasoningItem,
} from "openai/resources/responses/responses";
import { isRecord } from "../../../base/json/json.ts";
import { splitCallId } from "../../call-ids.ts";
import { MessageCache, type SerialisedItem } from "../../http/serialise.ts";
import { type ConversationMessage, parseSignature, type RepairedHistory, wellFormedJson } from "../../repair.ts";
import type { Compat } from "../../types/compat.ts";
import { type AssistantMessage, contentText, type TextContent, type UserMessage } from "../../types/messages.ts";
import { wireToolName } from "../tool-schema.ts";
import { sendableContent } from "../turns.ts";

/** Stored as JSON in a text block's signature. */
export type TextSignature = { v: 1 } & Pick<ResponseOutputMessage, "id" | "phase">;
type Block = AssistantMessage["content"][number];

const IMAGE_TYPES = /^image\/(jpeg|png|gif|webp)$/;
const converted = new MessageCache();

export function inputItems({ messages, sources }: RepairedHistory, compat: Compat): SerialisedItem[] {
  const replay = compat.supportsReasoningReplay !== false;
  return messages.map((turn) =>
    converted.get(turn, sources.get(turn) ?? turn, String(replay), () => itemsOf(turn, replay)),
  );
}

function itemsOf(turn: ConversationMessage, replay: boolean): ResponseInputItem[] {
  if (turn.role === "assistant") return replyItems(turn, replay);
  const parts = inputParts(turn.content);
  if (turn.role === "user") return [{ role: "user", content: parts.length > 0 ? parts : "(empty)" }];
  const output = parts.every(({ type }) => type === "input_text") ? contentText(turn.content) || "(no output)" : parts;
  return [{ type: "function_call_output", call_id: splitCallId(turn.toolCallId).callId, output }];
}

/** The server pairs reasoning with the item after it by their ids, and refuses either one without the other. */
function replyItems({ content }: AssistantMessage, replay: boolean): ResponseInputItem[] {
  const items: ResponseInputItem[] = [];
  let thoughts: (ResponseReasoningItem | undefined)[] = [];
  let paired = false;
  for (const block of content) {
    if (block.type === "thinking") thoughts.push(replay ? reasoningItem(block.thinkingSignature) : undefined);
    else if (block.type === "toolCall" || block.text) {
      const kept = thoughts.filter((item) => item !== undefined);
      if (thoughts.length > 0) paired = kept.length === thoughts.length && itemIdOf(block) !== undefined;
      if (paired) items.push(...kept);
      items.push(outputItem(block, paired ? itemIdOf(block) : undefined));
      thoughts = [];
    }
  }
  return items;
}

function outputItem(block: Exclude<Block, { type: "thinking" }>, id: string | undefined): ResponseInputItem {
  if (block.type === "toolCall") {
    const call = {
      name: wireToolName(block.name),
      arguments: wellFormedJson(block.arguments ?? {}),
      namespace: block.namespace,
    };
    return { type: "function_call", id, call_id: splitCallId(block.id).callId, ...call };
  }
  const { phase } = textSignature(block);
  if (!id) return { type: "message", role: "assistant", content: block.text, phase };
  const content = [{ type: "output_text" as const, text: block.text, annotations: [] }];
  return { type: "message", role: "assistant", id, status: "completed", content, phase };
}

function itemIdOf(block: Exclude<Block, { type: "thinking" }>): string | undefined {
  return block.type === "toolCall" ? splitCallId(block.id).itemId : textSignature(block).id;
}

/** A signature that is no JSON is the bare id. */
function textSignature({ textSignature: stored }: TextContent): Partial<TextSignature> {
  const value = parseSignature(stored);
  return isRecord(value) ? value : { id: stored };
}

/** The server stores nothing, so an item that does not carry its own content would name something unknown. */
function reasoningItem(signature: string | undefined): ResponseReasoningItem | undefined {
  const item = parseSignature(signature) as ResponseReasoningItem | undefined;
  return item?.type === "reasoning" && (item.encrypted_content || item.content?.length) ? item : undefined;
}

function inputParts(content: UserMessage["content"]): (ResponseInputText | ResponseInputImage)[] {
  return sendableContent(content, IMAGE_TYPES).map((block) =>
    block.type === "text"
      ? { type: "input_text", text: block.text }
      : { type: "input_image", detail: "auto", image_url: `data:${block.mimeType};base64,${block.data}` },
  );
}
