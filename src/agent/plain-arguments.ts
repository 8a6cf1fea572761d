import { isRecord } from "../base/json/json.ts";

const PLAIN_KEYWORDS = new Set(["type", "description", "properties", "required", "items"]);

/**
 * Whether `value` surely fits `schema`. Most calls are right and most schemas are plain, and saying so here spares a
 * run the loading of the validator. False means only that the validator must judge.
 */
export function fastValidate(schema: unknown, value: unknown): boolean {
  if (!isRecord(schema) || !Object.getOwnPropertyNames(schema).every(isPlainKeyword)) return false;
  switch (schema.type) {
    case "string":
    case "boolean":
      return typeof value === schema.type;
    case "number":
      return Number.isFinite(value);
    case "array":
      return Array.isArray(value) && [...value].every((item) => fastValidate(schema.items, item));
    case "object":
      return isRecord(value) && fieldsFit(schema, value);
    default:
      return false;
  }
}

/** TypeBox marks its schemas with these two, which say nothing more about a value. */
function isPlainKeyword(name: string): boolean {
  return PLAIN_KEYWORDS.has(name) || name === "~kind" || name === "~optional";
}

function fieldsFit({ properties, required = [] }: Record<string, unknown>, value: Record<string, unknown>): boolean {
  if (!isRecord(properties) || !Array.isArray(required)) return false;
  return (
    required.every((name) => Object.hasOwn(value, name)) &&
    Object.keys(value).every((name) => Object.hasOwn(properties, name) && fastValidate(properties[name], value[name]))
  );
}
