// What a server is told of a tool may be looser than the tool's own schema, which still checks every call.

import { orElse } from "../../base/errors.ts";
import { DeepMemo } from "../../base/json/deep.ts";
import { isRecord } from "../../base/json/json.ts";
import { resolvePointer } from "../../base/json/schema-walk.ts";
import { shortCallId } from "../call-ids.ts";
import type { RequestHistory } from "./request-history.ts";

type Schema = Record<string, unknown>;
export type ObjectSchema = Schema & { type: "object" };

const SCHEMA_MAPS = ["properties", "patternProperties", "$defs", "definitions"];
const SUBSCHEMAS = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"];
const MAX_ROOT_DEPTH = 8;

/** Sessions share their tools' schemas. */
const cache = new DeepMemo<ObjectSchema>();

/** Servers want a plain object at the top, one schema for the items of each array, and patterns that they can compile. */
export function portableSchema(parameters: object | undefined): ObjectSchema {
  const root = (parameters ?? {}) as Schema;
  return cache.get(root, root, () => ({ ...normalizeParts(flatten(root, root, 0)), type: "object" }));
}

/** A name that every server accepts. */
export function wireToolName(name: string): string {
  if (/^[a-z_][\w-]{0,63}$/i.test(name)) return name;
  return `_${name.replace(/[^\w-]/g, "_").slice(0, 53)}_${shortCallId(name)}`;
}

/** The tool that a model means by a name from `wireToolName`. */
export function toolNameFromWire(name: string, { system, changes }: RequestHistory): string {
  const tools = [system, ...changes.values()].flat().flatMap((message) => message?.toolsAdded ?? []);
  return tools.find((tool) => wireToolName(tool.name) === name)?.name ?? name;
}

/** One object that has the properties of every branch. */
function flatten(schema: Schema, root: Schema, depth: number): Schema {
  const { anyOf, oneOf, allOf, $ref, $schema, not, enum: values, ...rest } = schema;
  const branches = (list: unknown[]): Schema[] => {
    const found = depth < MAX_ROOT_DEPTH ? list.flat().filter(isRecord) : [];
    return found.map((branch) => flatten(branch, root, depth + 1));
  };
  const all = [rest, ...branches([allOf, typeof $ref === "string" && resolvePointer(root, $ref)])];
  const any = branches([anyOf, oneOf]);
  if (all.length + any.length === 1) return { ...rest, properties: rest.properties ?? {} };

  const forms = new Map<string, Map<string, unknown>>();
  for (const { properties } of [...all, ...any]) {
    for (const [name, form] of Object.entries(properties ?? {})) {
      forms.set(name, (forms.get(name) ?? new Map()).set(JSON.stringify(form), form));
    }
  }
  const properties = [...forms].map(([name, known]) => {
    const list = [...known.values()];
    return [name, list.length > 1 ? { anyOf: list } : list[0]];
  });
  const [first = [], ...others] = any.map((branch) => new Set(requiredBy(branch)));
  const inEvery = [...first].filter((name) => others.every((names) => names.has(name)));
  const required = [...new Set([...all.flatMap(requiredBy), ...inEvery])];
  return { ...rest, properties: Object.fromEntries(properties), required };
}

/** Servers compile patterns with engines of their own, which may lack flags, lookarounds, references and Unicode classes. */
function isPortablePattern(pattern: string): boolean {
  return !/\(\?[^:]|\\[1-9kpP]|\\u\{/.test(pattern) && orElse(() => !!new RegExp(pattern, "u"), false);
}

function requiredBy({ required }: Schema): unknown[] {
  return Array.isArray(required) ? required : [];
}

function normalizeParts(schema: Schema): Schema {
  const normalize = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(normalize);
    return isRecord(value) ? normalizeParts(value) : value;
  };
  const { additionalItems, ...result } = schema;
  for (const key of SUBSCHEMAS) if (key in result) result[key] = normalize(result[key]);
  for (const key of SCHEMA_MAPS) {
    const map = result[key];
    if (isRecord(map))
      result[key] = Object.fromEntries(Object.entries(map).map(([name, value]) => [name, normalize(value)]));
  }
  if (typeof result.pattern === "string" && !isPortablePattern(result.pattern)) {
    result.description = `${result.description ?? ""}\nMust match the pattern ${result.pattern}`.trimStart();
    delete result.pattern;
  }
  if (Array.isArray(result.items)) result.items = result.items.length > 0 ? { anyOf: result.items } : {};
  else if ([result.type].flat().includes("array")) result.items ??= {};
  return result;
}
