import type {
  ChatCompletionCreateParamsStreaming,
  ChatCompletionFunctionTool,
} from "openai/resources/chat/completions";
import type { Compat } from "../compat.ts";
import type { WireRequest } from "../http/exchange.ts";
import { affinityHeaders, keyHeader } from "../http/headers.ts";
import type { Tool } from "../messages.ts";
import type { Model } from "../model.ts";
import { chatFamily } from "../providers/servers.ts";
import type { RepairedHistory } from "../repair.ts";
import type { StreamOptions } from "../request.ts";
import { outputLimit, serialise } from "../serialise.ts";
import { chooseLevel } from "../thinking.ts";
import { acceptableSchema } from "../tool-schema.ts";
import { getSystemMessageText } from "../transcript.ts";
import { compatOf } from "./compat.ts";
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

export function chatRequest(model: Model, history: RepairedHistory, options: StreamOptions): WireRequest {
  const compat = compatOf(model);
  const { cacheControl, cacheFields } = caching(compat, options);
  const list = chatMessages(history, compat, cacheControl);
  const prompt = history.system && getSystemMessageText(history.system);
  if (prompt) {
    const message: SentMessage = {
      role: model.reasoning && compat.supportsDeveloperRole ? "developer" : "system",
      content: prompt,
    };
    list.unshift(serialise(cacheControl ? withCacheControl(message, cacheControl) : message));
  }
  const tools = (history.system?.toolsAdded ?? []).map((tool) => declare(tool, compat));
  const lastTool = tools.at(-1);
  if (lastTool) Object.assign(lastTool, { cache_control: cacheControl });
  const needsTools =
    lastTool || (compat.requiresToolsWithToolHistory && history.messages.some(({ role }) => role === "toolResult"));
  const { level, word } = chooseLevel(model, chatFamily(model)?.levels, options);
  const maxTokens = outputLimit(model, [...list, serialise(tools)], options.maxTokens);

  const standard: Fields = {
    model: model.id,
    stream: true,
    stream_options: compat.supportsUsageInStreaming ? { include_usage: true } : undefined,
    store: compat.supportsStore ? false : undefined,
    [compat.maxTokensField ?? "max_completion_tokens"]: maxTokens,
    temperature: compat.supportsTemperature === false ? undefined : options.temperature,
    tools: needsTools ? tools : undefined,
    tool_choice: lastTool && options.toolChoice,
    ...cacheFields,
  };
  const fields = {
    ...standard,
    ...thinkingFields(model, compat, { level, word, maxTokens, budgets: options.thinkingBudgets }),
    provider: compat.openRouterRouting,
    providerOptions: compat.vercelGatewayRouting && { gateway: compat.vercelGatewayRouting },
    tool_stream: (lastTool && compat.zaiToolStream) || undefined,
    priority: compat.vllmPriority,
    ...model.samplingParams,
    ...model.samplingParamsByThinkingLevel?.[level],
    ...options.samplingParams,
  };
  const affinity = compat.sendSessionAffinityHeaders ? AFFINITY_HEADERS[compat.sessionAffinityFormat ?? "openai"] : [];
  const headers = { ...keyHeader(options.apiKey, compat.apiKeyHeader), ...affinityHeaders(affinity, options) };
  return { path: "/chat/completions", headers, body: { fields, listName: "messages", list } };
}

function declare({ name, description, parameters }: Tool, compat: Compat): ChatCompletionFunctionTool {
  const strict = compat.supportsStrictMode ? false : undefined;
  return {
    type: "function",
    function: { name, description, parameters: acceptableSchema(parameters), strict },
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
