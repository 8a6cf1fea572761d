import { join } from "node:path";
import { atAccountAddress } from "../ai/providers/azure.ts";
import type { NativeProvider } from "../ai/providers/provider-object.ts";
import type { Model } from "../ai/types/model.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { errorOf } from "../base/errors.ts";
import { configValueVariables } from "../config/config-value.ts";
import type { CredentialStore } from "../config/credentials.ts";
import { getAgentDir, isOffline } from "../config/paths.ts";
import { type AuthStatus, Keyring } from "./keyring.ts";
import { LOCAL_PROVIDER, localModel } from "./local/model.ts";
import { readModelsFile } from "./models-file.ts";
import { nativeConfig } from "./native-provider.ts";
import { assertPriced } from "./pricing.ts";
import { Provider } from "./provider.ts";
import { mergeOverride, type ProviderConfig } from "./provider-config.ts";
import { ProviderSet } from "./provider-set.ts";

export interface ModelSources {
  agentDir?: string;
  /** `null` reads no file. */
  modelsPath?: string | null;
  authPath?: string;
  /** Takes the place of `auth.json`. */
  credentials?: CredentialStore;
}

export interface ModelsRefreshOptions {
  providers?: readonly string[];
  allowNetwork?: boolean;
  signal?: AbortSignal;
}

export interface ModelsRefreshResult {
  aborted: boolean;
  errors: ReadonlyMap<string, Error>;
}

/** The half of `ModelRuntime` that knows which models there are, and which of them can be used. */
export class ModelAccess {
  readonly diagnostics: Diagnostic[] = [];
  readonly agentDir: string;
  protected readonly keys: Keyring;
  readonly #providers = new ProviderSet();
  readonly #modelsPath: string | null;
  #loadError: string | undefined;

