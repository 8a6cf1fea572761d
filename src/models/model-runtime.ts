import { join } from "node:path";
import { type ProviderStreamOptions, toSimpleOptions } from "../ai/api-options.ts";
import { tapped } from "../ai/http/tap.ts";
import { Trace } from "../ai/http/trace.ts";
import { withAzureEndpoint } from "../ai/providers/azure.ts";
import { CLOUD_SECRET_VARIABLES } from "../ai/providers/clouds.ts";
import type { AuthInteraction, LoginOptions } from "../ai/providers/oauth.ts";
import type { AuthResult, NativeProvider } from "../ai/providers/provider-object.ts";
import { deferStream } from "../ai/stream/defer-stream.ts";
import type { AssistantMessageEventStream } from "../ai/stream/event-stream.ts";
import { hasBuiltInApi, streamOverApi } from "../ai/stream/stream.ts";
import { normalizeContext } from "../ai/transcript.ts";
import type { AssistantMessage, Message } from "../ai/types/messages.ts";
import type { Model } from "../ai/types/model.ts";
import type { Context, StreamFunction, StreamOptions } from "../ai/types/request.ts";
import { isVirtualModel } from "../ai/types/virtual.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { errorOf, orElse, UsageError } from "../base/errors.ts";
import { groupedBy } from "../base/group.ts";
import { configValueVariables } from "../config/config-value.ts";
import type { Credential, CredentialInfo, CredentialStore } from "../config/credentials.ts";
import { getAgentDir, isOffline, resolvePath } from "../config/paths.ts";
import { askForKey } from "./key-login.ts";
import { type ApiKeys, type AuthStatus, Keyring } from "./keyring.ts";
import type { LocalModels } from "./local/engine.ts";
import { LOCAL_PROVIDER, localModel } from "./local/model.ts";
import type { LocalProgress } from "./local/progress.ts";
import { modelListsPath, readModelLists } from "./model-lists-file.ts";
import { findProvider } from "./model-name.ts";
import { readModelsFile } from "./models-file.ts";
import { nativeConfig } from "./native-provider.ts";
import { assertPriced, mergeOverride, Provider, type ProviderConfig, ProviderSet } from "./provider.ts";
import type { Recorder, Sending } from "./recording/recorder.ts";
import type { Replay } from "./recording/replay.ts";
import { partsOf, secretsInConfig } from "./secret-values.ts";
import { send } from "./send.ts";
import {
  assertVirtualModel,
  type ModelRoute,
  type ResolveModelOptions,
  type VirtualModelDefinition,
} from "./virtual-models.ts";

export interface CreateModelRuntimeOptions {
  agentDir?: string;
  /** `null` reads no file. */
  modelsPath?: string | null;
  authPath?: string;
  /** Takes the place of `auth.json`, and keeps the sign-ins too. */
  credentials?: CredentialStore;
  /** Refuses to download a local model. The default follows `PI_OFFLINE`. */
  offline?: boolean;
  onLocalProgress?: (progress: LocalProgress) => void;
  /** A file to which each request and response is added, without secrets. */
  tracePath?: string;
  /** @internal See `withApiKeys`. */
  view?: { base: ModelRuntime; keys: ApiKeys };
}

/** See docs/testing.md. */
export interface RecordingOptions {
  /** A file that keeps each request and reply, without secrets, in place of an earlier recording. */
  recordPath?: string;
  /** A recording or a script that answers every request, in place of any model. */
  replayPath?: string;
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

/**
 * The models that can be used, their keys, and the way to each. One runtime can serve many sessions. A `ProviderSet`
 * holds the providers, a `Keyring` finds their keys, and `send` or `LocalModels` makes the requests.
 */
export class ModelRuntime {
  readonly diagnostics: Diagnostic[] = [];
  readonly agentDir: string;
  readonly #keys: Keyring;
  readonly #providers: ProviderSet;
  /** The runtime of which this is one session's view. */
  readonly #base: ModelRuntime | undefined;
  readonly #modelsPath: string | null;
  #loadError: string | undefined;
  readonly #options: CreateModelRuntimeOptions;
  /** @internal The files that hold what was sent to models, which a sandbox hides. */
  readonly privateFiles: string[];
  readonly #trace: Trace | undefined;
  #recorder: Recorder | undefined;
  /** @internal What answers in place of the models, if anything does. */
  replay: Replay | undefined;
  #local: Promise<LocalModels> | undefined;

