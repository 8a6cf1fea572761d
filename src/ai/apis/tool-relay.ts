// Most APIs take tools only at the start of a request, where a new one would void the cache of the whole conversation.
// There, a tool that a search loads is described in the search's result, and called through one tool that is declared
// from the start. Only the wire has this form: the stored conversation holds calls of the tools themselves.

import { DeepMemo } from "../../base/json/deep.ts";
import { isRecord } from "../../base/json/json.ts";
import { previewArguments, readArguments, type StreamedCall } from "../stream/streamed-call.ts";
import type { AssistantMessage, Tool, ToolResultMessage } from "../types/messages.ts";

export const SEARCH_TOOL_NAME = "tool_search";

export const RELAY_TOOL: Tool = {
  name: "call_loaded_tool",
  description: `Calls a tool that ${SEARCH_TOOL_NAME} has loaded. The search's result gives the tool's parameters.`,
  parameters: {
    type: "object",
    properties: {
      name: { type: "string", description: "The tool's name" },
      arguments: { type: "object", additionalProperties: true, description: "The tool's arguments" },
    },
    required: ["name", "arguments"],
  },
};

// A message is serialised once, so it must yield the same copy each time.
const results = new DeepMemo<ToolResultMessage>();
const replies = new DeepMemo<AssistantMessage>();

/** A search's result with the declarations of `tools`. A message of their own would start a new turn, and end the model's thinking. */
export function withDeclarations(result: ToolResultMessage, tools: Tool[], instructions: string): ToolResultMessage {
  return results.get(result, [result.content, tools, instructions], () => {
    const declarations = tools.map(({ name, description, parameters }) =>
      JSON.stringify({ name, description, parameters }),
    );
    const text = [`\nCall these tools with ${RELAY_TOOL.name}:`, ...declarations, instructions].join("\n").trimEnd();
    return { ...result, content: [...result.content, { type: "text", text }] };
  });
}

/** The reply as the model wrote it, with its calls of the `relayed` tools made through the relay. */
export function withRelayedCalls(reply: AssistantMessage, relayed: ReadonlySet<string>): AssistantMessage {
  const isRelayed = reply.content.map((block) => block.type === "toolCall" && relayed.has(block.name));
  if (!isRelayed.includes(true)) return reply;
  return replies.get(reply, [reply.content, isRelayed], () => ({
    ...reply,
    content: reply.content.map((block, at) =>
      block.type === "toolCall" && isRelayed[at]
        ? { ...block, name: RELAY_TOOL.name, arguments: { name: block.name, arguments: block.arguments } }
        : block,
    ),
  }));
}

/** Turns a finished call of the relay into a call of the tool that it names, before any guard or listener judges it. */
export function unwrapRelayedCall({ block, json }: StreamedCall): void {
  if (block.name !== RELAY_TOOL.name) return;
  // Broken arguments may still name the tool, whose error then gives the real cause.
  const { name, arguments: given, ...beside } = block.argumentsError ? (previewArguments(json) ?? {}) : block.arguments;
  if (typeof name !== "string" || !name) return;
  block.name = name;
  if (block.argumentsError) return;
  // Models also put arguments beside the name, or send them as JSON text.
  const { value, problem } = isRecord(given) ? { value: given } : readArguments(JSON.stringify(given || {}), false);
  block.arguments = { ...beside, ...value };
  if (problem) block.argumentsError = problem;
}
