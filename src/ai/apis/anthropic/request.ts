import type { BetaSystemMessageParam } from "@anthropic-ai/sdk/resources/beta/messages/messages";
import type {
  Base64ImageSource,
  CacheControlEphemeral,
  ContentBlockParam,
  ImageBlockParam,
  MessageCreateParamsStreaming,
  OutputConfig,
  TextBlockParam,
  Tool as WireTool,
} from "@anthropic-ai/sdk/resources/messages/messages";
import { DeepMemo } from "../../../base/json/deep.ts";
import type { WireRequest } from "../../http/exchange.ts";
import { affinityHeaders, keyHeader } from "../../http/headers.ts";
import { MessageCache, type SerialisedItem, serialise } from "../../http/serialise.ts";
import { anthropicPath } from "../../providers/anthropic-path.ts";
import { claudeFamily } from "../../providers/families.ts";
import { inPlaceChanges } from "../../providers/in-place-changes.ts";
import { resolveCompat } from "../../providers/server-quirks.ts";
import type { ConversationMessage } from "../../repair.ts";
import { inThinkTags, THINK_TAG_SIGNATURE } from "../../stream/think-tags.ts";
import { getSystemChangeText, getSystemMessageText } from "../../transcript.ts";
import type { Compat } from "../../types/compat.ts";
import type { AssistantMessage, SystemMessage, Tool, UserMessage } from "../../types/messages.ts";
import type { Model } from "../../types/model.ts";
import type { StreamOptions } from "../../types/request.ts";
import { changesBefore, outputLimit, type RequestHistory } from "../request-history.ts";
import { type ChosenLevel, chooseLevel, fitBudget, thinkingBudget } from "../thinking.ts";
import { SEARCH_TOOL_NAME } from "../tool-relay.ts";
import { portableSchema, wireToolName } from "../tool-schema.ts";
import { alternateRoles, type MessageParts, mergeAdjacent, sendableContent } from "../turns.ts";

/** The SDK describes a later version of the API, which has no `temperature`. */
type Fields = Omit<MessageCreateParamsStreaming, "messages"> & { temperature?: number };

const MIN_BUDGET = 1024;
const USUAL: Compat = {
  apiKeyHeader: "x-api-key",
  supportsTemperature: true,
  supportsEagerToolInputStreaming: true,
  supportsCacheControlOnTools: true,
};

export function messagesRequest(model: Model, history: RequestHistory, options: StreamOptions): WireRequest {
  const family = claudeFamily(model.id);
  const compat = resolveCompat(model, { ...USUAL, ...family.compat });
  const cache_control = cacheControl(compat, options);
  const prompt = history.system ? getSystemMessageText(history.system) : "";
  const tools = (history.system?.toolsAdded ?? []).map((tool) => declare(tool, compat));
  const preamble = serialise({ prompt, tools });
  const { list, prefixHash, inThoughtlessTurn } = conversation(history, compat, preamble, cache_control);
  const lastTool = tools.at(-1);
  if (lastTool && compat.supportsCacheControlOnTools) lastTool.cache_control = cache_control;

  const chosen = chooseLevel(model, family.levels, options);
  // Thinking by budget cannot begin in the middle of a turn.
  const budget =
    compat.forceAdaptiveThinking || inThoughtlessTurn ? 0 : thinkingBudget(chosen.level, options.thinkingBudgets);
  const wanted = options.maxTokens && Math.min(options.maxTokens + budget, model.maxTokens);
  const max_tokens = outputLimit(model, history, wanted);
  const thinking = model.reasoning
    ? thinkingFields(compat, chosen, fitBudget(budget && Math.max(budget, MIN_BUDGET), max_tokens))
    : {};
  const mode = thinking.thinking?.type ?? "disabled";
  const fields: Fields = {
    model: model.id,
    stream: true,
    max_tokens,
    system: /\S/.test(prompt) ? [{ type: "text", text: prompt, cache_control }] : undefined,
    tools: lastTool && tools,
    tool_choice: lastTool && options.toolChoice && { type: options.toolChoice },
    temperature: compat.supportsTemperature && mode === "disabled" ? options.temperature : undefined,
    ...thinking,
  };

  const betas = [
    mode === "enabled" && "interleaved-thinking-2025-05-14",
    lastTool && !compat.supportsEagerToolInputStreaming && "fine-grained-tool-streaming-2025-05-14",
    changesTools(model, history) && "inline-tools-2026-09-15",
  ];
  const affinity = compat.sessionAffinityFormat === "openrouter" ? "x-session-id" : "x-session-affinity";
  const headers = {
    ...keyHeader(options.apiKey, compat.apiKeyHeader),
    ...affinityHeaders(compat.sendSessionAffinityHeaders ? [affinity] : [], options),
    "anthropic-version": "2023-06-01",
    "anthropic-beta": betas.filter(Boolean).join(",") || undefined,
  };
  const path = anthropicPath(model.baseUrl, "/messages");
  return { path, headers, body: { fields, listName: "messages", list }, prefixHash };
}

/** True from the first request of a conversation that can search for tools, so that its requests all have the same betas. */
function changesTools(model: Model, { system, changes }: RequestHistory): boolean {
  const canSearch = system?.toolsAdded?.some(({ name }) => name === SEARCH_TOOL_NAME);
  return (changes.size > 0 || !!canSearch) && inPlaceChanges(model).adding;
}