  constructor(options: CreateModelRuntimeOptions = {}) {
    const { agentDir = getAgentDir(), modelsPath, authPath, credentials, view } = options;
    this.agentDir = agentDir;
    this.#base = view?.base;
    this.#providers = view ? view.base.#providers : new ProviderSet((provider) => this.#keys.signInOf(provider));
    this.#keys = view
      ? view.base.#keys.withSessionKeys(view.keys)
      : Keyring.open(credentials ?? authPath ?? join(agentDir, "auth.json"), agentDir);
    this.#modelsPath = modelsPath === undefined ? join(agentDir, "models.json") : modelsPath;
    if (!view) this.#loadModels(this.diagnostics);
    this.#options = options;
    this.privateFiles = options.tracePath === undefined ? [] : [resolvePath(options.tracePath, ".")];
    if (view) {
      this.privateFiles = view.base.privateFiles;
      this.#trace = view.base.#trace;
      this.#recorder = view.base.#recorder;
      this.replay = view.base.replay;
    } else if (options.tracePath !== undefined) this.#trace = new Trace(options.tracePath);
  }

  static async create(options: CreateModelRuntimeOptions & RecordingOptions = {}): Promise<ModelRuntime> {
    const runtime = new ModelRuntime(options);
    if (options.credentials) await runtime.#keys.reload();
    await runtime.openRecording(options);
    return runtime;
  }

  /** @internal Before the first session is made. Work that `continues` adds to its earlier recording. */
  async openRecording({ recordPath, replayPath }: RecordingOptions, continues = false): Promise<void> {
    const given = recordPath ?? replayPath;
    if (given === undefined) return;
    if (!given) throw new UsageError("The name of the file to record or replay is empty.");
    if (recordPath && replayPath !== undefined) throw new UsageError("Give recordPath or replayPath, not both.");
    const path = resolvePath(given, ".");
    const { tracePath } = this.#options;
    if (tracePath && resolvePath(tracePath, ".") === path)
      throw new UsageError(`A trace would damage ${path}, which is recorded or replayed. Give it its own file.`);
    this.privateFiles.push(path);
    if (recordPath) this.#recorder = new (await import("./recording/recorder.ts")).Recorder(path, continues);
    else this.replay = (await import("./recording/replay.ts")).openReplay(path);
    // The recorded models keep their names and traits on a machine that has never heard of them.
    for (const [id, recorded] of groupedBy(this.replay?.models ?? [], ({ provider }) => provider)) {
      const others = this.getModels(id).filter((model) => !recorded.some((each) => each.id === model.id));
      this.registerProvider(id, { models: [...recorded, ...others], streamSimple: this.replay?.stream });
    }
  }

