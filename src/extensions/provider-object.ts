import { existsSync } from "node:fs";
import { deferStream } from "../ai/defer-stream.ts";
import type { ProviderConfig } from "../models/provider-config.ts";
import type { ProviderObject } from "./types.ts";

/** The same provider as a configuration. Its own `auth` is asked before each request, and is shown the stored key. */
export function configOf(provider: ProviderObject): ProviderConfig {
  const { name, baseUrl, headers } = provider;
  const ctx = {
    env: async (variable: string): Promise<string | undefined> => process.env[variable],
    fileExists: async (path: string): Promise<boolean> => existsSync(path),
  };
  return {
    name,
    baseUrl,
    headers,
    models: [...provider.getModels()],
    streamSimple: (model, context, options = {}) =>
      deferStream(model, options, async () => {
        const credential = options.apiKey ? { type: "api_key", key: options.apiKey } : undefined;
        const { auth } = (await provider.auth?.apiKey?.resolve({ credential, ctx, signal: options.signal })) ?? {};
        const apiKey = auth?.apiKey ?? options.apiKey;
        return provider.streamSimple(model, context, {
          ...options,
          apiKey,
          headers: { ...auth?.headers, ...options.headers },
        });
      }),
  };
}
