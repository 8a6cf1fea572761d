import { withAzureEndpoint } from "../ai/providers/azure.ts";
import type { OAuthCredential } from "../ai/providers/oauth.ts";
import { deferStream } from "../ai/stream/defer-stream.ts";
import type { AssistantMessageEventStream } from "../ai/stream/event-stream.ts";
import type { AssistantMessage } from "../ai/types/messages.ts";
import type { Model } from "../ai/types/model.ts";
import type { Context, StreamFunction, StreamOptions } from "../ai/types/request.ts";
import type { Keyring } from "./keyring.ts";
import type { Provider } from "./provider.ts";

export interface RequestTarget {
  provider: Provider;
  keys: Keyring;
  /** Wraps the request, given the secrets that it carries. */
  observe(stream: StreamFunction, secrets: string[]): StreamFunction;
}

/** Streams one reply, with the provider's key and headers. */
export function send(
  { provider, keys, observe }: RequestTarget,
  model: Model,
  context: Context,
  options: StreamOptions,
): AssistantMessageEventStream {
  let signIn: OAuthCredential | undefined;
  const open = async (): Promise<AssistantMessageEventStream> => {
    const { auth, env } = await keys.resolve(provider, model.id, options.apiKey);
    signIn = options.apiKey === undefined ? keys.signInOf(provider) : undefined;
    const restrictions = provider.oauth?.compat;
    // An extension may fetch the token itself, and pass it as the key.
    const isRestricted =
      restrictions && (signIn || (auth.apiKey && auth.apiKey === keys.signIns.get(provider)?.access));
    const asked = isRestricted ? { ...model, compat: { ...model.compat, ...restrictions } } : model;
    const headers = { ...auth.headers, ...options.headers };
    const values = Object.values({ ...model.headers, ...headers }).map((value) => value?.replace(/^\w+ +/, "") ?? "");
    const stream = observe(provider.streamOf(model), [auth.apiKey?.trim() ?? "", ...values]);
    return stream(withAzureEndpoint(auth.baseUrl ? { ...asked, baseUrl: auth.baseUrl } : asked, env), context, {
      ...options,
      apiKey: auth.apiKey,
      headers,
      env: { ...env, ...options.env },
    });
  };
  // A token from a command or a sign-in expires. When a kept one is rejected, a new one is fetched, once.
  let mayBeStale = keys.secrets.has(provider.id) || !!keys.signInOf(provider);
  return deferStream(model, options, open, ({ failure }: AssistantMessage): boolean => {
    if (failure?.kind !== "auth") return false;
    keys.secrets.forget(provider.id);
    const again = mayBeStale;
    if (again && signIn) keys.signIns.reject(provider.id, signIn);
    mayBeStale = false;
    return again;
  });
}
