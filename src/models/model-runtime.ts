import { type ProviderStreamOptions, toSimpleOptions } from "../ai/api-options.ts";
import { Trace } from "../ai/http/trace.ts";
import { deferStream } from "../ai/stream/defer-stream.ts";
import type { AssistantMessageEventStream } from "../ai/stream/event-stream.ts";
import type { AssistantMessage } from "../ai/types/messages.ts";
import type { Model } from "../ai/types/model.ts";
import type { Context, StreamFunction, StreamOptions } from "../ai/types/request.ts";
import { UsageError } from "../base/errors.ts";
import type { Credential, CredentialInfo } from "../config/credentials.ts";
import { isOffline } from "../config/paths.ts";
import type { AuthResult } from "./keyring.ts";
import type { LocalModels } from "./local/engine.ts";
import type { LocalProgress } from "./local/progress.ts";
import { ModelAccess, type ModelSources } from "./model-access.ts";
import { findProvider } from "./model-name.ts";
import { send } from "./send.ts";

export interface CreateModelRuntimeOptions extends ModelSources {
  /** Refuses to download a local model. The default follows `PI_OFFLINE`. */
  offline?: boolean;
  onLocalProgress?: (progress: LocalProgress) => void;
  /** A file to which each request and response is added, without secrets. */
  tracePath?: string;
}

export interface AuthInteraction {
  prompt(prompt: { type: "secret"; message: string }): Promise<string>;
}

/** The models that can be used, their keys, and the way to each. One runtime can serve many sessions. */
export class ModelRuntime extends ModelAccess {
  readonly #options: CreateModelRuntimeOptions;
  readonly #trace: Trace | undefined;
  #local: Promise<LocalModels> | undefined;

  constructor(options: CreateModelRuntimeOptions = {}) {
    super(options);
    this.#options = options;
    this.#trace = options.tracePath === undefined ? undefined : new Trace(options.tracePath);
  }

  static async create(options: CreateModelRuntimeOptions = {}): Promise<ModelRuntime> {
    const runtime = new ModelRuntime(options);
    if (options.credentials) await runtime.keys.reload();
    return runtime;
  }

  /** A key for this runtime alone. It is never stored. */
  async setRuntimeApiKey(provider: string, apiKey: string): Promise<void> {
    this.keys.setRuntimeKey(provider, apiKey);
  }

  async removeRuntimeApiKey(provider: string): Promise<void> {
    this.keys.setRuntimeKey(provider, undefined);
  }

  /** Asks for a key, and stores it. */
  async login(provider: string, type: Credential["type"], interaction: AuthInteraction): Promise<Credential> {
    const { id, name } = this.providerOf(findProvider(this, provider));
    if (type !== "api_key") throw new UsageError("Pinion has no subscription sign-in. Use an API key.");
    const key = (await interaction.prompt({ type: "secret", message: `API key for ${name}` })).trim();
    if (!key) throw new UsageError("The key is empty, so nothing was stored.");
    if (/[^!-~]/.test(key))
      throw new UsageError("The key holds a space, a line break or a character outside ASCII. Give the key alone.");
    return this.keys.save(id, key);
  }

  /** Removes the stored key, and says whether there was one. Variables and `models.json` stay as they are. */
  async logout(provider: string): Promise<boolean> {
    return this.keys.remove((await this.keys.store.read(provider)) ? provider : findProvider(this, provider));
  }

  listCredentials(): Promise<readonly CredentialInfo[]> {
    return this.keys.store.list();
  }

  /** Where the provider's key comes from, if it can be used. Runs no command. */
  async checkAuth(provider: string): Promise<{ type: "api_key"; source?: string } | undefined> {
    await this.keys.reload(provider);
    const { configured, label } = this.getProviderAuthStatus(provider);
    return configured ? { type: "api_key", source: label } : undefined;
  }

  /** The key and headers that a request would carry. Rejects when a key's command fails. */
  async getAuth(target: string | Model, { apiKey }: { apiKey?: string } = {}): Promise<AuthResult | undefined> {
    const { provider, id } = typeof target === "string" ? { provider: target, id: undefined } : target;
    if (apiKey === undefined && !(await this.checkAuth(provider))) return undefined;
    return this.keys.resolve(this.providerOf(provider), id, apiKey);
  }

  /** As `getAuth`, but a missing key is a `UsageError` that says how to give one. */
  requireAuth(provider: string, modelId?: string): Promise<AuthResult> {
    return this.keys.resolve(this.providerOf(provider), modelId);
  }

  /** As `assertUsable`. Also runs a key's command, and downloads a local model that is not here yet. */
  async prepare(model: Model, signal?: AbortSignal): Promise<void> {
    if (this.isInProcess(model.provider)) return (await this.#localModels()).prepare(model, signal);
    await this.requireAuth(model.provider, model.id);
    this.assertUsable(model);
  }

  /** Streams one reply, with the provider's key and headers. */
  streamSimple(model: Model, context: Context, options: StreamOptions = {}): AssistantMessageEventStream {
    if (this.isInProcess(model.provider))
      return deferStream(model, options, async () => (await this.#localModels()).stream(model, context, options));
    const observe = (stream: StreamFunction, secrets: string[]): StreamFunction =>
      this.#trace?.around(stream, [...secrets, ...this.#otherKeys()]) ?? stream;
    return send({ provider: this.providerOf(model.provider), keys: this.keys, observe }, model, context, options);
  }

  stream(model: Model, context: Context, options?: ProviderStreamOptions): AssistantMessageEventStream {
    return this.streamSimple(model, context, toSimpleOptions(options));
  }

  completeSimple(model: Model, context: Context, options?: StreamOptions): Promise<AssistantMessage> {
    return this.streamSimple(model, context, options).result();
  }

  complete(model: Model, context: Context, options?: ProviderStreamOptions): Promise<AssistantMessage> {
    return this.stream(model, context, options).result();
  }

  /** Unloads any local model. */
  async dispose(): Promise<void> {
    const local = this.#local;
    this.#local = undefined;
    await (await local)?.dispose();
  }

  /** A conversation may quote any of them, as when the model reads a file of keys. */
  #otherKeys(): string[] {
    const providers = this.getProviders();
    const names = [
      ...this.getSecretVariables(),
      ...providers.flatMap(({ builtIn }) => [...(builtIn?.keyVariables ?? []), builtIn?.bearer?.variable ?? []].flat()),
    ];
    const configured = providers.flatMap(({ config }) => config.apiKey ?? []);
    return [...names.flatMap((name) => process.env[name]?.trim() ?? []), ...configured, ...this.keys.written()];
  }

  #localModels(): Promise<LocalModels> {
    const { offline = isOffline(), onLocalProgress: onProgress } = this.#options;
    this.#local ??= import("./local/engine.ts").then(
      ({ LocalModels }) => new LocalModels({ agentDir: this.agentDir, offline, onProgress }),
    );
    return this.#local;
  }
}
