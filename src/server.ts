export { type AgentServer, type AgentServerOptions, createAgentServer } from "./modes/server/agent-server.ts";
export type { AccessOptions } from "./modes/server/options.ts";
