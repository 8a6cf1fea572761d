import { secretsIn, secretsInUrl } from "../ai/http/headers.ts";
import type { ProviderEnv } from "../ai/providers/env-keys.ts";
import { UsageError } from "../base/errors.ts";
import { configValueSecret, resolveConfigValue, unsetVariables } from "../config/config-value.ts";
import type { ProviderConfig } from "./provider.ts";

/** Resolves keys and headers. A command may ask for a fingerprint or take seconds, so its output is kept. */
export class SecretValues {
  readonly #outputs = new Map<string, Map<string, Promise<string | undefined>>>();
  /** What each command printed last. */
  readonly #printed = new Map<string, string>();

  /** `what` starts the sentence of an error, which never quotes `value`. */
  async resolve(provider: string, what: string, value: string, env?: ProviderEnv): Promise<string> {
    const variables = env ? { ...process.env, ...env } : process.env;
    const kept = this.#outputs.get(provider) ?? new Map<string, Promise<string | undefined>>();
    const pending = kept.get(value) ?? resolveConfigValue(value, variables);
    if (value.startsWith("!")) this.#outputs.set(provider, kept.set(value, pending));
    const resolved = await pending;
    if (resolved !== undefined && value.startsWith("!")) this.#printed.set(`${provider} ${value}`, resolved);
    if (resolved !== undefined) return resolved;
    kept.delete(value);
    throw unresolved(what, value, env);
  }

  printed(): string[] {
    return [...this.#printed.values()];
  }

  has(provider: string): boolean {
    return !!this.#outputs.get(provider)?.size;
  }

  forget(provider: string): void {
    this.#outputs.delete(provider);
  }
}

export function unresolved(what: string, value: string, env: ProviderEnv = {}): UsageError {
  const unset = unsetVariables(value, { ...process.env, ...env });
  const cause = unset.length > 0 ? `set ${unset.join(" and ")}` : "its command failed or printed nothing";
  return new UsageError(`${what} is missing: ${cause}.`);
}

/** So that a key is never read as a variable or run as a command. */
export function asLiteral(key: string): string {
  return key.replace(/\$|^!/g, "$$$&");
}

/** The provider and its models, each of which may have headers and an address. */
export function partsOf(config: ProviderConfig): Pick<ProviderConfig, "headers" | "baseUrl">[] {
  return [config, ...(config.models ?? []), ...Object.values(config.modelOverrides ?? {})];
}

/** The credentials that a provider is configured with: its key, and those in headers and addresses. */
export function secretsInConfig(config: ProviderConfig): string[] {
  const parts = partsOf(config);
  const written = [config.apiKey ?? "", ...parts.flatMap(({ headers = {} }) => secretsIn(headers))];
  const inAddresses = parts.flatMap(({ baseUrl = "" }) => {
    // Not all of a query, whose other values, such as a version, may well appear in a run's files.
    const [address = "", query] = baseUrl.split("?");
    return [...secretsInUrl(address), ...secretsIn(Object.fromEntries(new URLSearchParams(query)))];
  });
  return [...written.flatMap(configValueSecret), ...inAddresses];
}
