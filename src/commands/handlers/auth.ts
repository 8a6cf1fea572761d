import { messageOf } from "../../base/errors.ts";
import { findProvider } from "../../models/model-name.ts";
import type { ModelRuntime } from "../../models/model-runtime.ts";
import type { AUTH_COMMANDS } from "../../protocol/commands/auth.ts";
import type { RpcResult } from "../../protocol/types.ts";
import type { Handlers } from "../handler.ts";

export const authHandlers: Handlers<keyof typeof AUTH_COMMANDS> = {
  async auth_login({ provider, apiKey }, { session: { modelRuntime } }) {
    await modelRuntime.login(provider, "api_key", { prompt: async () => apiKey });
    return statusOf(modelRuntime, provider);
  },
  async auth_logout({ provider }, { session: { modelRuntime } }) {
    await modelRuntime.logout(findProvider(modelRuntime, provider));
    return statusOf(modelRuntime, provider);
  },
  async auth_check({ provider }, { session: { modelRuntime } }) {
    const names = provider === undefined ? modelRuntime.getProviderIds() : [provider];
    return { providers: await Promise.all(names.map((name) => statusOf(modelRuntime, name))) };
  },
};

async function statusOf(runtime: ModelRuntime, given: string): Promise<RpcResult<"auth_login">> {
  const provider = findProvider(runtime, given);
  const name = runtime.getProvider(provider)?.name ?? provider;
  const found = await runtime.checkAuth(provider);
  // Without a key, this runs no command and rejects with the mend.
  const problem = found ? undefined : await runtime.requireAuth(provider).then(() => undefined, messageOf);
  return { provider, name, ready: !!found, source: found?.source, problem };
}
