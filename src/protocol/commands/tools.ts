import { bashOutcome, JsonObject, TextOrContent } from "../messages.ts";
import { array, boolean, named, number, object, optional, refine, type Schema, string } from "../schema.ts";
import { ToolInfo } from "../values.ts";
import type { CommandRows } from "./row.ts";

export const DEFAULT_TOOL_TIMEOUT_MS = 600_000;

export const ClientTool = named(
  "ClientTool",
  object({
    name: refine(string, { pattern: "^[A-Za-z0-9_-]{1,64}$" }),
    description: string,
    parameters: refine(JsonObject as Schema<object>, {
      description: "The JSON Schema of the arguments, which are an object.",
    }),
    timeoutMs: optional(refine(number, { exclusiveMinimum: 0, default: DEFAULT_TOOL_TIMEOUT_MS })),
  }),
);

/** `open` is false for an answer that came too late. */
export const AnswerTaken = named("AnswerTaken", object({ open: boolean }));

export const TOOL_COMMANDS = {
  get_tools: {
    doc: "Lists the session's tools, and which of them the model is offered.",
    order: "read",
    result: object({ tools: array(ToolInfo) }),
  },
  set_active_tools: {
    doc: "Chooses the tools that the model is offered.",
    order: "write",
    params: { toolNames: array(string) },
  },
  register_tools: {
    doc: "Declares all the tools that run in the client, in place of those declared before.",
    order: "write",
    params: { tools: array(ClientTool) },
  },
  tool_response: {
    doc: "Answers the `tool_request` with the same `id`.",
    order: "immediate",
    isAnswer: true,
    params: { id: string, content: TextOrContent, isError: optional(boolean) },
    result: AnswerTaken,
  },
  bash: {
    doc: "Runs a shell command. The model reads its output with the next prompt.",
    order: "long",
    stoppedBy: "abort_bash",
    params: { command: string, excludeFromContext: optional(boolean) },
    result: named("BashResult", object(bashOutcome)),
  },
  abort_bash: { doc: "Ends every `bash` command sent before it.", order: "immediate" },
} as const satisfies CommandRows;
