import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionFunctionTool,
} from "openai/resources/chat/completions";
import { DeepMemo } from "../../../base/json/deep.ts";
import { isRecord } from "../../../base/json/json.ts";
import { shortCallId } from "../../call-ids.ts";
import type { WireRequest } from "../../http/exchange.ts";
import { affinityHeaders, keyHeader } from "../../http/headers.ts";
import { MessageCache, type SerialisedItem, serialise } from "../../http/serialise.ts";
import { geminiFamily, SKIP_SIGNATURE } from "../../providers/families.ts";
import { chatFamily, resolveCompat, toolCallIdFormat } from "../../providers/server-quirks.ts";
import { type ConversationMessage, parseSignature, wellFormedJson } from "../../repair.ts";
import { inThinkTags, THINK_TAG_SIGNATURE } from "../../stream/think-tags.ts";
import { getSystemChangeText, getSystemMessageText } from "../../transcript.ts";
import type { ChatTemplateValue, Compat, ThinkingFormat } from "../../types/compat.ts";
import {
  type AssistantMessage,
  contentText,
  type ImageContent,
  type SystemMessage,
  type TextContent,
  type Tool,
  type ToolCall,
  type ToolResultMessage,
  toolCallsOf,
} from "../../types/messages.ts";
import type { Model } from "../../types/model.ts";
import type { StreamOptions, ThinkingBudgets } from "../../types/request.ts";
import { changesBefore, outputLimit, type RequestHistory } from "../request-history.ts";
import { type ChosenLevel, chooseLevel, fitBudget, samplingParams, thinkingBudget } from "../thinking.ts";
import { portableSchema } from "../tool-schema.ts";
import { REASONING_FIELDS, type SentCall, type SentMessage, type SentReply, type ThinkingPiece } from "./wire.ts";

type Fields = Omit<ChatCompletionCreateParamsStreaming, "messages">;

const AFFINITY_HEADERS = {
  openai: ["session_id", "x-client-request-id", "x-session-affinity"],
  "openai-nosession": ["x-client-request-id", "x-session-affinity"],
  openrouter: ["x-session-id"],
  xai: ["x-grok-conv-id"],
};

/** What comes before the conversation, which few requests change. */
interface Preamble {
  prompt: SerialisedItem | undefined;
  tools: ChatCompletionFunctionTool[];
}

const preambles = new DeepMemo<Preamble>();

export function chatRequest(model: Model, history: RequestHistory, options: StreamOptions): WireRequest {
  const compat = compatOf(model);
  const { cacheControl, cacheFields } = caching(compat, options);
  const { system } = history;
  const role = model.reasoning && compat.supportsDeveloperRole ? "developer" : "system";
  const list = chatMessages(history, compat, role, cacheControl);
  const inputs = [system, role, compat.supportsStrictMode, cacheControl];
  const make = (): Preamble => preamble(system, role, compat, cacheControl);
  const { prompt, tools } = system ? preambles.get(system, inputs, make) : make();
  if (prompt) list.unshift(prompt);
  const lastTool = tools.at(-1);
  const needsTools =
    lastTool || (compat.requiresToolsWithToolHistory && history.messages.some(({ role }) => role === "toolResult"));
  const { level, word } = chooseLevel(model, chatFamily(model)?.levels, options);
  const maxTokens = outputLimit(model, history, options.maxTokens);

  const standard: Fields = {
    model: model.id,
    stream: true,
    stream_options: compat.supportsUsageInStreaming ? { include_usage: true } : undefined,
    store: compat.supportsStore ? false : undefined,
    [compat.maxTokensField ?? "max_completion_tokens"]: maxTokens,
    temperature: compat.supportsTemperature === false ? undefined : options.temperature,
    tools: needsTools ? tools : undefined,
    tool_choice: lastTool && options.toolChoice,
    response_format: options.responseSchema && {
      type: "json_schema",
      json_schema: { name: "reply", schema: { ...options.responseSchema } },
    },
    ...cacheFields,
  };
  const fields = {
    ...standard,
    ...thinkingFields(model, compat, { level, word, maxTokens, budgets: options.thinkingBudgets }),
    provider: compat.openRouterRouting,
    providerOptions: compat.vercelGatewayRouting && { gateway: compat.vercelGatewayRouting },
    tool_stream: (lastTool && compat.zaiToolStream) || undefined,
    priority: compat.vllmPriority,
    ...samplingParams(model, level, options),
  };
  const affinity = compat.sendSessionAffinityHeaders ? AFFINITY_HEADERS[compat.sessionAffinityFormat ?? "openai"] : [];
  const headers = { ...keyHeader(options.apiKey, compat.apiKeyHeader), ...affinityHeaders(affinity, options) };
  return { path: "/chat/completions", headers, body: { fields, listName: "messages", list } };
}

