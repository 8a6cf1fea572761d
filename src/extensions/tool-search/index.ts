import type { ExtensionFactory } from "../types.ts";

const DEFAULT_LIMIT = 8;

/** Adds `tool_search`, which loads deferred tools. It is off until a choice of tools or an MCP server turns it on. */
export function createToolSearchExtension(): ExtensionFactory {
  return (pi) =>
    pi.registerTool({
      name: "tool_search",
      label: "tool_search",
      // It names no tools, so that it stays the same as servers connect.
      description:
        "Finds tools that you have not been given yet, such as those of MCP servers, and loads the best matches. " +
        "You can call them from your next message on.",
      parameters: {
        type: "object",
        properties: {
          query: { type: "string", description: "Words for what the tool does, or the name of a tool or server" },
          limit: { type: "integer", minimum: 1, description: `The most tools to load. Default ${DEFAULT_LIMIT}` },
        },
        required: ["query"],
      },
      defaultActive: false,
      annotations: { readOnlyHint: true },
      reachesTools: () => "all",
      execute: async (_id, { query, limit = DEFAULT_LIMIT }) =>
        (await import("./search.ts")).loadMatches(pi, query, limit),
    });
}
