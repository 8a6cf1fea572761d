import type { ApiKeyAuth, RefreshModelsContext } from "../ai/providers/provider-object.ts";
import type { Compat } from "../ai/types/compat.ts";
import type { Api, Model, ModelCost } from "../ai/types/model.ts";
import type { StreamFunction } from "../ai/types/request.ts";
import { isRecord } from "../base/json/json.ts";
import type { Credential } from "../config/credentials.ts";

export type ModelOverride = Partial<Omit<Model, "id" | "provider" | "cost">> & { cost?: Partial<ModelCost> };
export type ModelConfig = ModelOverride & { id: string; type?: string };

/** One entry of `models.json`, or a provider that a program registers. */
export interface ProviderConfig {
  name?: string;
  baseUrl?: string;
  api?: Api;
  /** A literal, `$VARIABLE` or `!command`, as are the headers' values. A server may need none. */
  apiKey?: string;
  headers?: Record<string, string>;
  /** Sends the key as `Authorization: Bearer` too, whatever the wire API's own header is. */
  authHeader?: boolean;
  /** A provider object's own way of finding its key. */
  keyAuth?: ApiKeyAuth;
  compat?: Compat;
  models?: ModelConfig[];
  modelOverrides?: Record<string, ModelOverride>;
  /** Answers in place of a wire API. */
  streamSimple?: StreamFunction;
  /** Asked by `ModelRuntime.refresh` for the current list of models. */
  refreshModels?(context: Omit<RefreshModelsContext, "publish"> & { credential?: Credential }): Promise<ModelConfig[]>;
  getDefaultModelId?(): string | undefined;
}

/** Objects merge field by field. Any other value replaces the earlier one. */
export function mergeOverride<T extends object>(base: T, override: Partial<T>): T {
  const merged = { ...base } as Record<string, unknown>;
  for (const [field, value] of Object.entries(override)) {
    if (value !== undefined) merged[field] = isRecord(value) ? { ...(merged[field] as object), ...value } : value;
  }
  return merged as T;
}
