import type {
  Content,
  FunctionCallingConfigMode,
  FunctionDeclaration,
  GenerationConfig,
  ThinkingConfig,
  ThinkingLevel,
  Tool,
  ToolConfig,
} from "@google/genai";
import type { WireRequest } from "../../http/exchange.ts";
import { keyHeader } from "../../http/headers.ts";
import { outputLimit, serialise } from "../../http/serialise.ts";
import { geminiFamily } from "../../providers/families.ts";
import { resolveCompat } from "../../providers/server-quirks.ts";
import type { RepairedHistory } from "../../repair.ts";
import { getSystemMessageText } from "../../transcript.ts";
import type { Compat } from "../../types/compat.ts";
import type { Model } from "../../types/model.ts";
import type { StreamOptions } from "../../types/request.ts";
import { type ChosenLevel, chooseLevel, fitBudget, thinkingBudget } from "../thinking.ts";
import { portableSchema, wireToolName } from "../tool-schema.ts";
import { contents } from "./contents.ts";

interface Fields {
  systemInstruction: Content | undefined;
  tools: Tool[] | undefined;
  toolConfig: ToolConfig | undefined;
  generationConfig: GenerationConfig;
}

/** The range that every Gemini 2.5 model accepts. */
const MIN_BUDGET = 512;
const MAX_BUDGET = 24_576;
/** Leaves the budget to the model. */
const AUTOMATIC = -1;

export function geminiRequest(model: Model, history: RepairedHistory, options: StreamOptions): WireRequest {
  const family = geminiFamily(model.id);
  const compat = resolveCompat(model, { apiKeyHeader: "x-goog-api-key", ...family.compat });
  const list = contents(history, compat);
  const prompt = history.system && getSystemMessageText(history.system);
  const functionDeclarations = (history.system?.toolsAdded ?? []).map(
    ({ name, description, parameters }): FunctionDeclaration => ({
      name: wireToolName(name),
      description,
      parametersJsonSchema: portableSchema(parameters),
    }),
  );
  const hasTools = functionDeclarations.length > 0;
  const mode = options.toolChoice?.toUpperCase() as FunctionCallingConfigMode | undefined;
  const maxOutputTokens = outputLimit(model, [...list, serialise({ prompt, functionDeclarations })], options.maxTokens);
  const chosen = chooseLevel(model, family.levels, options);
  const fields: Fields = {
    systemInstruction: prompt ? { parts: [{ text: prompt }] } : undefined,
    tools: hasTools ? [{ functionDeclarations }] : undefined,
    toolConfig: hasTools && mode ? { functionCallingConfig: { mode } } : undefined,
    generationConfig: {
      maxOutputTokens,
      temperature: compat.supportsTemperature === false ? undefined : options.temperature,
      thinkingConfig: model.reasoning ? thinkingConfig(compat, chosen, options, maxOutputTokens) : undefined,
    },
  };
  const name = encodeURIComponent(model.id.replace(/^models\//, ""));
  return {
    path: `/models/${name}:streamGenerateContent?alt=sse`,
    headers: keyHeader(options.apiKey, compat.apiKeyHeader),
    body: { fields, listName: "contents", list },
  };
}

function thinkingConfig(
  compat: Compat,
  { level, word }: ChosenLevel,
  options: StreamOptions,
  maxTokens: number,
): ThinkingConfig {
  const includeThoughts = options.reasoning ? true : undefined;
  if (compat.thinkingConfig === "level") {
    return {
      includeThoughts,
      thinkingLevel: (word ?? (level === "off" ? "low" : level)).toUpperCase() as ThinkingLevel,
    };
  }
  const wanted = thinkingBudget(level, options.thinkingBudgets);
  if (wanted === 0) return { thinkingBudget: 0 };
  const budget = Math.min(MAX_BUDGET, Math.max(MIN_BUDGET, fitBudget(wanted, maxTokens)));
  return { includeThoughts, thinkingBudget: wanted === AUTOMATIC ? AUTOMATIC : budget };
}
