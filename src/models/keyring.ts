import { findCloud } from "../ai/providers/clouds.ts";
import { findBearerVariable, type ProviderEnv, readVariable } from "../ai/providers/env-keys.ts";
import type { OAuthCredential } from "../ai/providers/oauth.ts";
import type { ApiKeyAuth, AuthResult } from "../ai/providers/provider-object.ts";
import { orElse, UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import { configValueIsSet, configValueSecret, configValueVariables } from "../config/config-value.ts";
import {
  type ApiKeyCredential,
  type Credential,
  type CredentialStore,
  FileCredentialStore,
  readCredentials,
} from "../config/credentials.ts";
import { askKeyAuth, findOwnKey, OWN_KEY_LABEL } from "./native-provider.ts";
import type { Provider } from "./provider.ts";
import { asLiteral, SecretValues, unresolved } from "./secret-values.ts";
import { SignIns } from "./sign-ins.ts";

export interface AuthStatus {
  /** Whether the provider has a key, or needs none. */
  configured: boolean;
  source?: "runtime" | "stored" | "models_json_key" | "models_json_command" | "environment";
  /** Where the key comes from, for people to read. Never the key. */
  label?: string;
}

interface Key extends Required<Omit<AuthStatus, "configured">> {
  /** A literal, `$VARIABLE` or `!command`. */
  value: string;
  isBearer?: boolean;
}

/** By provider. A function is called for each request. */
export type ApiKeys = Record<string, string | (() => string)>;

const SIGN_IN_LABEL = "a sign-in";

/** What a session's keyring has in common with the one that it was made from. */
interface SharedKeys {
  store: CredentialStore;
  signIns: SignIns;
  secrets: SecretValues;
  runtimeKeys: Map<string, string>;
  variablesRead: Set<string>;
  stored: Map<string, Credential>;
  /** What `check` last learned. The key is a function, so that a provider that is registered anew is asked anew. */
  checked: WeakMap<ApiKeyAuth["resolve"], AuthStatus>;
}

/** Finds each provider's key: the session's, this runtime's, else a sign-in, else the stored key, the configured one, the variable. */
export class Keyring {
  readonly store: CredentialStore;
  readonly signIns: SignIns;
  readonly secrets: SecretValues;
  readonly #shared: SharedKeys;
  readonly #sessionKeys: ReadonlyMap<string, ApiKeys[string]>;
  readonly #runtimeKeys: Map<string, string>;
  readonly #variablesRead: Set<string>;
  readonly #stored: Map<string, Credential>;

  private constructor(shared: SharedKeys, sessionKeys: ApiKeys) {
    this.#shared = shared;
    this.#sessionKeys = new Map(Object.entries(sessionKeys));
    this.store = shared.store;
    this.signIns = shared.signIns;
    this.secrets = shared.secrets;
    this.#runtimeKeys = shared.runtimeKeys;
    this.#variablesRead = shared.variablesRead;
    this.#stored = shared.stored;
  }

  static open(store: CredentialStore | string, agentDir: string): Keyring {
    const shared: SharedKeys = {
      store: typeof store === "string" ? new FileCredentialStore(store) : store,
      signIns: new SignIns(store, agentDir),
      secrets: new SecretValues(),
      runtimeKeys: new Map(),
      variablesRead: new Set(),
      stored: typeof store === "string" ? readCredentials(store) : new Map(),
      checked: new WeakMap(),
    };
    return new Keyring(shared, {});
  }

  /** The same keys behind a session's own, of which this keyring learns nothing. */
  withSessionKeys(keys: ApiKeys): Keyring {
    return new Keyring(this.#shared, keys);
  }

  /** Reads the store again, which another process may have changed. */
  async reload(only?: string): Promise<void> {
    const listed = only ? [] : await this.store.list();
    for (const id of new Set(only ? [only] : [...this.#stored.keys(), ...listed.map(({ providerId }) => providerId)])) {
      const credential = await this.store.read(id);
      if (credential) this.#stored.set(id, credential);
      else this.#stored.delete(id);
    }
    await this.signIns.reload(only);
  }

  setRuntimeKey(id: string, key: string | undefined): void {
    if (key === undefined) this.#runtimeKeys.delete(id);
    else this.#runtimeKeys.set(id, key);
  }

  /** The key takes the place of a sign-in, which would otherwise hide it. */
  async save(provider: Provider, given: ApiKeyCredential): Promise<Credential> {
    const { id } = provider;
    if (this.signIns.store === this.store) await this.signIns.logout(provider);
    const entry = { ...given, type: "api_key", key: given.key && asLiteral(given.key) } as const;
    await this.store.modify(id, async (current) => {
      refuseSubscription(id, current);
      return { ...(isRecord(current) && current), ...entry };
    });
    await this.signIns.logout(provider);
    await this.reload(id);
    return entry;
  }

  /** Whether there was a key or a sign-in to remove. */
  async remove(provider: Provider): Promise<boolean> {
    const { id } = provider;
    const signedOut = await this.signIns.logout(provider);
    const current = await this.store.read(id);
    if (signedOut && current?.type === "oauth") return true;
    refuseSubscription(id, current);
    if (current) await this.store.delete(id);
    this.#stored.delete(id);
    return signedOut || !!current;
  }

  /** The sign-in that a request would use. */
  signInOf(provider: Provider): OAuthCredential | undefined {
    return this.#runtimeKeys.has(provider.id) || this.#sessionKeys.has(provider.id)
      ? undefined
      : this.signIns.get(provider);
  }

  /** Asks a provider that finds its own key whether it has one. `status` gives the answer from then on. */
  async check({ id, config: { keyAuth } }: Provider, signal?: AbortSignal): Promise<void> {
    if (!keyAuth || keyAuth.variables) return;
    // A failure is left for a request to meet, which reports its cause.
    const label = await findOwnKey(keyAuth, { env: this.envOf(id), signal }, this.#variablesRead).catch(
      () => OWN_KEY_LABEL,
    );
    const status: AuthStatus = label ? { configured: true, source: "environment", label } : { configured: false };
    this.#shared.checked.set(keyAuth.resolve, status);
  }

  /** Reads the provider's stored key again and, if that leaves it with none, looks for one of its own. */
  async update(provider: Provider): Promise<void> {
    await this.reload(provider.id);
    if (!this.status(provider).configured) await this.check(provider);
  }

  /** Runs no command. */
  status(provider: Provider): AuthStatus {
    if (this.#sessionKeys.has(provider.id)) return { configured: true, source: "runtime", label: "this session" };
    if (this.signInOf(provider)) return { configured: true, source: "stored", label: SIGN_IN_LABEL };
    const key = this.#find(provider);
    if (this.#isMalformed(provider.id)) return { configured: false };
    if (!key) {
      const { id, config, keyVariables, oauth } = provider;
      const checked = config.keyAuth && this.#shared.checked.get(config.keyAuth.resolve);
      return checked ?? this.#cloudStatus(id) ?? { configured: !keyVariables && !oauth };
    }
    const env = this.envOf(provider.id);
    const isSet = configValueIsSet(key.value, env ? { ...process.env, ...env } : process.env);
    return isSet ? { configured: true, source: key.source, label: key.label } : { configured: false };
  }

  /** Throws a `UsageError` that says how to give the provider a key, if it lacks one. */
  assertConfigured(provider: Provider): void {
    if (this.status(provider).configured) return;
    const { id } = provider;
    if (this.#isMalformed(id))
      throw new UsageError(`The entry "${id}" in auth.json must look like {"type": "api_key", "key": "…"}.`);
    const key = this.#find(provider);
    if (key) throw unresolved(`The key of "${id}" in ${key.label}`, key.value, this.envOf(id));
    const cloud = findCloud(id);
    if (cloud) throw new UsageError(`"${id}" has no credentials. ${cloud.advice}`);
    const variable = provider.keyVariables?.[0];
    const isPis = this.#stored.get(id)?.type === "oauth";
    if (provider.oauth && (isPis || !variable)) {
      const note = isPis ? " The subscription sign-in in auth.json is Pi's, and stays Pi's." : "";
      throw new UsageError(`"${id}" needs a sign-in. Run pinion auth login ${id}.${note}`);
    }
    if (!variable) throw noKey(id);
    throw new UsageError(
      isPis
        ? `"${id}" has only a subscription sign-in, which Pinion cannot use. Set ${variable} to an API key.`
        : `"${id}" has no key. Set ${variable}, or run pinion auth login ${id}.`,
    );
  }

  /** The key and headers for a request. */
  async resolve(provider: Provider, modelId?: string, callersKey?: string): Promise<AuthResult> {
    const { id } = provider;
    const given = callersKey ?? this.#sessionKey(id);
    if (given === undefined) {
      await this.update(provider);
      this.assertConfigured(provider);
    }
    const env = this.envOf(id);
    const { oauth } = provider;
    const known = given === undefined && this.signInOf(provider);
    if (oauth && known) {
      const auth = await oauth.toAuth(await this.signIns.fresh(id, oauth, known));
      const headers = await this.#headers(provider, modelId, auth, provider.config.authHeader);
      return { auth: { ...auth, headers }, env, source: SIGN_IN_LABEL };
    }
    const key = given === undefined ? this.#find(provider) : undefined;
    const found =
      given ?? (key && (await this.secrets.resolve(id, `The key of "${id}" in ${key.label}`, key.value, env)));
    const { keyAuth, authHeader } = provider.config;
    const own: AuthResult | undefined = keyAuth
      ? await askKeyAuth(keyAuth, { key: found, env }, this.#variablesRead)
      : { auth: { apiKey: found } };
    if (!own) throw noKey(id);
    const { auth } = own;
    const headers = await this.#headers(provider, modelId, auth, authHeader || key?.isBearer);
    return {
      auth: { ...auth, apiKey: key?.isBearer ? undefined : auth.apiKey, headers },
      env: own.env ? { ...env, ...own.env } : env,
      source: key?.label,
    };
  }

  /** The sign-in, or else the stored key as it is written. */
  credentialOf(provider: Provider): Credential | undefined {
    const stored = this.#stored.get(provider.id);
    return this.signInOf(provider) ?? (stored?.type === "api_key" ? stored : undefined);
  }

  envOf(id: string): ProviderEnv | undefined {
    const stored = this.#stored.get(id);
    return stored?.type === "api_key" ? stored.env : undefined;
  }

  subscriptions(): string[] {
    return [...this.#stored].flatMap(([id, { type }]) => (type === "oauth" ? [id] : []));
  }

  /** Every key as it is written, whether or not it is the one in use. */
  written(): string[] {
    const stored = [...this.#stored.values()].flatMap(({ key }) => (typeof key === "string" ? [key] : []));
    const ofSession = [...this.#sessionKeys.keys()].flatMap(
      (id) => orElse(() => this.#sessionKey(id), undefined) ?? [],
    );
    return [
      ...stored.flatMap(configValueSecret),
      ...ofSession,
      ...this.#runtimeKeys.values(),
      ...this.signIns.tokens(),
    ];
  }

  variables(): string[] {
    const keys = [...this.#stored.values()].flatMap(({ key }) => (typeof key === "string" ? [key] : []));
    return [...keys.flatMap(configValueVariables), ...this.#variablesRead];
  }

  #sessionKey(id: string): string | undefined {
    const key = this.#sessionKeys.get(id);
    return typeof key === "function" ? key() : key;
  }

  async #headers(
    provider: Provider,
    modelId: string | undefined,
    auth: AuthResult["auth"],
    asBearer: boolean | undefined,
  ): Promise<Record<string, string>> {
    const { id } = provider;
    const headers = { ...auth.headers };
    if (asBearer && auth.apiKey) headers.authorization = `Bearer ${auth.apiKey.trim()}`;
    for (const [name, value] of Object.entries(provider.getHeaders(modelId))) {
      headers[name] = await this.secrets.resolve(id, `The header ${name} of "${id}"`, value, this.envOf(id));
    }
    return headers;
  }

  /** A key that is named but unset does not give way to the next: that one may be for another account or address. */
  #find({ id, config, baseUrl, keyVariables }: Provider): Key | undefined {
    const own = this.#runtimeKeys.get(id);
    if (own) return { source: "runtime", label: "this run", value: asLiteral(own) };
    const stored = this.#stored.get(id);
    if (stored?.type === "api_key" && typeof stored.key === "string" && stored.key)
      return { source: "stored", label: "auth.json", value: stored.key };
    if (config.apiKey) {
      const source = config.apiKey.startsWith("!") ? "models_json_command" : "models_json_key";
      return { source, label: "models.json", value: config.apiKey };
    }
    const env = this.envOf(id);
    const plain = keyVariables?.find((name) => readVariable(name, env ?? {}));
    const variable = plain ?? (config.keyAuth ? undefined : findBearerVariable(id, baseUrl, env));
    return variable ? { source: "environment", label: variable, value: `$${variable}`, isBearer: !plain } : undefined;
  }

  /** A cloud needs no key. An entry without one asks for the cloud's own credentials, whatever variables are set. */
  #cloudStatus(id: string): AuthStatus | undefined {
    const cloud = findCloud(id);
    if (cloud && this.#stored.get(id)?.type === "api_key")
      return { configured: true, source: "stored", label: "auth.json" };
    const label = cloud?.findCredentials();
    return label ? { configured: true, source: "environment", label } : undefined;
  }

  #isMalformed(id: string): boolean {
    const stored = this.#stored.get(id);
    if (!stored || stored.type === "oauth" || this.#runtimeKeys.has(id)) return false;
    const lacksKey = typeof stored.key !== "string" && !findCloud(id);
    return stored.type !== "api_key" || (stored.env ? !isRecord(stored.env) : lacksKey);
  }
}

function noKey(id: string): UsageError {
  return new UsageError(`"${id}" has no key. Run pinion auth login ${id}.`);
}

function refuseSubscription(id: string, current: Credential | undefined): void {
  if (current?.type !== "oauth") return;
  throw new UsageError(
    `auth.json holds a subscription sign-in for "${id}", which Pinion leaves alone. Sign out with Pi first, or give the key in the provider's variable.`,
  );
}