function thinkingFields(
  compat: Compat,
  { level, word }: ChosenLevel,
  budget: number,
): Pick<Fields, "thinking" | "output_config"> {
  if (word === "between_tools") return { thinking: { type: word } };
  if (compat.forceAdaptiveThinking && level !== "off") {
    const effort = (word ?? (level === "minimal" ? "low" : level)) as OutputConfig["effort"];
    return { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort } };
  }
  return { thinking: budget >= MIN_BUDGET ? { type: "enabled", budget_tokens: budget } : { type: "disabled" } };
}

function declare({ name, description, parameters }: Tool, compat: Compat): WireTool {
  const eager_input_streaming = compat.supportsEagerToolInputStreaming || undefined;
  return { name: wireToolName(name), description, input_schema: portableSchema(parameters), eager_input_streaming };
}

function cacheControl(compat: Compat, { cacheRetention }: StreamOptions): CacheControlEphemeral | undefined {
  if (cacheRetention === "none") return undefined;
  const long = cacheRetention === "long" && compat.supportsLongCacheRetention !== false;
  return { type: "ephemeral", ttl: long ? "1h" : undefined };
}

const IMAGE_TYPES = /^image\/(jpeg|png|gif|webp)$/;
const converted = new MessageCache();
const convertedChanges = new DeepMemo<SerialisedItem>();

interface Conversation {
  list: SerialisedItem[];
  prefixHash: string | undefined;
  /** Whether the model is in the middle of a turn of calls that does not open with thinking. */
  inThoughtlessTurn: boolean;
}

/** `preamble` is the prompt and the tools, which the thinking of some models is bound to along with the messages. */
export function conversation(
  history: RequestHistory,
  compat: Compat,
  preamble: SerialisedItem,
  cache_control: CacheControlEphemeral | undefined,
): Conversation {
  const turns = alternateRoles(history.messages);
  const dialect = String(compat.allowEmptySignature);
  // A cache breakpoint finds an earlier cache entry only within 20 blocks, so the end of the last request is marked as well.
  const marked = [turns.length - 1, turns.findLastIndex(({ role }) => role === "assistant") - 1];
  let prefixHash = compat.bindsThinkingToPrefix ? extendPrefixHash("", preamble) : undefined;
  let opener: AssistantMessage | undefined;
  const list: MessageParts[] = [];
  // A system message is accepted only just before a reply, or at the end.
  const waiting: SystemMessage[] = [];
  const addChanges = (): void => {
    for (const change of waiting.splice(0)) {
      const inputs = [change, compat.supportsEagerToolInputStreaming];
      const parts = convertedChanges.get(change, inputs, () => serialise(changeBlocks(change, compat)));
      prefixHash &&= extendPrefixHash(prefixHash, parts);
      list.push({ role: "system", parts });
    }
  };
  for (const [at, original] of turns.entries()) {
    let turn = original;
    waiting.push(...changesBefore(history, turn));
    if (turn.role === "assistant") {
      addChanges();
      if (prefixHash && turn.prefixHash !== prefixHash) {
        turn = { ...turn, content: turn.content.filter(({ type }) => type !== "thinking") };
      }
      opener ??= turn;
    } else if (turn.role === "user" && turns[at - 1]?.role === "assistant") opener = undefined;
    let parts = converted.get(turn, history.sources.get(original) ?? original, dialect, () => blocksOf(turn, compat));
    prefixHash &&= extendPrefixHash(prefixHash, parts);
    if (cache_control && marked.includes(at)) {
      const blocks = blocksOf(turn, compat);
      parts = serialise([...blocks.slice(0, -1), { ...blocks.at(-1), cache_control }], turn);
    }
    list.push({ role: turn.role === "assistant" ? "assistant" : "user", parts });
  }
  waiting.push(...changesBefore(history, undefined));
  addChanges();
  const inThoughtlessTurn = !!opener && !blocksOf(opener, compat)[0]?.type.endsWith("thinking");
  return { list: mergeAdjacent(list, "content"), prefixHash, inThoughtlessTurn };
}

type ChangeBlock = Exclude<BetaSystemMessageParam["content"], string | undefined>[number];

function changeBlocks(change: SystemMessage, compat: Compat): ChangeBlock[] {
  const text = getSystemChangeText(change);
  const blocks: ChangeBlock[] = text ? [{ type: "text", text }] : [];
  for (const { name } of change.toolsRemoved ?? [])
    blocks.push({ type: "tool_removal", tool: { type: "tool_reference", name: wireToolName(name) } });
  for (const tool of change.toolsAdded ?? [])
    blocks.push({ type: "tool_addition", tool: { type: "tool_definition", definition: declare(tool, compat) } });
  return blocks;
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
  if (signature === THINK_TAG_SIGNATURE) return textBlock(inThinkTags(thinking));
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
function extendPrefixHash(before: string, item: SerialisedItem): string {
  const cached = known.get(item);
  if (cached?.before === before) return cached.after;
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  const after = hash.update(before).update(item.bytes).digest("base64url").slice(0, 16);
  known.set(item, { before, after });
  return after;
}
