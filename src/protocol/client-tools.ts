import {
  boolean,
  named,
  number,
  type ObjectOf,
  object,
  optional,
  refine,
  type Schema,
  string,
} from "../base/json/schema.ts";
import { JsonObject, TextOrContent } from "./messages.ts";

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

export const toolAnswer = { id: string, content: TextOrContent, isError: optional(boolean) };
export type ToolAnswer = ObjectOf<typeof toolAnswer>;
