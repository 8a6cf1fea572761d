import { messageOf, UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import { expectObject } from "../base/json/jsonc.ts";
import { readJsonFile } from "../config/json-file.ts";
import { mcpConfigPaths } from "../config/paths.ts";
import { type McpServerConfig, namespaceOf, readServerConfig, readServerFields } from "./server-config.ts";

export interface McpServerEntry {
  name: string;
  config: McpServerConfig;
  /** The file that defines it, or the extension that registered it. */
  source: string;
  scope?: "global" | "project" | "extension";
}

export interface LoadedMcpConfig {
  /** Those that are turned off too. */
  servers: McpServerEntry[];
  errors: string[];
}

/** The user's servers, then a trusted project's. A bad file or entry costs only itself. */
export function loadMcpConfig(place: { agentDir: string; cwd: string; projectTrusted: boolean }): LoadedMcpConfig {
  const paths = mcpConfigPaths(place.agentDir, place.cwd);
  const servers = new Map<string, McpServerEntry>();
  const errors: string[] = [];
  const add = (origin: Omit<McpServerEntry, "config">, raw: unknown): void => {
    const namespace = namespaceOf(origin.name);
    const earlier = servers.get(namespace);
    try {
      servers.set(namespace, readEntry(origin, raw, earlier));
    } catch (error) {
      // The project meant to change the user's server, perhaps to turn it off, so that must not run unchanged.
      if (earlier?.scope !== origin.scope) servers.delete(namespace);
      errors.push(`${origin.source}: ${messageOf(error)}`);
    }
  };
  const addFile = (scope: "global" | "project"): void => {
    const source = paths[scope];
    try {
      const file = expectObject(readJsonFile(source), source);
      for (const [name, raw] of Object.entries(serversIn(file, source))) add({ name, source, scope }, raw);
    } catch (error) {
      errors.push(messageOf(error));
    }
  };
  addFile("global");
  if (place.projectTrusted) addFile("project");
  return { servers: [...servers.values()], errors };
}

/** The `mcpServers` of a file's content. */
export function serversIn(file: Record<string, unknown>, source: string): Record<string, unknown> {
  const { mcpServers = {} } = file;
  if (!isRecord(mcpServers)) throw new UsageError(`${source}: "mcpServers" must be an object, with a key per server.`);
  const misplaced = Object.keys(file).find((key) => isRecord(file[key]));
  if (misplaced && !file.mcpServers)
    throw new UsageError(`${source}: servers go under "mcpServers", and the file has "${misplaced}" instead.`);
  return mcpServers;
}

function readEntry(origin: Omit<McpServerEntry, "config">, raw: unknown, earlier?: McpServerEntry): McpServerEntry {
  const { name, scope } = origin;
  if (earlier && earlier.scope === scope)
    throw new UsageError(`MCP servers "${earlier.name}" and "${name}" would give their tools one name. Rename one.`);
  const fields = readServerFields(name, raw);
  if (earlier && !["command", "url", "type"].some((key) => key in fields)) {
    const { enabled, exposure, toolExposure } = { ...earlier.config, ...fields };
    return { ...earlier, config: { ...earlier.config, enabled, exposure, toolExposure } };
  }
  if (scope === "project" && "auth" in fields)
    throw new UsageError(`MCP server "${name}": "auth" sends your key, so it belongs in your own mcp.json.`);
  return { ...origin, config: readServerConfig(name, raw) };
}
