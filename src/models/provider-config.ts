import type { Compat } from "../ai/compat.ts";
import type { Api, Model, ModelCost } from "../ai/model.ts";
import type { StreamFunction } from "../ai/request.ts";
import { UsageError } from "../base/errors.ts";

export type ModelOverride = Partial<Omit<Model, "id" | "provider" | "cost">> & { cost?: Partial<ModelCost> };
export type ModelConfig = ModelOverride & { id: string; type?: string };

/** One entry of `models.json`, or a provider that a program registers. */
export interface ProviderConfig {
  name?: string;
  baseUrl?: string;
  api?: Api;
  /** A literal, `$VARIABLE` or `!command`, as are the headers' values. Without one, no key is needed. */
  apiKey?: string;
  headers?: Record<string, string>;
  /** Sends the key as `Authorization: Bearer` too, whatever the wire API's own header is. */
  authHeader?: boolean;
  compat?: Compat;
  models?: ModelConfig[];
  modelOverrides?: Record<string, ModelOverride>;
  /** Answers in place of a wire API. */
  streamSimple?: StreamFunction;
}

const DEFAULTS = {
  input: ["text"],
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  contextWindow: 128_000,
  maxTokens: 16_384,
  reasoning: false,
} satisfies Partial<Model>;

/** The provider's chat models. Headers are left out: they may hold secrets, and models are shown to clients. */
export function modelsOf(provider: string, config: ProviderConfig): Model[] {
  const chatModels = config.models?.filter(({ type = "chat" }) => type === "chat") ?? [];
  return chatModels.map((entry) => buildModel(provider, config, entry));
}

export function buildModel(provider: string, config: ProviderConfig, entry: ModelConfig): Model {
  const { id, type: _type, ...own } = entry;
  const { api, baseUrl, compat } = config;
  const layers: ModelOverride[] = [
    DEFAULTS,
    { name: id, api, baseUrl, compat },
    own,
    config.modelOverrides?.[id] ?? {},
  ];
  const { headers: _headers, ...model } = layers.reduce(mergeOverride, {});
  const missing = config.streamSimple ? undefined : (["api", "baseUrl"] as const).find((field) => !model[field]);
  if (missing)
    throw new UsageError(`Model "${provider}/${id}" needs "${missing}". Set it on the model or on its provider.`);
  return { id, api: provider, baseUrl: "", ...model, provider } as Model;
}

/** The headers for one model, before their values are resolved. */
export function headersOf(config: ProviderConfig, id: string): Record<string, string> {
  const own = config.models?.find((model) => model.id === id)?.headers;
  return { ...config.headers, ...own, ...config.modelOverrides?.[id]?.headers };
}

/** Objects merge field by field. Any other value replaces the earlier one. */
function mergeOverride(base: ModelOverride, override: ModelOverride): ModelOverride {
  const merged: Record<string, unknown> = { ...base };
  for (const [field, value] of Object.entries(override)) {
    if (value === undefined) continue;
    const isObject = typeof value === "object" && !Array.isArray(value);
    merged[field] = isObject ? { ...(merged[field] as object), ...value } : value;
  }
  return merged;
}