function preamble(
  system: SystemMessage | undefined,
  role: "developer" | "system",
  compat: Compat,
  cacheControl: object | undefined,
): Preamble {
  const content = system && getSystemMessageText(system);
  const message: SentMessage | undefined = content ? { role, content } : undefined;
  const prompt = message && serialise(cacheControl ? withCacheControl(message, cacheControl) : message);
  const tools = (system?.toolsAdded ?? []).map((tool) => declare(tool, compat));
  const lastTool = tools.at(-1);
  if (lastTool) Object.assign(lastTool, { cache_control: cacheControl });
  return { prompt, tools };
}

function declare({ name, description, parameters }: Tool, compat: Compat): ChatCompletionFunctionTool {
  const strict = compat.supportsStrictMode ? false : undefined;
  return {
    type: "function",
    function: { name, description, parameters: portableSchema(parameters), strict },
  };
}

interface Caching {
  cacheControl?: object;
  cacheFields?: Partial<Fields>;
}

function caching(compat: Compat, { cacheRetention, sessionId }: StreamOptions): Caching {
  if (cacheRetention === "none") return {};
  const long = cacheRetention === "long" && compat.supportsLongCacheRetention;
  const marked = compat.cacheControlFormat === "anthropic";
  const keyed = compat.promptCacheKeyMode === "enabled" || (long && compat.promptCacheKeyMode !== "disabled");
  return {
    cacheControl: marked ? { type: "ephemeral", ttl: long ? "1h" : undefined } : undefined,
    cacheFields: {
      prompt_cache_key: keyed ? sessionId?.slice(0, 64) : undefined,
      prompt_cache_retention: long && !marked ? "24h" : undefined,
    },
  };
}

const DEFAULT_COMPAT: Compat = { supportsStore: true, supportsReasoningEffort: true, supportsUsageInStreaming: true };

export function compatOf(model: Model): Compat {
  const { requiresThoughtSignature } = geminiFamily(model.id).compat;
  const implied = { requiresThoughtSignature, toolCallIdFormat: toolCallIdFormat(model), ...chatFamily(model)?.compat };
  return resolveCompat(model, { ...DEFAULT_COMPAT, ...implied });
}

const MAX_ID_LENGTH = 40;
const converted = new MessageCache();
const attached = new MessageCache();
const convertedChanges = new DeepMemo<SerialisedItem>();

/** The conversation after its prompt. `cacheControl`, if given, marks the last message. */
function chatMessages(history: RequestHistory, compat: Compat, role: string, cacheControl?: object): SerialisedItem[] {
  const { messages, sources } = history;
  const dialect = JSON.stringify(compat);
  const list: SerialisedItem[] = [];
  const images: SerialisedItem[] = [];
  const toSent = (message: ConversationMessage): SentMessage => convert(message, compat);
  const toAttachment = (message: ConversationMessage): SentMessage => attachment(message as ToolResultMessage, compat);
  const addChanges = (before: ConversationMessage | undefined): void => {
    for (const change of changesBefore(history, before))
      list.push(
        convertedChanges.get(change, [change, role, dialect], () => serialise(changeMessages(change, compat, role))),
      );
  };
  for (let at = 0; at < messages.length; at++) {
    const message = messages[at] as ConversationMessage;
    addChanges(message);
    const stored = sources.get(message) ?? message;
    const next = messages[at + 1];
    if (cacheControl && !next) list.push(serialise(withCacheControl(toSent(message), cacheControl), message));
    else list.push(converted.get(message, stored, dialect, toSent));
    if (message.role !== "toolResult") continue;
    // A tool message holds only text, and nothing may come between the results of one turn.
    if (message.content.some(isImage)) images.push(attached.get(message, stored, dialect, toAttachment));
    if (next?.role === "toolResult") continue;
    if (compat.requiresAssistantAfterToolResult && (images.length > 0 || next?.role === "user")) {
      list.push(serialise({ role: "assistant", content: "I have the results." } satisfies SentMessage));
    }
    if (images.length > 0) list.push(...images.splice(0));
  }
  addChanges(undefined);
  return list;
}

