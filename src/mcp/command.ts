import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/text/suggest.ts";
import type { ExtensionContext } from "../extensions/types.ts";
import type { McpServers } from "./servers.ts";
import { describeServers } from "./status.ts";

/** `/mcp`, and `/mcp reconnect [server]`. */
export async function runCommand(servers: McpServers, args: string, ctx: ExtensionContext): Promise<void> {
  const [verb, name] = args.trim().split(/\s+/);
  if (verb === "login" || verb === "logout")
    throw new UsageError(`Pinion has no OAuth sign-in for MCP servers. Put a token in the server's "headers".`);
  if (verb && verb !== "reconnect") throw new UsageError("Use /mcp, or /mcp reconnect [server].");
  const chosen = servers.connections.filter(({ entry }) => !name || entry.name === name);
  const known = servers.connections.map(({ entry }) => entry.name);
  if (name && chosen.length === 0) throw new UsageError(`There is no MCP server "${name}".${didYouMean(name, known)}`);
  if (verb) for (const connection of chosen) void connection.connect();
  await servers.allReady(ctx.signal);
  servers.tell(describeServers(chosen), "info");
}
