import type {
  FunctionTool,
  ResponseCreateParamsStreaming,
  ResponseInputItem,
} from "openai/resources/responses/responses";
import type { ReasoningEffort } from "openai/resources/shared";
import type { WireRequest } from "../../http/exchange.ts";
import { affinityHeaders, keyHeader } from "../../http/headers.ts";
import { outputLimit, serialise } from "../../http/serialise.ts";
import { gptFamily } from "../../providers/families.ts";
import { resolveCompat } from "../../providers/server-quirks.ts";
import type { RepairedHistory } from "../../repair.ts";
import { getSystemMessageText } from "../../transcript.ts";
import type { Compat } from "../../types/compat.ts";
import type { Tool } from "../../types/messages.ts";
import type { Model } from "../../types/model.ts";
import type { StreamOptions } from "../../types/request.ts";
import { chooseLevel, samplingParams } from "../thinking.ts";
import { portableSchema, wireToolName } from "../tool-schema.ts";
import { inputItems } from "./items.ts";

type Fields = Omit<ResponseCreateParamsStreaming, "input">;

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

export function responsesRequest(model: Model, history: RepairedHistory, options: StreamOptions): WireRequest {
  const family = gptFamily(model.id);
  const apiKeyHeader = model.api === "azure-openai-responses" ? "api-key" : undefined;
  const compat = resolveCompat(model, { ...USUAL, apiKeyHeader, ...family.compat });
  const list = inputItems(history, compat);
  const prompt = history.system && getSystemMessageText(history.system);
  const role = model.reasoning && compat.supportsDeveloperRole ? "developer" : "system";
  if (prompt) list.unshift(serialise({ role, content: prompt } satisfies ResponseInputItem));
  const tools = (history.system?.toolsAdded ?? []).map((tool) => declare(tool, compat));
  const limit = Math.max(MIN_OUTPUT_TOKENS, outputLimit(model, [...list, serialise(tools)], options.maxTokens));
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
  return { path: pathOf(model), headers, body: { fields: { ...standard, ...sampling }, listName: "input", list } };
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
