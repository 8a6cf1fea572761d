export type { Static, TSchema } from "typebox";
export type { ProviderStreamOptions } from "./ai/api-options.ts";
export { type ApiProvider, registerApiProvider, resetApiProviders, unregisterApiProviders } from "./ai/api-registry.ts";
export { ToolCallArgumentsStream } from "./ai/arguments-stream.ts";
export {
  findModel as getBuiltinModel,
  getModels,
  getModels as getBuiltinModels,
  getProviders,
  getProviders as getBuiltinProviders,
} from "./ai/catalog/catalog.ts";
export type { ChatTemplateValue, Compat, ThinkingFormat } from "./ai/compat.ts";
export * from "./ai/event-stream.ts";
export * from "./ai/faux.ts";
export { validateToolArguments, validateToolCall } from "./ai/lazy-validation.ts";
export * from "./ai/library.ts";
export * from "./ai/messages.ts";
export * from "./ai/model.ts";
export * from "./ai/provider-object.ts";
export { findEnvKeys, getEnvApiKey, type ProviderEnv } from "./ai/providers/env-keys.ts";
export type { Reply, TokenCounts } from "./ai/reply.ts";
export { ReplyError } from "./ai/reply-error.ts";
export type * from "./ai/request.ts";
export * from "./ai/scripted.ts";
export * from "./ai/session-resources.ts";
export { completeSimple, streamSimple } from "./ai/stream.ts";
export { streamReply } from "./ai/stream-reply.ts";
export { parseStreamingJson } from "./ai/streamed-call.ts";
export * from "./ai/transcript.ts";
export { StringEnum, Type } from "./ai/type-builder.ts";
export { calculateCost } from "./ai/usage.ts";
export { uuidv7 } from "./base/ids.ts";
