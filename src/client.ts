// The entry `pinion-agent/client`.
export { AgentClient } from "./client/agent-client.ts";
export { CommandError } from "./client/connection.ts";
export * from "./client/rpc-client.ts";
export type * from "./client/types.ts";
export type * from "./protocol/types.ts";
export type * from "./session/run-result.ts";
