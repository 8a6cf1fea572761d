import { type ProviderStreamOptions, toSimpleOptions } from "../ai/api-options.ts";
import type { AuthResult, NativeProvider } from "../ai/providers/provider-object.ts";
import type { AssistantMessageEventStream } from "../ai/stream/event-stream.ts";
import type { AssistantMessage } from "../ai/types/messages.ts";
import type { Model } from "../ai/types/model.ts";
import type { Context, StreamOptions } from "../ai/types/request.ts";
import { messageOf } from "../base/errors.ts";
import type { AuthStatus } from "./keyring.ts";
import type { ModelRuntime, ModelsRefreshOptions, ModelsRefreshResult } from "./model-runtime.ts";
import type { Provider, ProviderConfig } from "./provider.ts";
import type { VirtualModelDefinition } from "./virtual-models.ts";

export type ResolvedRequestAuth =
  ({ ok: true } & AuthResult["auth"] & Pick<AuthResult, "env">) | { ok: false; error: string };

type ModelType = "chat" | "image" | "classifier";

/** A `ModelRuntime` under the names that Pi's extensions use. */
export class ModelRegistry {
  readonly #runtime: ModelRuntime;
  readonly #ownVirtualModel: ((model: Model) => VirtualModelDefinition | undefined) | undefined;

  /** `ownVirtualModel` finds one session's instance of a router, where several sessions share the runtime. */
  constructor(runtime: ModelRuntime, ownVirtualModel?: (model: Model) => VirtualModelDefinition | undefined) {
    this.#ownVirtualModel = ownVirtualModel;
    this.#runtime = runtime;
  }

  /** Private in Pi's types, but published packages read it to give a child session or a side request the same providers. */
  get runtime(): ModelRuntime {
    return this.#runtime;
  }

  getAll(): Model[] {
    return [...this.#runtime.getModels()];
  }

  getAvailable(): Model[] {
    return [...this.#runtime.getAvailableSnapshot()];
  }

  find(provider: string, modelId: string): Model | undefined {
    return this.#runtime.getModel(provider, modelId);
  }

  /** Pinion has only chat models, so a search for any other type finds none. */
  findOfType(type: ModelType, provider: string, modelId: string): Model | undefined {
    return type === "chat" ? this.find(provider, modelId) : undefined;
  }

  getModelOfType(type: ModelType, provider: string, modelId: string): Model | undefined {
    return this.findOfType(type, provider, modelId);
  }

  getModelsOfType(type: ModelType, provider?: string): readonly Model[] {
    return type === "chat" ? this.#runtime.getModels(provider) : [];
  }

  async getAvailableOfType(type: ModelType, provider?: string): Promise<readonly Model[]> {
    return type === "chat" ? this.#runtime.getAvailable(provider) : [];
  }

  getProvider(provider: string): Provider | undefined {
    return this.#runtime.getProvider(provider);
  }

  getProviderDisplayName(provider: string): string {
    return this.getProvider(provider)?.name ?? provider;
  }

  hasConfiguredAuth(model: Model): boolean {
    return this.#runtime.hasConfiguredAuth(model.provider);
  }

  /** The environment variables that hold the keys of configured providers. Keep them from the programs that you start. */
  getSecretVariables(): string[] {
    return this.#runtime.getSecretVariables();
  }

  isUsingOAuth(model: Model): boolean {
    return this.#runtime.isUsingOAuth(model.provider);
  }

  getProviderAuthStatus(provider: string): AuthStatus {
    return this.#runtime.getProviderAuthStatus(provider);
  }

  getProviderAuth(provider: string): Promise<AuthResult | undefined> {
    return this.#runtime.getAuth(provider);
  }

  async getApiKeyForProvider(provider: string): Promise<string | undefined> {
    return (await this.getProviderAuth(provider).catch(() => undefined))?.auth.apiKey;
  }

  getApiKeyAndHeaders(model: Model): Promise<ResolvedRequestAuth> {
    return this.#runtime.requireAuth(model.provider, model.id).then(
      ({ auth, env }) => ({ ok: true, ...auth, env }),
      (thrown: unknown) => ({ ok: false, error: messageOf(thrown) }),
    );
  }

  stream(model: Model, context: Context, options?: ProviderStreamOptions): AssistantMessageEventStream {
    return this.streamSimple(model, context, toSimpleOptions(options));
  }

  streamSimple(model: Model, context: Context, options?: StreamOptions): AssistantMessageEventStream {
    const own = this.#ownVirtualModel?.(model);
    if (own) return this.#runtime.streamRouted(model, context, options ?? {}, own);
    return this.#runtime.streamSimple(model, context, options);
  }

  complete(model: Model, context: Context, options?: ProviderStreamOptions): Promise<AssistantMessage> {
    return this.stream(model, context, options).result();
  }

  registerProvider(provider: string, config: ProviderConfig): void {
    this.#runtime.registerProvider(provider, config);
  }

  unregisterProvider(provider: string): void {
    this.#runtime.unregisterProvider(provider);
  }

  registerVirtualModel<TState>(definition: VirtualModelDefinition<TState>): void {
    this.#runtime.registerVirtualModel(definition);
  }

  unregisterVirtualModel(provider: string, id: string): void {
    this.#runtime.unregisterVirtualModel(provider, id);
  }

  getRegisteredProviderIds(): readonly string[] {
    return this.#runtime.getRegisteredProviderIds();
  }

  getRegisteredProviderConfig(provider: string): ProviderConfig | undefined {
    return this.#runtime.getRegisteredProviderConfig(provider);
  }

  getRegisteredNativeProvider(provider: string): NativeProvider | undefined {
    return this.#runtime.getRegisteredNativeProvider(provider);
  }

  refresh(options?: ModelsRefreshOptions): Promise<ModelsRefreshResult> {
    return this.#runtime.refresh(options);
  }

  getError(): string | undefined {
    return this.#runtime.getError();
  }
}
