import { type ProviderStreamOptions, toSimpleOptions } from "../ai/api-options.ts";
import { findModel, modelDefaults, unlistedModel } from "../ai/catalog/catalog.ts";
import { familyOf, newestOf } from "../ai/catalog/ids.ts";
import { currentModels, type ModelList } from "../ai/catalog/model-list.ts";
import type { OAuthAuth, OAuthConfig, OAuthCredential } from "../ai/providers/oauth.ts";
import type {
  ApiKeyAuth,
  NativeProvider,
  ProviderAuth,
  RefreshModelsContext,
} from "../ai/providers/provider-object.ts";
import { type BuiltInProvider, PROVIDERS } from "../ai/providers/table.ts";
import type { AssistantMessageEventStream } from "../ai/stream/event-stream.ts";
import { streamOverApi } from "../ai/stream/stream.ts";
import { normalizeContext } from "../ai/transcript.ts";
import type { Compat } from "../ai/types/compat.ts";
import { type Api, hasPrice, type Model, type ModelCost } from "../ai/types/model.ts";
import type { Context, StreamFunction, StreamOptions } from "../ai/types/request.ts";
import { orElse, UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import type { Credential } from "../config/credentials.ts";
import { fromCallbacks } from "../oauth/callback-adapter.ts";
import { CHATGPT } from "../oauth/chatgpt.ts";
import { LOCAL_PROVIDER } from "./local/model.ts";
import { apiKeyAuthOf } from "./provider-auth.ts";
import { VirtualModels } from "./virtual-models.ts";

/** Only sign-ins that their vendors open to any program. */
const BUILT_IN_OAUTH: ReadonlyMap<string, OAuthAuth> = new Map([["openai", CHATGPT]]);

type SignInLookup = (provider: Provider) => OAuthCredential | undefined;

/** A provider as it stands: what is built in, under what `models.json` says, under what a program registered. */
export class Provider {
  readonly id: string;
  readonly name: string;
  readonly builtIn: BuiltInProvider | undefined;
  // Private, so that logging a provider shows no key.
  readonly #config: ProviderConfig;
  readonly #keepsCatalog: boolean;
  readonly #signInOf: SignInLookup | undefined;
  readonly #list: ModelList | undefined;
  readonly #virtual: VirtualModels | undefined;
  #models: Model[] | undefined;

  constructor(
    id: string,
    file: ProviderConfig = {},
    registered: ProviderConfig = {},
    list?: ModelList,
    signInOf?: SignInLookup,
    virtual?: VirtualModels,
  ) {
    this.id = id;
    this.#virtual = virtual;
    this.#list = list;
    this.#signInOf = signInOf;
    this.builtIn = PROVIDERS.get(id);
    this.#config = mergeOverride(file, registered);
    this.#keepsCatalog = !registered.models;
    this.name = this.#config.name ?? this.builtIn?.name ?? id;
    // A model without an address is refused now. The catalog, which has no such fault, waits for its first use.
    if (!this.builtIn) this.#allModels();
  }

  get config(): ProviderConfig {
    return this.#config;
  }

  get baseUrl(): string | undefined {
    return this.#config.baseUrl ?? this.builtIn?.baseUrl;
  }

  /** How a user signs in to it, if that is possible. */
  get oauth(): OAuthAuth | undefined {
    const { getOAuth, oauth } = this.#config;
    // In `models.json`, the field holds a name that only Pi knows.
    return getOAuth?.() ?? (typeof oauth?.login === "function" ? fromCallbacks(oauth) : BUILT_IN_OAUTH.get(this.id));
  }

  /** Its ways of authenticating, as a provider object states them. One that only has a sign-in takes no key. */
  get auth(): ProviderAuth {
    const { name, oauth, keyVariables: variables } = this;
    const { keyAuth, apiKey: configured } = this.#config;
    const takesKey = keyAuth || configured || variables || !oauth;
    return {
      ...(takesKey && { apiKey: keyAuth ?? apiKeyAuthOf({ name, configured, variables }) }),
      ...(oauth && { oauth }),
    };
  }

  /** Where its key is looked for. A provider without these is taken to need none. */
  get keyVariables(): readonly string[] | undefined {
    const { keyAuth } = this.#config;
    return keyAuth ? keyAuth.variables : this.builtIn?.keyVariables;
  }

  /** Whether a login offers a key, beside any sign-in. */
  get offersKeyLogin(): boolean {
    return !!(this.keyVariables ?? this.#config.keyAuth);
  }

  getModels(): readonly Model[] {
    const physical = this.#physicalModels();
    return this.#virtual?.addTo(this.id, physical) ?? physical;
  }

  #physicalModels(): readonly Model[] {
    const { oauth } = this.#config;
    const credential = oauth?.modifyModels && this.#signInOf?.(this);
    const models = this.#allModels();
    if (!credential) return models;
    return orElse(() => oauth.modifyModels?.(structuredClone(models), credential), undefined) ?? models;
  }

  #allModels(): Model[] {
    if (this.#models) return this.#models;
    const listed = this.#keepsCatalog ? currentModels(this.id, this.#list).map((model) => this.#configure(model)) : [];
    const entries = this.#config.models?.filter(({ type = "chat" }) => type === "chat") ?? [];
    const own = entries.map((entry) => this.#build(entry));
    this.#models = [...new Map([...listed, ...own].map((model) => [model.id, model])).values()];
    return this.#models;
  }

  getModel(id: string): Model | undefined {
    const listed = this.getModels().find((model) => model.id === id);
    const dated = listed || !this.#keepsCatalog ? undefined : findModel(this.id, id);
    return listed ?? (dated && this.#configure(dated));
  }

  /** A model that the provider does not list, with the provider's defaults. */
  getUnlistedModel(id: string): Model {
    return this.#build({ id });
  }

  /** What is used when only the provider is known. A model that the user listed comes before the catalog's. */
  getDefaultModel(): Model | undefined {
    const chosen = this.#config.getDefaultModelId?.() ?? this.#config.models?.[0]?.id;
    const family = this.builtIn?.defaultFamily;
    const models = this.getModels();
    return (
      models.find(({ id }) => id === chosen) ??
      newestPriced(models.filter(({ id }) => familyOf(id) === family)) ??
      models[0]
    );
  }

  /** What answers for the model: the provider's own code, or a wire API. */
  streamOf(model: Model): StreamFunction {
    const { streamSimple, api = model.api } = this.#config;
    if (!streamSimple || api !== model.api) return streamOverApi;
    return (asked, context, options) => streamSimple(asked, normalizeContext(context), options);
  }

  /** A bare request. The caller supplies the key and headers, as with any provider object. */
  streamSimple(model: Model, context: Context, options?: StreamOptions): AssistantMessageEventStream {
    return this.streamOf(model)(model, context, options);
  }

  stream(model: Model, context: Context, options?: ProviderStreamOptions): AssistantMessageEventStream {
    return this.streamSimple(model, context, toSimpleOptions(options));
  }

  /** The headers for one model, before their values are resolved. */
  getHeaders(id?: string): Record<string, string> {
    const { headers, models, modelOverrides } = this.#config;
    const own = models?.find((model) => model.id === id)?.headers;
    return { ...headers, ...own, ...(id && modelOverrides?.[id]?.headers) };
  }

  /** Whether a price was given for the model, be it zero. */
  statesCost(id: string): boolean {
    const { models, modelOverrides } = this.#config;
    const listed = this.builtIn && this.getModel(id);
    if (listed) return hasPrice(listed);
    return !!(modelOverrides?.[id]?.cost ?? models?.find((model) => model.id === id)?.cost);
  }

  #build({ id, type: _type, ...own }: ModelConfig): Model {
    const base = this.builtIn
      ? (findModel(this.id, id) ?? unlistedModel(this.id, id))
      : { ...modelDefaults(), id, name: id };
    const model = this.#configure(base, own);
    const needsAddress = !this.builtIn && !this.#config.streamSimple;
    const missing = needsAddress && (["api", "baseUrl"] as const).find((field) => !model[field]);
    if (missing)
      throw new UsageError(`Model "${this.id}/${id}" needs "${missing}". Set it on the model or on its provider.`);
    return { ...model, api: model.api ?? this.id, baseUrl: model.baseUrl ?? "" };
  }

  /** Headers are left out: they may hold secrets, and models are shown to clients. */
  #configure(base: ModelOverride & { id: string }, own: ModelOverride = {}): Model {
    const { api, baseUrl, compat, modelOverrides } = this.#config;
    const layers: ModelOverride[] = [{ api, baseUrl, compat }, own, modelOverrides?.[base.id] ?? {}];
    const { headers: _headers, ...merged } = layers.reduce(mergeOverride, base);
    const model = { ...merged, id: base.id, provider: this.id } as Model;
    const stated = layers.flatMap(({ cost }) => cost ?? []);
    if (stated.length > 0) model.cost = statedCost(base.cost, stated.reduce(mergeOverride, {}));
    else if (!this.builtIn && isHosted(model, this)) model.cost = { ...model.cost, unknown: true };
    return model;
  }
}

/**
 * The user's own price. The catalog's tiers are dropped, or they would replace it in a long conversation. Cached tokens
 * that have no price cost what other input costs.
 */
function statedCost(listed: Partial<ModelCost> = {}, stated: Partial<ModelCost>): ModelCost {
  const { input = listed.input ?? 0, output = listed.output ?? 0 } = stated;
  const { cacheRead = listed.cacheRead || input, cacheWrite = listed.cacheWrite || input } = stated;
  return { ...stated, input, output, cacheRead, cacheWrite };
}

/** A version with a price comes before a newer one without, so that a loose name never disables cost limits. */
export function newestPriced(versions: readonly Model[]): Model | undefined {
  return newestOf(versions.filter(hasPrice)) ?? newestOf(versions);
}

const THIS_MACHINE = /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\]|0\.0\.0\.0)$/;

