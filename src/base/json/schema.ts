// Builders of plain JSON Schema that also carry a TypeScript type, and a fast check of values against them. The protocol,
// the settings and models.json are all described with these. Loading a schema library would slow every start-up.
import { isRecord } from "./json.ts";

export interface Schema<T = unknown> {
  readonly [keyword: string]: unknown;
  /** Never set: it only holds the type. */
  readonly "~type"?: T;
}

export interface Optional<T = unknown> {
  readonly "~optional": Schema<T>;
}

export interface ObjectSchema<T = unknown> extends Schema<T> {
  readonly properties: Record<string, Schema>;
  readonly required: string[];
}

export type Fields = Record<string, Schema | Optional>;
export type TypeOf<S> = S extends Optional<infer T> ? T : S extends Schema<infer T> ? T : never;
type Flat<T> = { [K in keyof T]: T[K] } & {};
export type ObjectOf<F> = Flat<
  { -readonly [K in keyof F as F[K] extends Optional ? never : K]: TypeOf<F[K]> } & {
    -readonly [K in keyof F as F[K] extends Optional ? K : never]?: TypeOf<F[K]>;
  }
>;
export type FieldsOf<T> = { [K in keyof Required<T>]: undefined extends T[K] ? Optional<T[K]> : Schema<T[K]> };

export const string: Schema<string> = { type: "string" };
export const number: Schema<number> = { type: "number" };
export const integer: Schema<number> = { type: "integer" };
export const boolean: Schema<boolean> = { type: "boolean" };
export const anything: Schema<unknown> = {};
export const anyObject: Schema<object> = { type: "object" };

export function literal<const T extends string | boolean>(value: T): Schema<T> {
  return { type: typeof value, const: value };
}

export function choice<const T extends readonly (string | number | boolean)[]>(...values: T): Schema<T[number]> {
  return values.every((value) => typeof value === "string") ? { type: "string", enum: values } : { enum: values };
}

export function array<T>(items: Schema<T>): Schema<T[]> {
  return { type: "array", items };
}

export function dictionary<T>(values: Schema<T>): Schema<Record<string, T>> {
  return { type: "object", additionalProperties: values };
}

export function union<S extends Schema[]>(...members: S): Schema<TypeOf<S[number]>> {
  return { anyOf: members };
}

export function nullable<T>(schema: Schema<T>): Schema<T | null> {
  return { anyOf: [schema, { type: "null" }] };
}

export function optional<T>(schema: Schema<T>): Optional<T> {
  return { "~optional": schema };
}

/** Adds keywords, such as a description or a bound. */
export function refine<T>(schema: Schema<T>, keywords: Record<string, unknown>): Schema<T> {
  return { ...schema, ...keywords };
}

export function object<F extends Fields>(fields: F): ObjectSchema<ObjectOf<F>> {
  const properties: Record<string, Schema> = {};
  const required: string[] = [];
  for (const [name, given] of Object.entries(fields)) {
    const inner = (given as Partial<Optional>)["~optional"];
    properties[name] = inner ?? (given as Schema);
    if (!inner) required.push(name);
  }
  return { type: "object", properties, required };
}

/** An object in which every field is optional. */
export function partial<F extends Record<string, Schema>>(fields: F): Schema<Partial<ObjectOf<F>>> {
  return { type: "object", properties: fields };
}

/** A named schema becomes a definition in the protocol's document, and so a type in a generated client. */
export function named<S extends Schema>(title: string, schema: S): S {
  return { title, ...schema };
}

/** The named schema of a type that the SDK declares. It stops compiling when that type gains or changes a field. */
export function mirror<T>(title: string, fields: FieldsOf<T>): Schema<T> {
  return named(title, object(fields as Fields)) as Schema<T>;
}

/** A definition by its name, for one that contains itself. */
export function reference<T>(title: string): Schema<T> {
  return { $ref: `#/$defs/${title}` };
}

/** The name of a definition, from a name on the wire: `get_state` gives `GetState`. */
export function titleOf(name: string): string {
  return name.replace(/(?:^|_)(.)/g, (_, first: string) => first.toUpperCase());
}

/**
 * Whether `value` is certainly valid. The result is exact for the keywords below, and false for any other, so a caller
 * loads the full validator (`validator.ts`) only for an unusual schema, or to explain a wrong value.
 * With `closed`, a field that `properties` does not declare also gives false, at any depth.
 */
export function fastValidate(schema: unknown, value: unknown, closed = false): boolean {
  if (!isRecord(schema)) return false;
  if (closed && isRecord(value) && !Object.keys(value).every((name) => field(schema.properties, name))) return false;
  if (closed && Array.isArray(value) && !schema.items) return false;
  return Object.getOwnPropertyNames(schema).every((keyword) => passes(schema, keyword, value, closed));
}

/** TypeBox adds the two with a tilde. */
const ANNOTATIONS = new Set(["title", "description", "default", "~kind", "~optional"]);

function passes(schema: Record<string, unknown>, keyword: string, value: unknown, closed: boolean): boolean {
  const argument = schema[keyword];
  switch (keyword) {
    case "type":
      return hasType(value, argument);
    case "const":
      return value === argument;
    case "enum":
      return Array.isArray(argument) && argument.some((allowed) => allowed === value);
    case "anyOf":
      return Array.isArray(argument) && argument.some((member) => fastValidate(member, value, closed));
    case "minimum":
      return typeof value === "number" && value >= Number(argument);
    case "maximum":
      return typeof value === "number" && value <= Number(argument);
    case "minLength":
      return argument === 1 && value !== "";
    case "items":
      return Array.isArray(value) && value.findIndex((item) => !fastValidate(argument, item, closed)) < 0;
    case "required":
      return isRecord(value) && Array.isArray(argument) && argument.every((name) => field(value, name) !== undefined);
    case "properties":
      return everyField(value, (name, item) => fastValidate(field(argument, name) ?? anything, item, closed));
    case "additionalProperties":
      return everyField(value, (name, item) => !!field(schema.properties, name) || fastValidate(argument, item));
    default:
      return ANNOTATIONS.has(keyword);
  }
}

function hasType(value: unknown, type: unknown): boolean {
  if (type === "number") return Number.isFinite(value);
  if (type === "integer") return Number.isSafeInteger(value);
  if (type === "array") return Array.isArray(value);
  if (type === "object") return isRecord(value);
  return value === null ? type === "null" : typeof value === type;
}

function field(record: unknown, name: string): unknown {
  return isRecord(record) && Object.hasOwn(record, name) ? record[name] : undefined;
}

/** A field that is `undefined` counts as absent, as it would be in JSON. */
function everyField(value: unknown, isValid: (name: string, item: unknown) => boolean): boolean {
  return isRecord(value) && Object.keys(value).every((name) => value[name] === undefined || isValid(name, value[name]));
}

/** What a value must be, in words that complete "must be …". */
export function describeSchema({ description, enum: values, type }: Schema): string {
  if (typeof description === "string") return description;
  if (Array.isArray(values)) return `one of ${values.map((value) => JSON.stringify(value)).join(", ")}`;
  return type === "boolean" ? "true or false" : `${/^[aeiou]/.test(String(type)) ? "an" : "a"} ${type}`;
}