/** A message that declares tools may hold no text. */
function changeMessages(change: SystemMessage, compat: Compat, role: string): object[] {
  const content = getSystemChangeText(change);
  const tools = (change.toolsAdded ?? []).map((tool) => declare(tool, compat));
  return [...(content ? [{ role, content }] : []), ...(tools.length > 0 ? [{ role: "system", tools }] : [])];
}

/** Marks the end of a prefix for a gateway to Anthropic, which caches only what is marked. */
function withCacheControl(message: SentMessage, cache_control: object): object {
  const { content } = message;
  if (!content) return message;
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
  return { ...message, content: [...parts.slice(0, -1), { ...parts.at(-1), cache_control }] };
}

function convert(message: ConversationMessage, compat: Compat): SentMessage {
  if (message.role === "assistant") return reply(message, compat);
  if (message.role === "user") {
    const { content } = message;
    return { role: "user", content: (typeof content === "string" ? content : parts(content)) || "(empty)" };
  }
  const content =
    contentText(message.content) || (message.content.some(isImage) ? "(the image follows)" : "(no output)");
  const name = compat.requiresToolResultName && { name: message.toolName };
  return { role: "tool", content, tool_call_id: wireId(message.toolCallId, compat), ...name };
}

function reply(message: AssistantMessage, compat: Compat): SentReply {
  const sent: SentReply = { role: "assistant" };
  let thoughts = "";
  let tagged = "";
  const pieces: ThinkingPiece[] = [];
  for (const block of message.content) {
    if (block.type === "text") sent.extra_content ??= parseSignature(block.textSignature);
    if (block.type !== "thinking" || compat.supportsReasoningReplay === false) continue;
    const field = REASONING_FIELDS.find((name) => name === block.thinkingSignature);
    const details = field ? undefined : parseSignature(block.thinkingSignature);
    if (block.thinkingSignature === THINK_TAG_SIGNATURE) tagged += inThinkTags(block.thinking);
    else if (compat.requiresThinkingAsText) thoughts += block.thinking;
    else if (field) sent[field] = (sent[field] ?? "") + block.thinking;
    else if (Array.isArray(details)) sent.reasoning_details = [...(sent.reasoning_details ?? []), ...details];
    else if (isRecord(details) && details.type === "thinking")
      pieces.push({ ...details, type: "thinking", thinking: [{ type: "text", text: block.thinking }] });
  }
  const text = tagged + (thoughts && `<thinking>\n${thoughts}\n</thinking>\n\n`) + contentText(message.content, "");
  if (pieces.length > 0) sent.content = text ? [...pieces, { type: "text", text }] : pieces;
  else sent.content = text || (compat.requiresNonNullAssistantContent ? "" : null);
  if (compat.requiresReasoningContentOnAssistantMessages) sent.reasoning_content ??= "";
  const calls = toolCallsOf(message);
  if (calls.length > 0) sent.tool_calls = calls.map((call) => sentCall(call, compat));
  const first = sent.tool_calls?.[0] as SentCall | undefined;
  if (first && compat.requiresThoughtSignature)
    first.extra_content ??= { google: { thought_signature: SKIP_SIGNATURE } };
  return sent;
}

