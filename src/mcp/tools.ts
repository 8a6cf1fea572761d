import type { CallToolResult, Progress, Tool } from "@modelcontextprotocol/client";
import type { AgentToolResult } from "../agent/tool.ts";
import type { JsonValue } from "../base/json/json.ts";
import type { AnyToolDefinition } from "../extensions/types.ts";
import { textResult } from "../tools/definition.ts";
import type { McpConnection } from "./connection.ts";
import { toModelContent } from "./content.ts";
import { exposureOf, namespaceOf } from "./server-config.ts";

export interface McpToolDetails {
  server: string;
  tool: string;
  fullOutputPath?: string;
}

export function serverTool(name: string, tool: Tool, connection: () => McpConnection): AnyToolDefinition {
  const { entry, instructions } = connection();
  const { name: server, config } = entry;
  const exposure = exposureOf(config, tool.name);
  const details: McpToolDetails = { server, tool: tool.name };
  const { title, ...annotations } = tool.annotations ?? {};
  return {
    name,
    label: `${server}/${tool.name}`,
    description: tool.description || tool.title || title || tool.name,
    parameters: { properties: {}, ...tool.inputSchema },
    outputSchema: resultSchema(tool),
    exposure: exposure === "codemode" ? "deferred" : exposure,
    namespace: { name: namespaceOf(server), aliases: [server], description: config.description, instructions },
    annotations,
    async execute(_id, args: Record<string, unknown>, signal, onUpdate) {
      const onprogress = ({ progress, total, message }: Progress): void =>
        onUpdate?.(textResult(message ?? (total ? `${progress}/${total}` : `${progress}`), details));
      // Without its output schema: a call that has had its effect must not fail for the shape of its answer.
      const toolDefinition = { ...tool, outputSchema: undefined };
      const result = await connection().request(
        (client, options) =>
          client.callTool({ name: tool.name, arguments: args }, { ...options, onprogress, toolDefinition }),
        signal,
      );
      return toToolResult(result, details);
    },
  };
}

/** A declaration with such a parameter would fail every request. */
export function undeclarableParameter({ inputSchema }: Tool): string | undefined {
  return Object.keys(inputSchema.properties ?? {}).find((key) => !/^[\w.-]{1,64}$/.test(key));
}

async function toToolResult(result: CallToolResult, details: McpToolDetails): Promise<AgentToolResult<McpToolDetails>> {
  const { _meta, ...whole } = result;
  const { content: blocks = [], structuredContent, isError } = result;
  // Servers should repeat their data as text, and not all do.
  const unsaid = structuredContent !== undefined && !blocks.some((block) => block.type === "text" && block.text);
  const shown = unsaid ? [...blocks, { type: "text" as const, text: JSON.stringify(structuredContent) }] : blocks;
  const { content, ...saved } = await toModelContent(shown, details.server);
  return { content, details: { ...details, ...saved }, structuredContent: whole as JsonValue, isError };
}

/** Programs get the server's whole result, uncut. */
function resultSchema({ outputSchema = {} }: Tool): object {
  const content = { type: "array", items: { type: "object" } };
  return { type: "object", properties: { content, structuredContent: outputSchema, isError: { type: "boolean" } } };
}
