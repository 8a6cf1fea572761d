// The public face of MCP. Its own types name the protocol's client, which is bundled and so not installed.

import type { ExtensionFactory } from "../extensions/types.ts";
import { createMcpExtension as create } from "../mcp/index.ts";
import type { McpExtensionOptions } from "../mcp/options.ts";

export type { LoadedMcpConfig, McpExposure, McpServerConfig, McpServerEntry } from "../mcp/config.ts";

export type { McpExtensionOptions };

/** Gives a session the tools and resources of MCP servers. Add `createToolSearchExtension()` beside it. */
export const createMcpExtension: (options?: McpExtensionOptions) => ExtensionFactory = create;