function sentCall({ id, name, arguments: args, thoughtSignature }: ToolCall, compat: Compat): SentCall {
  // A model may have made up a name that its own server would refuse to be sent.
  const call = { name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed", arguments: wellFormedJson(args ?? {}) };
  return { id: wireId(id, compat), type: "function", function: call, extra_content: parseSignature(thoughtSignature) };
}

function attachment({ toolCallId, content }: ToolResultMessage, compat: Compat): SentMessage {
  const text = `Images from the result of call ${wireId(toolCallId, compat)}:`;
  return { role: "user", content: parts([{ type: "text", text }, ...content.filter(isImage)]) };
}

function parts(content: (TextContent | ImageContent)[]): ChatCompletionContentPart[] | string {
  const kept = content.filter((block) => isImage(block) || block.text);
  if (kept.length === 0) return "";
  return kept.map((block) =>
    isImage(block)
      ? { type: "image_url", image_url: { url: `data:${block.mimeType};base64,${block.data}` } }
      : { type: "text", text: block.text },
  );
}

function isImage(block: TextContent | ImageContent): block is ImageContent {
  return block.type === "image";
}

function wireId(id: string, compat: Compat): string {
  const fits = compat.requiresShortToolCallIds
    ? /^[a-z\d]{9}$/i.test(id)
    : id.length <= MAX_ID_LENGTH || compat.toolCallIdFormat === "kimi";
  return fits ? id : shortCallId(id);
}

interface Thinking {
  enabled: boolean;
  /** The provider's word for the level. */
  effort: string | undefined;
  budget: number | undefined;
}

type Format = (thinking: Thinking, compat: Compat) => object;

const withEffort =
  (format: Format): Format =>
  (thinking, compat) => ({
    ...format(thinking, compat),
    reasoning_effort: thinking.enabled && compat.supportsReasoningEffort ? thinking.effort : undefined,
  });
const deepseek = withEffort(({ enabled }) => ({ thinking: { type: enabled ? "enabled" : "disabled" } }));

const FORMATS: Record<ThinkingFormat, Format> = {
  openai: ({ effort }, compat) => ({ reasoning_effort: compat.supportsReasoningEffort ? effort : undefined }),
  openrouter: ({ effort = "none" }) => ({ reasoning: { effort } }),
  deepseek,
  "ant-ling": deepseek,
  together: withEffort(({ enabled }) => ({ reasoning: { enabled } })),
  baseten: withEffort((thinking, compat) => ({ chat_template_args: fill(compat.chatTemplateArgs, thinking) })),
  zai: withEffort(({ enabled }) => ({
    thinking: enabled ? { type: "enabled", clear_thinking: false } : { type: "disabled" },
  })),
  qwen: withEffort(({ enabled }) => ({ enable_thinking: enabled })),
  "chat-template": (thinking, compat) => ({ chat_template_kwargs: fill(compat.chatTemplateKwargs, thinking) }),
  "qwen-chat-template": ({ enabled }) => ({
    chat_template_kwargs: { enable_thinking: enabled, preserve_thinking: true },
  }),
  "string-thinking": ({ effort = "none" }) => ({ thinking: effort }),
};

/** The request fields that set how much the model thinks. */
export function thinkingFields(
  model: Model,
  compat: Compat,
  { level, word, maxTokens, budgets }: ChosenLevel & { maxTokens: number; budgets: ThinkingBudgets | undefined },
): object {
  if (!model.reasoning) return {};
  const enabled = level !== "off";
  const budget = enabled ? fitBudget(thinkingBudget(level, budgets), maxTokens) : undefined;
  const effort = word ?? compat.reasoningEffortMap?.[level] ?? (enabled ? level : undefined);
  const budgetField =
    compat.thinkingTokenBudgetField ?? (compat.supportsThinkingTokenBudget && "thinking_token_budget");
  const name = compat.thinkingFormat ?? "openai";
  if (!Object.hasOwn(FORMATS, name))
    throw new Error(`Unknown compat.thinkingFormat "${name}". Use one of: ${Object.keys(FORMATS).join(", ")}.`);
  return {
    ...FORMATS[name]({ enabled, effort, budget }, compat),
    reasoning_format: compat.reasoningFormat,
    ...(budgetField && { [budgetField]: budget }),
  };
}

function fill(template: Record<string, ChatTemplateValue> | undefined, thinking: Thinking): object | undefined {
  const variables = {
    "thinking.enabled": thinking.enabled,
    "thinking.effort": thinking.effort,
    "thinking.budget": thinking.budget,
  };
  const resolve = (value: ChatTemplateValue): unknown => {
    if (typeof value !== "object" || value === null) return value;
    return value.omitWhenOff && !thinking.enabled ? undefined : variables[value.$var];
  };
  return template && Object.fromEntries(Object.entries(template).map(([name, value]) => [name, resolve(value)]));
}