/** Refuses a hosted model whose cost nobody states, since a cost limit could never trip on it. */
export function assertPriced(model: Model, provider: Provider | undefined): void {
  const { id, cost } = model;
  if (cost.input > 0 || cost.output > 0 || provider?.builtIn?.reportsCost) return;
  if (provider?.statesCost(id) || !(cost.unknown || isHosted(model, provider))) return;
  throw new UsageError(
    `A cost limit needs a price, and ${model.provider}/${id} has none. Give the model a "cost" in models.json, or limit turns or time instead.`,
  );
}

/** A hosted provider stays hosted behind a proxy on this machine. */
function isHosted({ baseUrl }: Model, provider: Provider | undefined): boolean {
  if (provider?.builtIn) return !!provider.builtIn.keyVariables;
  return URL.canParse(baseUrl) && !THIS_MACHINE.test(new URL(baseUrl).hostname);
}

/** Every provider that one runtime knows. Those that the user set up come first. */
export class ProviderSet {
  readonly virtual: VirtualModels = new VirtualModels();
  readonly #registered = new Map<string, ProviderConfig>();
  readonly #native = new Map<string, NativeProvider | undefined>();
  #file = new Map<string, ProviderConfig>();
  #lists = new Map<string, ModelList>();
  #composed = new Map<string, Provider>();
  /** From an entry named `local` that names no server, and so is about the model in this process. */
  localOverrides: Record<string, ModelOverride> = {};

