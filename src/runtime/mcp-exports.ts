// The public face of MCP. Its own types name the protocol's client, which is bundled and so not installed.

import { createMcpExtension as create } from "../extensions/mcp/index.ts";
import type { McpExtensionOptions } from "../extensions/mcp/options.ts";
import type { ExtensionFactory } from "../extensions/types.ts";

export type { LoadedMcpConfig, McpServerEntry } from "../extensions/mcp/config.ts";
export type { McpExposure, McpServerConfig } from "../extensions/mcp/server-config.ts";

export type { McpExtensionOptions };

/** Gives a session the tools and resources of MCP servers. Add `createToolSearchExtension()` beside it. */
export const createMcpExtension: (options?: McpExtensionOptions) => ExtensionFactory = create;
