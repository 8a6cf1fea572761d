import type { Tool } from "../../ai/types/messages.ts";
import { isRecord } from "../../base/json/json.ts";
import type { Functions } from "./llama-types.ts";

/** The tools as the model reads them. */
export function declareFunctions(tools: Tool[]): Functions {
  return Object.fromEntries(
    tools.map(({ name, description, parameters }) => [name, { description, params: parameters }]),
  );
}

/** The tools as the sampler enforces them. */
export function constrainFunctions(tools: Tool[]): Functions {
  return declareFunctions(tools.map((tool) => ({ ...tool, parameters: toGrammar(tool.parameters) })));
}

const SCALARS = ["string", "number", "integer", "boolean", "null"];
const ANY_VALUE = {
  oneOf: [
    { type: ["string", "number", "boolean", "null"] },
    { type: "array" },
    { type: "object", additionalProperties: true },
  ],
};

/**
 * node-llama-cpp makes a model write every property that a schema lists, so `bash` would always get a `timeout`, and
 * it reads unions as `null`. This keeps what is required and leaves the rest open: the agent validates the whole call.
 */
function toGrammar(schema: unknown): object {
  if (!isRecord(schema)) return ANY_VALUE;
  if (Array.isArray(schema.enum)) return { enum: schema.enum };
  if (SCALARS.includes(schema.type as string)) return { type: schema.type };
  if (schema.type === "array") return { type: "array", items: toGrammar(schema.items) };
  if (schema.type !== "object") return ANY_VALUE;
  const properties = Object.entries(isRecord(schema.properties) ? schema.properties : {});
  const required = properties.filter(([name]) => Array.isArray(schema.required) && schema.required.includes(name));
  const isOpen = required.length < properties.length || required.length === 0 || Boolean(schema.additionalProperties);
  return {
    type: "object",
    properties: Object.fromEntries(required.map(([name, property]) => [name, toGrammar(property)])),
    additionalProperties: isOpen,
  };
}
