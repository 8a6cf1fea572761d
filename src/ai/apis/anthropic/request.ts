import type {
  CacheControlEphemeral,
  MessageCreateParamsStreaming,
  OutputConfig,
  Tool as WireTool,
} from "@anthropic-ai/sdk/resources/messages/messages";
import type { WireRequest } from "../../http/exchange.ts";
import { affinityHeaders, keyHeader } from "../../http/headers.ts";
import { outputLimit, serialise } from "../../http/serialise.ts";
import { claudeFamily } from "../../providers/families.ts";
import { resolveCompat } from "../../providers/server-quirks.ts";
import type { RepairedHistory } from "../../repair.ts";
import { getSystemMessageText } from "../../transcript.ts";
import type { Compat } from "../../types/compat.ts";
import type { Tool } from "../../types/messages.ts";
import type { Model } from "../../types/model.ts";
import type { StreamOptions } from "../../types/request.ts";
import { type ChosenLevel, chooseLevel, fitBudget, thinkingBudget } from "../thinking.ts";
import { portableSchema, wireToolName } from "../tool-schema.ts";
import { conversation } from "./messages.ts";

/** The SDK describes a later version of the API, which has no `temperature`. */
type Fields = Omit<MessageCreateParamsStreaming, "messages"> & { temperature?: number };

const MIN_BUDGET = 1024;
const USUAL: Compat = {
  apiKeyHeader: "x-api-key",
  supportsTemperature: true,
  supportsEagerToolInputStreaming: true,
  supportsCacheControlOnTools: true,
};

export function messagesRequest(model: Model, history: RepairedHistory, options: StreamOptions): WireRequest {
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
  const max_tokens = outputLimit(model, [...list, preamble], wanted);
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
  ];
  const affinity = compat.sessionAffinityFormat === "openrouter" ? "x-session-id" : "x-session-affinity";
  const headers = {
    ...keyHeader(options.apiKey, compat.apiKeyHeader),
    ...affinityHeaders(compat.sendSessionAffinityHeaders ? [affinity] : [], options),
    "anthropic-version": "2023-06-01",
    "anthropic-beta": betas.filter(Boolean).join(",") || undefined,
  };
  const path = /\/v1\/*(\?|$)/.test(model.baseUrl) ? "/messages" : "/v1/messages";
  return { path, headers, body: { fields, listName: "messages", list }, prefixHash };
}

function thinkingFields(
  compat: Compat,
  { level, word }: ChosenLevel,
  budget: number,
): Pick<Fields, "thinking" | "output_config"> {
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
