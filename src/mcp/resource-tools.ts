import type { Client, RequestOptions } from "@modelcontextprotocol/client";
import { messageOf, PinionError } from "../base/errors.ts";
import type { JsonValue } from "../base/json/json.ts";
import type { AnyToolDefinition } from "../extensions/types.ts";
import type { McpConnection } from "./connection.ts";
import { toModelContent } from "./content.ts";

type Servers = () => McpConnection[];
type Listed = { uri?: string; uriTemplate?: string; mimeType?: string; icons?: unknown; _meta?: unknown };

interface Listing {
  name: string;
  description: string;
  key: string;
  /** All pages. */
  list(client: Client, options: RequestOptions): Promise<Listed[]>;
}

const SERVER = { type: "string", description: "The name of an MCP server" };

const LISTINGS: Listing[] = [
  {
    name: "list_mcp_resources",
    description: "Lists the resources (documents, records and other data) of one MCP server, or of all.",
    key: "resources",
    list: async (client, options) => (await client.listResources(undefined, options)).resources,
  },
  {
    name: "list_mcp_resource_templates",
    description: "Lists URI templates for the MCP resources that are not listed one by one. Fill one in to read it.",
    key: "resourceTemplates",
    list: async (client, options) => (await client.listResourceTemplates(undefined, options)).resourceTemplates,
  },
];

/** None while no server has resources. They are declared outright if any such server's tools are. */
export function resourceTools(servers: Servers): AnyToolDefinition[] {
  if (servers().length === 0) return [];
  const exposure = servers().some(({ entry }) => entry.config.exposure === "direct") ? "direct" : "deferred";
  const tools = [...LISTINGS.map((listing) => listTool(listing, servers)), readTool(servers)];
  return tools.map((tool) => ({ ...tool, exposure, annotations: { readOnlyHint: true } }));
}

function listTool({ name, description, key, list }: Listing, servers: Servers): AnyToolDefinition {
  return {
    name,
    label: name,
    description,
    parameters: { type: "object", properties: { server: SERVER } },
    async execute(_id, { server }: { server?: string }, signal) {
      const errors: string[] = [];
      const listOf = async (connection: McpConnection): Promise<object[]> => {
        try {
          const items = (await connection.request(list, signal)).filter(isForModels);
          return items.map(({ icons: _icons, _meta, ...item }) => ({ server: connection.entry.name, ...item }));
        } catch (error) {
          if (server || signal?.aborted) throw error;
          errors.push(messageOf(error));
          return [];
        }
      };
      const lists = await Promise.all((server ? [named(server, servers)] : servers()).map(listOf));
      const data = { ...(server && { server }), [key]: lists.flat(), ...(errors.length > 0 && { errors }) };
      const { content, ...saved } = await toModelContent([{ type: "text", text: JSON.stringify(data) }], server ?? "");
      return { content, details: { server, tool: name, ...saved }, structuredContent: data as JsonValue };
    },
  };
}

function readTool(servers: Servers): AnyToolDefinition {
  const name = "read_mcp_resource";
  return {
    name,
    label: name,
    description: "Reads one resource of an MCP server by its URI.",
    parameters: {
      type: "object",
      properties: { server: SERVER, uri: { type: "string" } },
      required: ["server", "uri"],
    },
    async execute(_id, { server, uri }: { server: string; uri: string }, signal) {
      const connection = named(server, servers);
      const { contents } = await connection.request((client, options) => client.readResource({ uri }, options), signal);
      const blocks = contents.map((resource) => ({ type: "resource" as const, resource }));
      const { content, ...saved } = await toModelContent(blocks, server);
      const structuredContent = { server, uri, contents } as JsonValue;
      return { content, details: { server, tool: name, ...saved }, structuredContent };
    },
  };
}

function named(server: string, servers: Servers): McpConnection {
  const found = servers().find(({ entry }) => entry.name === server);
  if (found) return found;
  const known = servers().map(({ entry }) => entry.name);
  throw new PinionError(`No MCP server "${server}" has resources. These do: ${known.join(", ")}.`);
}

/** The resources of MCP Apps are pages for a host to show. */
function isForModels({ uri, uriTemplate, mimeType }: Listed): boolean {
  return !(uri ?? uriTemplate)?.startsWith("ui://") && !mimeType?.includes("profile=mcp-app");
}
