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

/** llama.cpp refuses a grammar that counts much further. */
const MAX_REPETITIONS = 1000;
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
 * it reads what it does not know as `null`. This keeps what is required and leaves the rest open: the agent validates the whole call.
 */
export function toGrammar(schema: unknown): object {
  if (!isRecord(schema)) return ANY_VALUE;
  if (Array.isArray(schema.enum)) return { enum: schema.enum };
  if (Array.isArray(schema.anyOf) && !schema.properties) return { oneOf: schema.anyOf.map(toGrammar) };
  if (SCALARS.includes(schema.type as string)) return { type: schema.type, maxLength: bound(schema.maxLength) };
  if (schema.type === "array")
    return { type: "array", items: toGrammar(schema.items), minItems: bound(schema.minItems) };
  if (schema.type !== "object") return ANY_VALUE;
  const properties = Object.entries(isRecord(schema.properties) ? schema.properties : {});
  const required = properties.filter(([name]) => Array.isArray(schema.required) && schema.required.includes(name));
  const object = (fields: typeof properties, additionalProperties: boolean): object => ({
    type: "object",
    properties: Object.fromEntries(fields.map(([name, property]) => [name, toGrammar(property)])),
    additionalProperties,
  });
  const optionalCount = properties.length - required.length;
  if (optionalCount === 1 && schema.additionalProperties === false)
    return { oneOf: [object(required, false), object(properties, false)] };
  return object(required, optionalCount > 0 || required.length === 0 || Boolean(schema.additionalProperties));
}

function bound(count: unknown): number | undefined {
  return typeof count === "number" && count <= MAX_REPETITIONS ? count : undefined;
}
