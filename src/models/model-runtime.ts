import { join } from "node:path";
import { deferStream } from "../ai/defer-stream.ts";
import type { AssistantMessageEventStream } from "../ai/event-stream.ts";
import type { AssistantMessage } from "../ai/messages.ts";
import type { Model } from "../ai/model.ts";
import type { Context, StreamOptions } from "../ai/request.ts";
import { streamSimple } from "../ai/stream.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { UsageError } from "../base/errors.ts";
import { configValueIsSet, configValueVariables, resolveConfigValue } from "../config/config-value.ts";
import { getAgentDir, isOffline } from "../config/paths.ts";
import type { LocalModels } from "./local/engine.ts";
import { LOCAL_PROVIDER, localModel } from "./local/model.ts";
import type { LocalProgress } from "./local/progress.ts";
import { readModelsFile } from "./models-file.ts";
import { buildModel, headersOf, modelsOf, type ProviderConfig } from "./provider-config.ts";

export interface CreateModelRuntimeOptions {
  agentDir?: string;
  /** `null` reads no file. */
  modelsPath?: string | null;
  /** Refuses to download a local model. The default follows `PI_OFFLINE`. */
  offline?: boolean;
  onLocalProgress?: (progress: LocalProgress) => void;
}

/** The models that can be used, their keys, and the way to each. One runtime can serve many sessions. */
export class ModelRuntime {
  readonly diagnostics: Diagnostic[] = [];
  readonly #providers = new Map<string, { config: ProviderConfig; models: Model[] }>();
  readonly #runtimeKeys = new Map<string, string>();
  readonly #options: CreateModelRuntimeOptions & { agentDir: string };
  #local: Promise<LocalModels> | undefined;

  constructor(options: CreateModelRuntimeOptions = {}) {
    this.#options = { ...options, agentDir: options.agentDir ?? getAgentDir() };
    const { modelsPath = join(this.#options.agentDir, "models.json") } = options;
    const providers = modelsPath ? readModelsFile(modelsPath, this.diagnostics) : {};
    for (const [id, config] of Object.entries(providers)) this.registerProvider(id, config);
  }

  static async create(options: CreateModelRuntimeOptions = {}): Promise<ModelRuntime> {
    return new ModelRuntime(options);
  }

  registerProvider(id: string, config: ProviderConfig): void {
    this.#providers.set(id, { config, models: modelsOf(id, config) });
  }

  getProviderIds(): string[] {
    return [...this.#providers.keys()];
  }

  getModels(provider?: string): readonly Model[] {
    if (provider) return this.#providers.get(provider)?.models ?? [];
    return [...this.#providers.values()].flatMap(({ models }) => models);
  }

  getModel(provider: string, id: string): Model | undefined {
    if (this.isInProcess(provider)) return localModel(id);
    return this.getModels(provider).find((model) => model.id === id);
  }

  /** A model that the provider does not list, with the provider's defaults. */
  getUnlistedModel(provider: string, id: string): Model | undefined {
    const known = this.#providers.get(provider);
    return known && buildModel(provider, known.config, { id });
  }

  /** A provider that the user named `local` keeps that name. */
  isInProcess(provider: string): boolean {
    return provider === LOCAL_PROVIDER && !this.#providers.has(provider);
  }

  /** Whether the provider has a key, or needs none. Runs no command. */
  hasConfiguredAuth(provider: string): boolean {
    if (this.isInProcess(provider) || this.#runtimeKeys.has(provider)) return true;
    const config = this.#providers.get(provider)?.config;
    return config !== undefined && (!config.apiKey || configValueIsSet(config.apiKey));
  }

  getAvailableSnapshot(): readonly Model[] {
    return this.getProviderIds().flatMap((id) => (this.hasConfiguredAuth(id) ? this.getModels(id) : []));
  }

  async getAvailable(provider?: string): Promise<readonly Model[]> {
    return this.getAvailableSnapshot().filter((model) => !provider || model.provider === provider);
  }

  /** A key for this runtime alone. It is never stored. */
  async setRuntimeApiKey(provider: string, apiKey: string): Promise<void> {
    this.#runtimeKeys.set(provider, apiKey);
  }

  /** The environment variables that configured keys and headers read. The model's shell must not see them. */
  getSecretVariables(): string[] {
    return [...this.#providers.values()].flatMap(({ config, models }) => {
      const headers = models.flatMap((model) => Object.values(headersOf(config, model.id)));
      return [config.apiKey ?? "", ...headers].flatMap(configValueVariables);
    });
  }

  /** Throws a `UsageError` that names the missing key, if one is missing. */
  assertUsable(model: Model): void {
    const apiKey = this.#providers.get(model.provider)?.config.apiKey;
    if (apiKey && !this.hasConfiguredAuth(model.provider)) throw unresolved(`The key of "${model.provider}"`, apiKey);
  }

  /** As `assertUsable`, and a local model is downloaded now if it is not here yet. */
  async prepare(model: Model, signal?: AbortSignal): Promise<void> {
    this.assertUsable(model);
    if (this.isInProcess(model.provider)) await (await this.#localModels()).prepare(model, signal);
  }

  /** Streams one reply, with the provider's key and headers. */
  streamSimple(model: Model, context: Context, options: StreamOptions = {}): AssistantMessageEventStream {
    return deferStream(model, options, async () => {
      if (this.isInProcess(model.provider)) return (await this.#localModels()).stream(model, context, options);
      const config = this.#providers.get(model.provider)?.config ?? {};
      const given = options.apiKey ?? this.#runtimeKeys.get(model.provider);
      const apiKey = given ?? (config.apiKey && (await resolveSecret(`The key of "${model.provider}"`, config.apiKey)));
      const headers: Record<string, string> = config.authHeader && apiKey ? { authorization: `Bearer ${apiKey}` } : {};
      for (const [name, value] of Object.entries(headersOf(config, model.id))) {
        headers[name] = await resolveSecret(`The header ${name} of "${model.provider}"`, value);
      }
      const stream = config.streamSimple ?? streamSimple;
      return stream(model, context, { ...options, apiKey, headers: { ...headers, ...options.headers } });
    });
  }

  completeSimple(model: Model, context: Context, options?: StreamOptions): Promise<AssistantMessage> {
    return this.streamSimple(model, context, options).result();
  }

  /** Unloads any local model. */
  async dispose(): Promise<void> {
    const local = this.#local;
    this.#local = undefined;
    await (await local)?.dispose();
  }

  #localModels(): Promise<LocalModels> {
    const { agentDir, offline = isOffline(), onLocalProgress: onProgress } = this.#options;
    this.#local ??= import("./local/engine.ts").then(
      ({ LocalModels }) => new LocalModels({ agentDir, offline, onProgress }),
    );
    return this.#local;
  }
}

async function resolveSecret(what: string, value: string): Promise<string> {
  const resolved = await resolveConfigValue(value);
  if (resolved === undefined) throw unresolved(what, value);
  return resolved;
}

function unresolved(what: string, value: string): UsageError {
  const unset = configValueVariables(value).filter((name) => !process.env[name]);
  const cause =
    unset.length > 0 ? `set ${unset.join(" and ")}` : "its command in models.json failed or printed nothing";
  return new UsageError(`${what} is missing: ${cause}.`);
}
