import type {
  Base64ImageSource,
  CacheControlEphemeral,
  ContentBlockParam,
  ImageBlockParam,
  TextBlockParam,
} from "@anthropic-ai/sdk/resources/messages/messages";
import { MessageCache, type SerialisedItem, serialise } from "../../http/serialise.ts";
import type { ConversationMessage, RepairedHistory } from "../../repair.ts";
import type { Compat } from "../../types/compat.ts";
import type { AssistantMessage, UserMessage } from "../../types/messages.ts";
import { wireToolName } from "../tool-schema.ts";
import { alternateRoles, type MessageParts, mergeAdjacent, sendableContent } from "../turns.ts";

const IMAGE_TYPES = /^image\/(jpeg|png|gif|webp)$/;
const converted = new MessageCache();

export interface Conversation {
  list: SerialisedItem[];
  prefixHash: string | undefined;
  /** Whether the model is in the middle of a turn of calls that does not open with thinking. */
  inThoughtlessTurn: boolean;
}

/** `preamble` is the prompt and the tools, which the thinking of some models is bound to along with the messages. */
export function conversation(
  { messages, sources }: RepairedHistory,
  compat: Compat,
  preamble: SerialisedItem,
  cache_control: CacheControlEphemeral | undefined,
): Conversation {
  const turns = alternateRoles(messages);
  const dialect = String(compat.allowEmptySignature);
  // A cache breakpoint finds an earlier cache entry only within 20 blocks, so the end of the last request is marked as well.
  const marked = [turns.length - 1, turns.findLastIndex(({ role }) => role === "assistant") - 1];
  let prefixHash = compat.bindsThinkingToPrefix ? extendPrefixHash("", preamble) : undefined;
  let opener: AssistantMessage | undefined;
  const list = turns.map((original, at): MessageParts => {
    let turn = original;
    if (turn.role === "assistant") {
      if (prefixHash && turn.prefixHash !== prefixHash) {
        turn = { ...turn, content: turn.content.filter(({ type }) => type !== "thinking") };
      }
      opener ??= turn;
    } else if (turn.role === "user" && turns[at - 1]?.role === "assistant") opener = undefined;
    let parts = converted.get(turn, sources.get(original) ?? original, dialect, () => blocksOf(turn, compat));
    prefixHash &&= extendPrefixHash(prefixHash, parts);
    if (cache_control && marked.includes(at)) {
      const blocks = blocksOf(turn, compat);
      parts = serialise([...blocks.slice(0, -1), { ...blocks.at(-1), cache_control }], turn);
    }
    return { role: turn.role === "assistant" ? "assistant" : "user", parts };
  });
  const inThoughtlessTurn = !!opener && !blocksOf(opener, compat)[0]?.type.endsWith("thinking");
  return { list: mergeAdjacent(list, "content"), prefixHash, inThoughtlessTurn };
}

function blocksOf(turn: ConversationMessage, compat: Compat): ContentBlockParam[] {
  if (turn.role === "assistant") return turn.content.flatMap((block) => replyBlock(block, compat));
  const content = inputBlocks(turn.content);
  if (turn.role === "user") return content.length > 0 ? content : [{ type: "text", text: "(empty)" }];
  if (content.length === 0) content.push({ type: "text", text: "(no output)" });
  // A result that is marked as an error may hold only text.
  const is_error = turn.isError && content.every(({ type }) => type === "text");
  if (turn.isError && !is_error) content.unshift({ type: "text", text: "The call failed." });
  return [{ type: "tool_result", tool_use_id: turn.toolCallId, content, is_error }];
}

function replyBlock(block: AssistantMessage["content"][number], compat: Compat): ContentBlockParam | [] {
  if (block.type === "text") return textBlock(block.text);
  if (block.type === "toolCall") {
    return { type: "tool_use", id: block.id, name: wireToolName(block.name), input: block.arguments ?? {} };
  }
  const { thinking, thinkingSignature: signature = "", redacted } = block;
  if (redacted) return signature ? { type: "redacted_thinking", data: signature } : [];
  return signature || compat.allowEmptySignature ? { type: "thinking", thinking, signature } : textBlock(thinking);
}

function textBlock(text: string): TextBlockParam | [] {
  return /\S/.test(text) ? { type: "text", text } : [];
}

function inputBlocks(content: UserMessage["content"]): (TextBlockParam | ImageBlockParam)[] {
  return sendableContent(content, IMAGE_TYPES).map((block) => {
    if (block.type === "text") return { type: "text", text: block.text };
    const media_type = block.mimeType as Base64ImageSource["media_type"];
    return { type: "image", source: { type: "base64", media_type, data: block.data } };
  });
}

const known = new WeakMap<SerialisedItem, { before: string; after: string }>();

/** The fingerprint of a request so far, with `item` added. An item is hashed once unless an earlier one changes. */
export function extendPrefixHash(before: string, item: SerialisedItem): string {
  const cached = known.get(item);
  if (cached?.before === before) return cached.after;
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  const after = hash.update(before).update(item.bytes).digest("base64url").slice(0, 16);
  known.set(item, { before, after });
  return after;
}
