// The public face of MCP. Its own types name the protocol's client, which is bundled and so not installed.
import type { LoadedMcpConfig } from "../extensions/mcp/config.ts";
import { createMcpExtension as create } from "../extensions/mcp/index.ts";
import type { ExtensionContext, ExtensionFactory } from "../extensions/types.ts";

export type { LoadedMcpConfig, McpServerEntry } from "../extensions/mcp/config.ts";
export type { McpExposure, McpServerConfig } from "../extensions/mcp/server-config.ts";

export interface McpExtensionOptions {
  /** By default, `mcp.json` is read from the agent folder and from a trusted project. */
  loadConfig?: (ctx: ExtensionContext) => LoadedMcpConfig;
  /** How long a prompt or a search waits for servers that are connecting. Default 10000. */
  startupWaitMs?: number;
}

/** Gives a session the tools and resources of MCP servers. Add `createToolSearchExtension()` beside it. */
export const createMcpExtension: (options?: McpExtensionOptions) => ExtensionFactory = create;
