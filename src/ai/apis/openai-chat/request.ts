import type {
  ChatCompletionCreateParamsStreaming,
  ChatCompletionFunctionTool,
} from "openai/resources/chat/completions";
import type { WireRequest } from "../../http/exchange.ts";
import { affinityHeaders, keyHeader } from "../../http/headers.ts";
import { DeepMemo, outputLimit, type SerialisedItem, serialise } from "../../http/serialise.ts";
import { geminiFamily } from "../../providers/families.ts";
import { chatFamily, resolveCompat } from "../../providers/server-quirks.ts";
import type { RepairedHistory } from "../../repair.ts";
import { getSystemMessageText } from "../../transcript.ts";
import type { Compat } from "../../types/compat.ts";
import type { SystemMessage, Tool } from "../../types/messages.ts";
import type { Model } from "../../types/model.ts";
import type { StreamOptions } from "../../types/request.ts";
import { chooseLevel, samplingParams } from "../thinking.ts";
import { portableSchema } from "../tool-schema.ts";
import { chatMessages, withCacheControl } from "./messages.ts";
import { thinkingFields } from "./thinking.ts";
import type { SentMessage } from "./wire.ts";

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
  toolsSent: SerialisedItem;
}

const preambles = new DeepMemo<Preamble>();

export function chatRequest(model: Model, history: RepairedHistory, options: StreamOptions): WireRequest {
  const compat = compatOf(model);
  const { cacheControl, cacheFields } = caching(compat, options);
  const list = chatMessages(history, compat, cacheControl);
  const { system } = history;
  const role = model.reasoning && compat.supportsDeveloperRole ? "developer" : "system";
  const inputs = [system, role, compat.supportsStrictMode, cacheControl];
  const make = (): Preamble => preamble(system, role, compat, cacheControl);
  const { prompt, tools, toolsSent } = system ? preambles.get(system, inputs, make) : make();
  if (prompt) list.unshift(prompt);
  const lastTool = tools.at(-1);
  const needsTools =
    lastTool || (compat.requiresToolsWithToolHistory && history.messages.some(({ role }) => role === "toolResult"));
  const { level, word } = chooseLevel(model, chatFamily(model)?.levels, options);
  const maxTokens = outputLimit(model, [...list, toolsSent], options.maxTokens);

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
  return { prompt, tools, toolsSent: serialise(tools) };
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
  return resolveCompat(model, { ...DEFAULT_COMPAT, requiresThoughtSignature, ...chatFamily(model)?.compat });
}
