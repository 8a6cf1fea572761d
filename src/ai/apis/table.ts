import { once } from "../../base/once.ts";
import type { Respond } from "../stream/stream-reply.ts";
import type { KnownApi } from "../types/model.ts";

type Load = () => Promise<{ respond: Respond }>;

const onFirstUse: (load: Load) => Load = once;

const WIRE_APIS: Record<KnownApi, Load> = {
  "openai-completions": onFirstUse(() => import("./openai-chat/index.ts")),
  "anthropic-messages": onFirstUse(() => import("./anthropic/index.ts")),
  "openai-responses": onFirstUse(() => import("./openai-responses/index.ts")),
  "azure-openai-responses": onFirstUse(() => import("./openai-responses/index.ts")),
  "google-generative-ai": onFirstUse(() => import("./google/index.ts")),
};

export function builtInApis(): string[] {
  return Object.keys(WIRE_APIS);
}

export function findWireApi(api: string): Load | undefined {
  return Object.hasOwn(WIRE_APIS, api) ? WIRE_APIS[api as KnownApi] : undefined;
}
