import { isRecord } from "../base/json.ts";
import type { Loose } from "../base/loose.ts";
import { schemaProblems } from "../base/schema.ts";
import type { Tool, ToolCall } from "./messages.ts";

const NUMBER = /^\s*-?\d+(\.\d+)?(e[+-]?\d+)?\s*$/i;

/** A copy of the call's arguments that fits the tool's schema. Throws an error that tells the model what to mend. */
export function validateToolArguments(tool: Tool, toolCall: ToolCall): Loose {
  if (fits(tool.parameters, toolCall.arguments)) return coerce({}, toolCall.arguments);
  const args = coerce(tool.parameters, toolCall.arguments);
  const problems = schemaProblems(tool.parameters, args);
  if (problems.length === 0) return args;
  throw new Error(`The arguments for ${tool.name} are invalid, so it did not run:\n- ${problems.join("\n- ")}`);
}

export function validateToolCall(tools: Tool[], toolCall: ToolCall): Loose {
  const tool = tools.find(({ name }) => name === toolCall.name);
  if (!tool) throw new Error(`Tool ${toolCall.name} not found.`);
  return validateToolArguments(tool, toolCall);
}

/** Copies a value, mending the slips of models whose meaning is beyond doubt. `null` never becomes a value. */
function coerce(given: unknown, value: unknown): unknown {
  const schema = isRecord(given) ? given : {};
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(choices) && !choices.some((choice) => fits(choice, value))) {
    for (const choice of choices) {
      const mended = coerce(choice, value);
      if (fits(choice, mended)) return mended;
    }
  }
  if (Array.isArray(value)) return value.map((item) => coerce(schema.items, item));

  const types = [schema.type].flat();
  const isWanted = value === null || types.includes(typeof value);
  if (!isWanted && types.includes("array") && !types.includes("integer")) return [coerce(schema.items, value)];
  if (isRecord(value)) return coerceFields(schema, value);
  return isWanted ? value : coerceScalar(types, value);
}

function coerceScalar(types: unknown[], value: unknown): unknown {
  if (typeof value !== "string") return types.includes("string") && !types.includes("integer") ? String(value) : value;
  if ((types.includes("number") || types.includes("integer")) && NUMBER.test(value)) return Number(value);
  if (types.includes("boolean") && (value === "true" || value === "false")) return value === "true";
  return value;
}

function coerceFields(schema: Record<string, unknown>, value: Record<string, unknown>): Record<string, unknown> {
  const properties = isRecord(schema.properties) ? schema.properties : {};
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(value).flatMap(([name, field]): [string, unknown][] => {
    const fieldSchema = Object.hasOwn(properties, name) ? properties[name] : undefined;
    const meansAbsent = field === null && fieldSchema && !required.includes(name) && !fits(fieldSchema, null);
    return meansAbsent || field === undefined
      ? []
      : [[name, coerce(fieldSchema ?? schema.additionalProperties, field)]];
  });
  return Object.fromEntries(fields);
}

function fits(schema: unknown, value: unknown): boolean {
  return schemaProblems(schema as object, value).length === 0;
}
