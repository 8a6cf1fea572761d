// The entry `pinion-agent`.
export * from "./ai.ts";
export { VERSION } from "./base/version.ts";
export { CONFIG_DIR_NAME, getAgentDir } from "./config/paths.ts";
export * from "./config/settings-manager.ts";
export * from "./core.ts";
export * from "./history/entries.ts";
export { SessionManager } from "./history/session-manager.ts";
export * from "./models/model-runtime.ts";
export * from "./runtime/create-session.ts";
export * from "./runtime/resource-loader.ts";
export * from "./runtime/services.ts";
export * from "./session/agent-session.ts";
export type * from "./session/events.ts";
export type * from "./session/run-result.ts";
export * from "./tools/index.ts";