  constructor({ agentDir = getAgentDir(), modelsPath, authPath, credentials }: ModelSources) {
    this.agentDir = agentDir;
    this.keys = new Keyring(credentials ?? authPath ?? join(agentDir, "auth.json"));
    this.#modelsPath = modelsPath === undefined ? join(agentDir, "models.json") : modelsPath;
    if (this.#modelsPath) this.#providers.load(readModelsFile(this.#modelsPath, this.diagnostics));
  }

  /** `models` replaces the provider's list. Without it, a provider that is already known keeps its own. */
  registerProvider(id: string, config: ProviderConfig): void {
    this.#providers.register(id, config);
  }

  /** Registers a provider object, such as `createProvider` makes, in place of an earlier registration. */
  registerNativeProvider(provider: NativeProvider): void {
    const config = nativeConfig(provider);
    this.unregisterProvider(provider.id);
    this.registerProvider(provider.id, config);
  }

  unregisterProvider(id: string): void {
    this.#providers.unregister(id);
  }

  getRegisteredProviderIds(): readonly string[] {
    return [...this.#providers.registered.keys()];
  }

  getRegisteredProviderConfig(id: string): ProviderConfig | undefined {
    return this.#providers.registered.get(id);
  }

  /** Reads the files again, and asks each provider that has `refreshModels`. What fails stays as it was. */
  async refresh(options: ModelsRefreshOptions = {}): Promise<ModelsRefreshResult> {
    const { providers, allowNetwork = !isOffline(), signal = new AbortController().signal } = options;
    const errors = new Map<string, Error>();
    const attempt = (name: string, work: () => Promise<void>): Promise<unknown> =>
      work().catch((thrown: unknown) => errors.set(name, errorOf(thrown)));
    await attempt("models.json", async () => {
      if (this.#modelsPath) this.#providers.load(readModelsFile(this.#modelsPath, []));
    });
    await attempt("auth.json", () => this.keys.reload());
    this.#loadError = [...errors.values()].map(({ message }) => message).join("\n") || undefined;
    for (const [id, config] of this.#providers.registered) {
      if (!config.refreshModels || signal.aborted || providers?.includes(id) === false) continue;
      await attempt(id, async () => {
        const provider = this.providerOf(id);
        if (config.keyAuth && !this.keys.status(provider).configured) return;
        const credential = config.keyAuth
          ? ({ type: "api_key", key: (await this.keys.resolve(provider)).auth.apiKey } as const)
          : await this.keys.store.read(id);
        this.registerProvider(id, { models: await config.refreshModels?.({ credential, allowNetwork, signal }) });
      });
    }
    return { aborted: signal.aborted, errors };
  }

  /** What the last `refresh` found wrong in the files. */
  getError(): string | undefined {
    return this.#loadError;
  }

  getProviderIds(): string[] {
    return this.#providers.ids();
  }

  getProviders(): readonly Provider[] {
    return this.getProviderIds().flatMap((id) => this.getProvider(id) ?? []);
  }

  getProvider(id: string): Provider | undefined {
    return this.#providers.get(id);
  }

  getModels(provider?: string): readonly Model[] {
    return (provider ? [provider] : this.getProviderIds()).flatMap((id) => this.getProvider(id)?.getModels() ?? []);
  }

  getModel(provider: string, id: string): Model | undefined {
    if (!this.isInProcess(provider)) return this.getProvider(provider)?.getModel(id);
    const model = localModel(id);
    const overrides = this.#providers.localOverrides;
    return mergeOverride(model, (overrides[id] ?? overrides[model.name] ?? {}) as Partial<Model>);
  }

  /** A provider that the user named `local` keeps that name. */
  isInProcess(provider: string): boolean {
    return provider === LOCAL_PROVIDER && !this.getProvider(provider);
  }

  getProviderAuthStatus(provider: string): AuthStatus {
    const status = this.keys.status(this.providerOf(provider));
    return status.source || this.getProvider(provider) ? status : { configured: this.isInProcess(provider) };
  }

  /** Whether the provider has a key, or needs none. Runs no command. */
  hasConfiguredAuth(provider: string): boolean {
    return this.getProviderAuthStatus(provider).configured;
  }

  getAvailableSnapshot(): readonly Model[] {
    return this.getProviderIds().flatMap((id) => (this.hasConfiguredAuth(id) ? this.getModels(id) : []));
  }

  async getAvailable(provider?: string): Promise<readonly Model[]> {
    return this.getAvailableSnapshot().filter((model) => !provider || model.provider === provider);
  }

  /** The providers whose stored credential is a subscription sign-in, which Pinion cannot use. */
  getSubscriptionIds(): string[] {
    return this.keys.subscriptions();
  }

  /** The environment variables that stored and configured keys and headers read. The model's shell must not see them. */
  getSecretVariables(): string[] {
    const values = this.#providers.configuredIds().flatMap((id) => {
      const { apiKey = "", headers, models = [], modelOverrides = {} } = this.providerOf(id).config;
      const holders = [{ headers }, ...models, ...Object.values(modelOverrides)];
      return [apiKey, ...holders.flatMap((holder) => Object.values(holder.headers ?? {}))];
    });
    const own = [...this.#providers.registered.values()].flatMap(({ keyAuth }) => keyAuth?.variables ?? []);
    return [...values.flatMap(configValueVariables), ...own, ...this.keys.variables()];
  }

  /** Throws a `UsageError` that names the missing key or address, if one is missing. */
  assertUsable(model: Model): void {
    this.keys.assertConfigured(this.providerOf(model.provider));
    atAccountAddress(model, this.keys.envOf(model.provider));
  }

  /** Throws a `UsageError` if a cost limit could never trip on this model. */
  assertPriced(model: Model): void {
    assertPriced(model, this.getProvider(model.provider));
  }

  /** A program may bring a model of a provider that nothing describes. */
  protected providerOf(id: string): Provider {
    return this.getProvider(id) ?? new Provider(id);
  }
}
