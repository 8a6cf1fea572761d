import type { EnvVariable, McpServer } from "@agentclientprotocol/sdk";
import { UsageError } from "../../base/errors.ts";
import type { ExtensionFactory, InlineExtension } from "../../extensions/types.ts";
import { type McpServerConfig, namespaceOf, readServerConfig } from "../../mcp/config.ts";

/** The editor's servers, as an extension that registers them. With none, the session loads no more than it would. */
export function editorServers(servers: McpServer[]): InlineExtension[] {
  const byNamespace = new Map<string, [name: string, config: McpServerConfig]>();
  for (const server of servers) {
    // An editor's names are labels, and these become part of tools' names.
    const stem = server.name.replace(/[^\w-]+/g, "_") || "server";
    let name = stem;
    for (let count = 2; byNamespace.has(namespaceOf(name)); count++) name = `${stem}_${count}`;
    byNamespace.set(namespaceOf(name), [name, readServerConfig(name, { ...placeOf(server), exposure: "direct" })]);
  }
  const factory: ExtensionFactory = (pi) => {
    for (const [name, config] of byNamespace.values()) pi.registerMcpServer(name, config);
  };
  return servers.length > 0 ? [{ name: "editor", hidden: true, factory }] : [];
}

function placeOf(server: McpServer): McpServerConfig {
  if ("command" in server) return { command: server.command, args: server.args, env: escapedValues(server.env) };
  if (server.type === "http") return { url: server.url, headers: escapedValues(server.headers) };
  throw new UsageError(`MCP server "${server.name}" uses ${server.type}. Give it a command, or an http address.`);
}

/** In Pinion's own configuration `$` reads a variable and `!` runs a command. An editor's values are plain text. */
function escapedValues(pairs: EnvVariable[]): Record<string, string> {
  return Object.fromEntries(pairs.map(({ name, value }) => [name, value.replace(/^!|\$/g, (sign) => `$${sign}`)]));
}