  readonly #signInOf: SignInLookup;

  constructor(signInOf: SignInLookup) {
    this.#signInOf = signInOf;
  }

  /** Takes what `models.json` holds, and the providers' own lists. If any of it is refused, nothing changes. */
  load(configs: Record<string, ProviderConfig>, modelLists: Record<string, ModelList>): void {
    const lists = new Map(Object.entries(modelLists).filter(([id]) => PROVIDERS.has(id)));
    const file = new Map(Object.entries(configs));
    const local = file.get(LOCAL_PROVIDER);
    const isAboutProcess = local && !local.baseUrl && !local.models?.length;
    if (isAboutProcess) file.delete(LOCAL_PROVIDER);
    this.#composed = new Map(
      [...file].map(([id, config]) => [
        id,
        new Provider(id, config, this.#registered.get(id), lists.get(id), this.#signInOf, this.virtual),
      ]),
    );
    this.#lists = lists;
    this.#file = file;
    this.localOverrides = (isAboutProcess && local.modelOverrides) || {};
  }

  /** Fields that `config` leaves out keep their registered values, so registering twice is the same as once. */
  register(id: string, { native, ...config }: ProviderConfig): void {
    const merged = mergeOverride(this.#registered.get(id) ?? {}, config);
    this.#composed.set(
      id,
      new Provider(id, this.#file.get(id), merged, this.#lists.get(id), this.#signInOf, this.virtual),
    );
    this.#registered.set(id, merged);
    this.#native.set(id, native);
  }

  unregister(id: string): void {
    if (this.#registered.delete(id)) this.#composed.delete(id);
    this.#native.delete(id);
  }

  /** The provider object, unless a later registration has changed what it says. */
  nativeOf(id: string): NativeProvider | undefined {
    return this.#native.get(id);
  }

  get registered(): ReadonlyMap<string, ProviderConfig> {
    return this.#registered;
  }

  /** Those that `models.json` or a program says anything about. */
  configuredIds(): string[] {
    return [...new Set([...this.#file.keys(), ...this.#registered.keys()])];
  }

  ids(): string[] {
    return [...new Set([...this.configuredIds(), ...PROVIDERS.keys(), ...this.virtual.providerIds()])];
  }

  get(id: string): Provider | undefined {
    const isPhysical = PROVIDERS.has(id) || this.#file.has(id) || this.#registered.has(id);
    if (!isPhysical && !this.virtual.providerIds().includes(id)) return undefined;
    const known = this.#composed.get(id);
    if (known) return known;
    const provider = new Provider(
      id,
      this.#file.get(id),
      this.#registered.get(id),
      this.#lists.get(id),
      this.#signInOf,
      this.virtual,
    );
    this.#composed.set(id, provider);
    return provider;
  }
}

type ModelOverride = Partial<Omit<Model, "id" | "provider" | "cost">> & { cost?: Partial<ModelCost> };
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
  /** @internal The provider object that this entry was made from. */
  native?: NativeProvider;
  /** A provider object's own way of finding its key. */
  keyAuth?: ApiKeyAuth;
  /** Adds the provider to `/login`. */
  oauth?: OAuthConfig;
  /** A provider object's own sign-in. */
  getOAuth?(): OAuthAuth;
  compat?: Compat;
  models?: ModelConfig[];
  modelOverrides?: Record<string, ModelOverride>;
  /** Answers in place of a wire API. */
  streamSimple?: StreamFunction;
  /** Asked by `ModelRuntime.refresh` for the current list of models. */
  refreshModels?(context: RefreshModelsContext & { credential?: Credential }): Promise<ModelConfig[]>;
  getDefaultModelId?(): string | undefined;
  /** A provider object's own choice of the models that are available. */
  filterModels?(models: readonly Model[], credential: Credential | undefined): readonly Model[];
}

/** Objects merge field by field. Any other value replaces the earlier one. */
export function mergeOverride<T extends object>(base: T, override: Partial<T>): T {
  const merged = { ...base } as Record<string, unknown>;
  for (const [field, value] of Object.entries(override)) {
    if (value !== undefined) merged[field] = isRecord(value) ? { ...(merged[field] as object), ...value } : value;
  }
  return merged as T;
}
