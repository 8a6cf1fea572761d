import type {
  FunctionTool,
  ResponseCreateParamsStreaming,
  ResponseInputImage,
  ResponseInputItem,
  ResponseInputText,
  ResponseOutputMessage,
  ResponseReasoningItem,
} from "openai/resources/responses/responses";
import type { ReasoningEffort } from "openai/resources/shared";
import { DeepMemo } from "../../../base/json/deep.ts";
import { isRecord } from "../../../base/json/json.ts";
import { splitCallId } from "../../call-ids.ts";
import type { WireRequest } from "../../http/exchange.ts";
import { affinityHeaders, keyHeader } from "../../http/headers.ts";
import { MessageCache, type SerialisedItem, serialise } from "../../http/serialise.ts";
import { gptFamily } from "../../providers/families.ts";
import { resolveCompat } from "../../providers/server-quirks.ts";
import { type ConversationMessage, parseSignature, wellFormedJson } from "../../repair.ts";
import { getSystemChangeText, getSystemMessageText } from "../../transcript.ts";
import type { Compat } from "../../types/compat.ts";
import {
  type AssistantMessage,
  contentText,
  type SystemMessage,
  type TextContent,
  type Tool,
  type UserMessage,
} from "../../types/messages.ts";
import type { Model } from "../../types/model.ts";
import type { StreamOptions } from "../../types/request.ts";
import { changesBefore, outputLimit, type RequestHistory } from "../request-history.ts";
import { chooseLevel, samplingParams } from "../thinking.ts";
import { portableSchema, wireToolName } from "../tool-schema.ts";
import { sendableContent } from "../turns.ts";

type Fields = Omit<ResponseCreateParamsStreaming, "input">;
type PromptRole = "developer" | "system";

const MIN_OUTPUT_TOKENS = 16;
const USUAL: Compat = {
  supportsDeveloperRole: true,
  supportsReasoningEffort: true,
  supportsLongCacheRetention: true,
  supportsMaxOutputTokens: true,
  sendSessionAffinityHeaders: true,
};
const AFFINITY_HEADERS = {
  openai: ["session-id", "x-client-request-id"],
  "openai-nosession": ["x-client-request-id"],
  openrouter: ["x-session-id"],
  xai: ["x-grok-conv-id"],
};

export function responsesRequest(model: Model, history: RequestHistory, options: StreamOptions): WireRequest {
  const family = gptFamily(model.id);
  const apiKeyHeader = model.api === "azure-openai-responses" ? "api-key" : undefined;
  const compat = resolveCompat(model, { ...USUAL, apiKeyHeader, ...family.compat });
  const prompt = history.system && getSystemMessageText(history.system);
  const role =
    compat.requiresDeveloperRole || (model.reasoning && compat.supportsDeveloperRole) ? "developer" : "system";
  const list = inputItems(history, compat, role);
  if (prompt) list.unshift(serialise({ role, content: prompt } satisfies ResponseInputItem));
  const tools = (history.system?.toolsAdded ?? []).map((tool) => declare(tool, compat));
  const limit = Math.max(MIN_OUTPUT_TOKENS, outputLimit(model, history, options.maxTokens));
  const { level, word } = chooseLevel(model, family.levels, options);
  const thinks = level !== "off";
  const effort = (word ?? (thinks ? level : undefined)) as ReasoningEffort | undefined;
  const setsEffort = model.reasoning && compat.supportsReasoningEffort && effort;

  const standard: Fields = {
    model: model.id,
    stream: true,
    store: false,
    max_output_tokens: compat.supportsMaxOutputTokens ? limit : undefined,
    temperature: (compat.supportsTemperature ?? !thinks) ? options.temperature : undefined,
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: tools.length > 0 ? options.toolChoice : undefined,
    reasoning: setsEffort ? { effort, summary: thinks ? "auto" : undefined } : undefined,
    // A model of a family that reasons does so even when its entry does not say that it can.
    include: model.reasoning || family.levels ? ["reasoning.encrypted_content"] : undefined,
    ...caching(compat, options),
  };
  const sampling = samplingParams(model, level, options);
  const affinity = compat.sendSessionAffinityHeaders ? AFFINITY_HEADERS[compat.sessionAffinityFormat ?? "openai"] : [];
  const headers = { ...keyHeader(options.apiKey, compat.apiKeyHeader), ...affinityHeaders(affinity, options) };
  const fields: Record<string, unknown> = { ...standard, ...sampling };
  for (const name of compat.unsupportedFields ?? []) delete fields[name];
  if (compat.requiresToolsInInput && tools.length > 0) {
    list.unshift(serialise({ type: "additional_tools", role: "developer", tools } satisfies ResponseInputItem));
    delete fields.tools;
  }
  return { path: pathOf(model), headers, body: { fields, listName: "input", list } };
}

/** Azure's portal shows the address of a resource without the API's path. */
function pathOf(model: Model): string {
  const bare = /^https:\/\/[^/]+\.azure\.com\/*$/.test(model.baseUrl);
  return bare ? "/openai/v1/responses" : "/responses";
}

/** Without `strict: false` the server turns strict mode on, and the model fills in every optional argument. */
function declare({ name, description, parameters }: Tool, compat: Compat): FunctionTool {
  // The type requires the field, which a server without strict mode may not know.
  const strict = (compat.supportsStrictMode === false ? undefined : false) as boolean;
  return { type: "function", name: wireToolName(name), description, parameters: portableSchema(parameters), strict };
}

function caching(compat: Compat, { cacheRetention, sessionId }: StreamOptions): Partial<Fields> {
  if (cacheRetention === "none") return {};
  const key = { prompt_cache_key: compat.promptCacheKeyMode === "disabled" ? undefined : sessionId?.slice(0, 64) };
  if (cacheRetention !== "long" || !compat.supportsLongCacheRetention) return key;
  return compat.supportsExplicitPromptCacheMode
    ? { ...key, prompt_cache_options: { ttl: "30m" } }
    : { ...key, prompt_cache_retention: "24h" };
}

/** Stored as JSON in a text block's signature. */
export type TextSignature = { v: 1 } & Pick<ResponseOutputMessage, "id" | "phase">;
type Block = AssistantMessage["content"][number];

const IMAGE_TYPES = /^image\/(jpeg|png|gif|webp)$/;
const converted = new MessageCache();
const convertedChanges = new DeepMemo<SerialisedItem>();

function inputItems(history: RequestHistory, compat: Compat, role: PromptRole): SerialisedItem[] {
  const replay = compat.supportsReasoningReplay !== false;
  const list: SerialisedItem[] = [];
  const addChanges = (before: ConversationMessage | undefined): void => {
    for (const change of changesBefore(history, before)) {
      const inputs = [change, role, compat.supportsStrictMode];
      list.push(convertedChanges.get(change, inputs, () => serialise(changeItems(change, compat, role))));
    }
  };
  for (const turn of history.messages) {
    addChanges(turn);
    list.push(converted.get(turn, history.sources.get(turn) ?? turn, String(replay), () => itemsOf(turn, replay)));
  }
  addChanges(undefined);
  return list;
}

function changeItems(change: SystemMessage, compat: Compat, role: PromptRole): ResponseInputItem[] {
  const content = getSystemChangeText(change);
  const tools = (change.toolsAdded ?? []).map((tool) => declare(tool, compat));
  const items: ResponseInputItem[] = content ? [{ role, content }] : [];
  if (tools.length > 0) items.push({ type: "additional_tools", role: "developer", tools });
  return items;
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
