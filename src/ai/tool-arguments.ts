import { isRecord, parseLenientJson } from "../base/json/json.ts";
import { resolvePointer } from "../base/json/schema-walk.ts";
import { schemaProblems } from "../base/json/validator.ts";
import type { Loose } from "../base/loose.ts";
import type { Tool, ToolCall } from "./types/messages.ts";

type Schema = Record<string, unknown>;

const NUMBER = /^\s*-?\d+(\.\d+)?(e[+-]?\d+)?\s*$/i;

/** A copy of the call's arguments that fits the tool's schema. Throws an error that tells the model what to fix. */
export function validateToolArguments(tool: Tool, toolCall: ToolCall): Loose {
  const root = tool.parameters as Schema;
  if (schemaProblems(root, toolCall.arguments).length === 0) return coerce({}, {}, toolCall.arguments);
  const args = coerce(root, root, toolCall.arguments);
  const problems = schemaProblems(root, args).map((problem) => problem + textHint(problem, args));
  if (problems.length === 0) return args;
  throw new Error(`The arguments for ${tool.name} are invalid, so it did not run:\n- ${problems.join("\n- ")}`);
}

export function validateToolCall(tools: Tool[], toolCall: ToolCall): Loose {
  const tool = tools.find(({ name }) => name === toolCall.name);
  if (!tool) throw new Error(`Tool ${toolCall.name} not found.`);
  return validateToolArguments(tool, toolCall);
}

/** A model that wrote a list inside a string believes that it sent a list, so the validator's words would not help. */
function textHint(problem: string, args: unknown): string {
  const field = /^(\S+) must be (?:array|object)$/.exec(problem)?.[1];
  const isText = field && typeof resolvePointer(args, `/${field.replaceAll(".", "/")}`) === "string";
  return isText ? ", but is a string that holds no such JSON. Send the value itself, without quotes around it" : "";
}

/**
 * Copies a value, and fixes type mistakes whose meaning is unambiguous. `null` never becomes a value, and text
 * never becomes a list of one. `root` holds the schemas that a `$ref` names.
 */
function coerce(root: Schema, given: unknown, value: unknown): unknown {
  const schema = resolved(root, given);
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(choices) && !choices.some((choice) => fits(root, choice, value))) {
    for (const choice of choices) {
      const fixed = coerce(root, choice, value);
      if (fits(root, choice, fixed)) return fixed;
    }
  }
  if (Array.isArray(value)) return value.map((item) => coerce(root, schema.items, item));

  const types = [schema.type].flat();
  const isWanted = value === null || types.includes(typeof value);
  if (!isWanted && typeof value === "string") return coerceText(root, schema, value);
  if (!isWanted && types.includes("array") && !types.includes("integer")) return [coerce(root, schema.items, value)];
  if (isRecord(value)) return coerceFields(root, schema, value);
  return !isWanted && types.includes("string") && !types.includes("integer") ? String(value) : value;
}

function coerceText(root: Schema, schema: Schema, text: string): unknown {
  const types = [schema.type].flat();
  if ((types.includes("number") || types.includes("integer")) && NUMBER.test(text)) return Number(text);
  if (types.includes("boolean") && (text === "true" || text === "false")) return text === "true";
  if (!types.includes("array") && !types.includes("object")) return text;
  const parsed = parseLenientJson(text);
  const isMeant = Array.isArray(parsed) ? types.includes("array") : isRecord(parsed) && types.includes("object");
  return isMeant ? coerce(root, schema, parsed) : text;
}

function coerceFields(root: Schema, schema: Schema, value: Record<string, unknown>): Record<string, unknown> {
  const properties = isRecord(schema.properties) ? schema.properties : {};
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(value).flatMap(([name, field]): [string, unknown][] => {
    const fieldSchema = Object.hasOwn(properties, name) ? properties[name] : undefined;
    const meansAbsent = field === null && fieldSchema && !required.includes(name) && !fits(root, fieldSchema, null);
    return meansAbsent || field === undefined
      ? []
      : [[name, coerce(root, fieldSchema ?? schema.additionalProperties, field)]];
  });
  return Object.fromEntries(fields);
}

/** Pydantic and Zod put nested types behind a `$ref`, sometimes as the only member of an `allOf`. */
function resolved(root: Schema, schema: unknown): Schema {
  if (!isRecord(schema)) return {};
  const inner = Array.isArray(schema.allOf) && schema.allOf.length === 1 ? schema.allOf[0] : schema;
  const reference = isRecord(inner) ? inner.$ref : undefined;
  const target = typeof reference === "string" && reference.startsWith("#") && resolvePointer(root, reference.slice(1));
  return isRecord(target) ? target : schema;
}

function fits({ $defs, definitions }: Schema, schema: unknown, value: unknown): boolean {
  const whole =
    isRecord(schema) && ($defs || definitions)
      ? { $defs: $defs ?? {}, definitions: definitions ?? {}, ...schema }
      : schema;
  return schemaProblems(whole as object, value).length === 0;
}
