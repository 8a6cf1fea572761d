export { type AgentServer, type AgentServerOptions, createAgentServer } from "./server/http/agent-server.ts";
export type { AccessOptions } from "./server/http/options.ts";