  /** @internal */
  get recordsOrReplays(): boolean {
    return !!(this.#recorder ?? this.replay);
  }

  /** Throws if a replay has met a difference or has replies left over, or if a recording could not be written. */
  assertRecordingFinished(): void {
    (this.#recorder ?? this.replay)?.assertFinished();
  }

  /** @internal This runtime as one session sees it: all is shared but these keys. It needs no disposal. */
  withApiKeys(keys: ApiKeys): ModelRuntime {
    return new ModelRuntime({ ...this.#options, agentDir: this.agentDir, view: { base: this, keys } });
  }

  // Providers and their models.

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

  /** Lists a model that routes each request to a physical one. It replaces an earlier one of its provider and id. */
  registerVirtualModel<TState>(definition: VirtualModelDefinition<TState>): void {
    assertVirtualModel(definition);
    const { provider, id } = definition;
    if (this.isInProcess(provider) || this.getPhysicalModel(provider, id))
      throw new UsageError(`${provider}/${id} is the name of a physical model. Give the virtual model another.`);
    this.#providers.virtual.register(definition);
  }

  unregisterVirtualModel(provider: string, id: string): void {
    this.#providers.virtual.unregister(provider, id);
  }

  /** @internal */
  get hasVirtualModels(): boolean {
    return !this.#providers.virtual.isEmpty;
  }

  /** Asks a virtual model's router where one request goes. Rejects unless that is a physical model with a key. */
  async resolveModel(model: Model, messages: readonly Message[], options: ResolveModelOptions): Promise<ModelRoute> {
    const { definition = this.#providers.virtual.find(model.provider, model.id)?.definition } = options;
    return (await import("./route.ts")).askRouter(this, model, messages, { ...options, definition });
  }

  getPhysicalModel(provider: string, id: string): Model | undefined {
    const model = this.getModel(provider, id);
    return model && !isVirtualModel(model) ? model : undefined;
  }

  getRegisteredProviderIds(): readonly string[] {
    return [...this.#providers.registered.keys()];
  }

  getRegisteredProviderConfig(id: string): ProviderConfig | undefined {
    return this.#providers.registered.get(id);
  }

  getRegisteredNativeProvider(id: string): NativeProvider | undefined {
    return this.#providers.nativeOf(id);
  }

  /** Reads the files again, and asks registered providers for their keys and models. What fails stays as it was. */
  async refresh(options: ModelsRefreshOptions = {}): Promise<ModelsRefreshResult> {
    // The lists are every session's, so no one session's key may fetch them.
    if (this.#base) return this.#base.refresh(options);
    const { providers, allowNetwork = !isOffline(), signal = new AbortController().signal } = options;
    const errors = new Map<string, Error>();
    const attempt = (name: string, work: () => Promise<void>): Promise<unknown> =>
      work().catch((thrown: unknown) => errors.set(name, errorOf(thrown)));
    await attempt("models.json", async () => this.#loadModels([]));
    await attempt("auth.json", () => this.#keys.reload());
    this.#loadError = [...errors.values()].map(({ message }) => message).join("\n") || undefined;
    const publish = async ({ update }: { update?: () => void }): Promise<boolean> => {
      if (!signal.aborted) update?.();
      return !signal.aborted;
    };
    for (const [id, config] of this.#providers.registered) {
      if (signal.aborted || providers?.includes(id) === false) continue;
      await this.#keys.check(this.#providerOf(id), signal);
      if (!config.refreshModels) continue;
      await attempt(id, async () => {
        const provider = this.#providerOf(id);
        if (config.keyAuth && !this.#keys.status(provider).configured) return;
        const credential = await this.#credentialOf(provider);
        const models = await config.refreshModels?.({ credential, allowNetwork, signal, publish });
        this.registerProvider(id, { models, native: this.#providers.nativeOf(id) });
      });
    }
    return { aborted: signal.aborted, errors };
  }

  /** What the last `refresh` found wrong in the files. */
  getError(): string | undefined {
    return this.#base ? this.#base.getError() : this.#loadError;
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
    if (this.replay) return { configured: true, source: "runtime", label: "the replay" };
    const status = this.#keys.status(this.#providerOf(provider));
    return status.source || this.getProvider(provider) ? status : { configured: this.isInProcess(provider) };
  }

  /** Whether the provider has a key, or needs none. Runs no command. */
  hasConfiguredAuth(provider: string): boolean {
    return this.getProviderAuthStatus(provider).configured;
  }

  getAvailableSnapshot(): readonly Model[] {
    return this.getProviderIds().flatMap((id) => (this.hasConfiguredAuth(id) ? this.#availableOf(id) : []));
  }

  #availableOf(id: string): readonly Model[] {
    const provider = this.#providerOf(id);
    const models = this.getModels(id);
    return orElse(() => provider.config.filterModels?.(models, this.#keys.credentialOf(provider)), undefined) ?? models;
  }

  async getAvailable(provider?: string): Promise<readonly Model[]> {
    return this.getAvailableSnapshot().filter((model) => !provider || model.provider === provider);
  }

  /** The providers whose stored credential is another program's sign-in, which Pinion does not use. */
  getSubscriptionIds(): string[] {
    return this.#keys.subscriptions().filter((id) => !this.isUsingOAuth(id));
  }

  isUsingOAuth(provider: string): boolean {
    return !!this.#keys.signInOf(this.#providerOf(provider));
  }

  isUsingSubscription(provider: string): boolean {
    return this.isUsingOAuth(provider) && !!this.getProvider(provider)?.oauth?.isSubscription;
  }

  /** The environment variables that stored and configured keys and headers read. The model's shell must not see them. */
  getSecretVariables(): string[] {
    const values = this.#providers.configuredIds().flatMap((id) => {
      const { config } = this.#providerOf(id);
      return [config.apiKey ?? "", ...partsOf(config).flatMap(({ headers = {} }) => Object.values(headers))];
    });
    const own = [...this.#providers.registered.values()].flatMap(({ keyAuth }) => keyAuth?.variables ?? []);
    return [...values.flatMap(configValueVariables), ...own, ...this.#keys.variables()];
  }

  /** Throws a `UsageError` that names the missing key or address, if one is missing. */
  assertUsable(model: Model): void {
    if (this.replay) return;
    this.#keys.assertConfigured(this.#providerOf(model.provider));
    withAzureEndpoint(model, this.#keys.envOf(model.provider));
  }

  /** Throws a `UsageError` if a cost limit could never trip on this model. A virtual one's are checked as it routes. */
  assertPriced(model: Model): void {
    if (!isVirtualModel(model)) assertPriced(model, this.getProvider(model.provider));
  }

  // Keys.

  /** A key for this runtime alone. It is never stored. */
  async setRuntimeApiKey(provider: string, apiKey: string): Promise<void> {
    this.#keys.setRuntimeKey(provider, apiKey);
  }

  async removeRuntimeApiKey(provider: string): Promise<void> {
    this.#keys.setRuntimeKey(provider, undefined);
  }

  /** Signs in, or asks for a key, and stores the result. */
  async login(
    providerName: string,
    type: Credential["type"],
    interaction: AuthInteraction,
    options: LoginOptions = {},
  ): Promise<Credential> {
    const provider = this.#providerOf(findProvider(this, providerName));
    const credential =
      type === "oauth"
        ? await this.#keys.signIns.login(provider, interaction, options)
        : await this.#keys.save(provider, await askForKey(provider, interaction));
    // The account decides which models there are.
    if (provider.config.refreshModels) await this.refresh({ providers: [provider.id], signal: interaction.signal });
    return credential;
  }

  /** Removes the stored key and sign-in, and says whether there was one. Variables and `models.json` stay as they are. */
  async logout(provider: string): Promise<boolean> {
    const isStored = (await this.listCredentials()).some(({ providerId }) => providerId === provider);
    return this.#keys.remove(this.#providerOf(isStored ? provider : findProvider(this, provider)));
  }

  async listCredentials(): Promise<readonly CredentialInfo[]> {
    await this.#keys.signIns.reload();
    const signedIn = this.#keys.signIns.ids();
    const others = (await this.#keys.store.list()).filter(({ providerId }) => !signedIn.includes(providerId));
    return [...signedIn.map((providerId) => ({ providerId, type: "oauth" as const })), ...others];
  }

  /** Where the provider's key comes from, if it can be used. Runs no command. */
  async checkAuth(provider: string): Promise<{ type: Credential["type"]; source?: string } | undefined> {
    await this.#keys.update(this.#providerOf(provider));
    const { configured, label } = this.getProviderAuthStatus(provider);
    return configured ? { type: this.isUsingOAuth(provider) ? "oauth" : "api_key", source: label } : undefined;
  }

  /** The key and headers that a request would carry. Rejects when a key's command fails. */
  async getAuth(target: string | Model, { apiKey }: { apiKey?: string } = {}): Promise<AuthResult | undefined> {
    const { provider, id } = typeof target === "string" ? { provider: target, id: undefined } : target;
    if (apiKey === undefined && !(await this.checkAuth(provider))) return undefined;
    return this.#keys.resolve(this.#providerOf(provider), id, apiKey);
  }

  /** As `getAuth`, but a missing key is a `UsageError` that says how to give one. */
  requireAuth(provider: string, modelId?: string): Promise<AuthResult> {
    return this.#keys.resolve(this.#providerOf(provider), modelId);
  }

  // Requests.

  /** As `assertUsable`. Also runs a key's command, and downloads a local model that is not here yet. */
  async prepare(model: Model, signal?: AbortSignal): Promise<void> {
    if (this.replay) return;
    if (this.isInProcess(model.provider)) return (await this.#localModels()).prepare(model, signal);
    // A sign-in is refreshed by the request itself, which is retried if its server is down.
    if (!this.isUsingOAuth(model.provider)) await this.requireAuth(model.provider, model.id);
    this.assertUsable(model);
  }

  /** Streams one reply, with the provider's key and headers. */
  streamSimple(model: Model, context: Context, options: StreamOptions = {}): AssistantMessageEventStream {
    if (isVirtualModel(model)) return this.streamRouted(model, context, options);
    if (this.replay) return this.#traced(this.replay.stream, [])(model, context, options);
    const request = (recording?: Sending): AssistantMessageEventStream =>
      this.#send(model, context, options, recording);
    return this.#recorder?.record(model, context, options, request) ?? request();
  }

  /** @internal A virtual model's request from outside the agent's loop. */
  streamRouted(
    model: Model,
    context: Context,
    options: StreamOptions,
    definition?: VirtualModelDefinition,
  ): AssistantMessageEventStream {
    return deferStream(model, options, async () => {
      const { signal, reasoning = "off" } = options;
      const request = { reason: "direct", thinkingLevel: reasoning, signal, definition } as const;
      const { model: physical, thinkingLevel } = await this.resolveModel(
        model,
        normalizeContext(context).messages,
        request,
      );
      // The caller's credentials are for the virtual model's provider, and must not reach another.
      const credentials = physical.provider !== model.provider && {
        apiKey: undefined,
        headers: undefined,
        env: undefined,
      };
      return this.streamSimple(physical, context, {
        ...options,
        ...credentials,
        reasoning: thinkingLevel === "off" ? undefined : thinkingLevel,
      });
    });
  }

  #traced(stream: StreamFunction, secrets: string[]): StreamFunction {
    return this.#trace?.around(stream, [...secrets, ...this.#otherKeys()]) ?? stream;
  }

  #send(model: Model, context: Context, options: StreamOptions, recording?: Sending): AssistantMessageEventStream {
    recording?.secrets.push(...this.#otherKeys());
    if (this.isInProcess(model.provider))
      return deferStream(model, options, async () => (await this.#localModels()).stream(model, context, options));
    const observe = (stream: StreamFunction, secrets: string[]): StreamFunction => {
      const traced = this.#traced(stream, secrets);
      recording?.secrets.push(...secrets);
      if (!recording || stream !== streamOverApi || !hasBuiltInApi(model)) return traced;
      return (asked, sent, given = {}) => traced(asked, sent, tapped(given, recording.tap));
    };
    return send({ provider: this.#providerOf(model.provider), keys: this.#keys, observe }, model, context, options);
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

  /** Unloads any local model, and lets the refresh of a sign-in finish. */
  async dispose(): Promise<void> {
    const local = this.#local;
    this.#local = undefined;
    await (await local)?.dispose();
    await this.#keys.signIns.refresher.settled;
  }

  #loadModels(diagnostics: Diagnostic[]): void {
    const path = this.#modelsPath;
    if (path)
      this.#providers.load(readModelsFile(path, diagnostics), readModelLists(modelListsPath(path), diagnostics));
  }

  /** What `refreshModels` is given. It never gets a sign-in that Pi stored. */
  async #credentialOf(provider: Provider): Promise<Credential | undefined> {
    if (provider.config.keyAuth || this.#keys.signInOf(provider)) {
      const { auth, env } = await this.#keys.resolve(provider);
      return this.#keys.signInOf(provider) ?? { type: "api_key", key: auth.apiKey, ...(env && { env }) };
    }
    const stored = await this.#keys.store.read(provider.id);
    return stored?.type === "oauth" ? undefined : stored;
  }

  /** A conversation may quote any of them, as when the model reads a file of keys. */
  #otherKeys(): string[] {
    const providers = this.getProviders();
    const names = [
      ...this.getSecretVariables(),
      ...CLOUD_SECRET_VARIABLES,
      ...providers.flatMap(({ builtIn }) => [...(builtIn?.keyVariables ?? []), builtIn?.bearer?.variable ?? []].flat()),
    ];
    const configured = providers.flatMap(({ config }) => secretsInConfig(config));
    const environments = [process.env, ...providers.map(({ id }) => this.#keys.envOf(id))];
    const values = environments.flatMap((env) => names.flatMap((name) => env?.[name]?.trim() ?? []));
    return [...values, ...configured, ...this.#keys.written(), ...this.#keys.secrets.printed()];
  }

  #localModels(): Promise<LocalModels> {
    if (this.#base) return this.#base.#localModels();
    const { offline = isOffline(), onLocalProgress: onProgress } = this.#options;
    this.#local ??= import("./local/engine.ts").then(
      ({ LocalModels }) => new LocalModels({ agentDir: this.agentDir, offline, onProgress }),
    );
    return this.#local;
  }

  /** A program may bring a model of a provider that nothing describes. */
  #providerOf(id: string): Provider {
    return this.getProvider(id) ?? new Provider(id);
  }
}
