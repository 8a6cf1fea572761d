// Builders of plain JSON Schema that also carry a TypeScript type. A schema library would cost every start-up its load.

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
type FieldsOf<T> = { [K in keyof Required<T>]: undefined extends T[K] ? Optional<T[K]> : Schema<T[K]> };

export const string: Schema<string> = { type: "string" };
export const number: Schema<number> = { type: "number" };
export const integer: Schema<number> = { type: "integer" };
export const boolean: Schema<boolean> = { type: "boolean" };
export const anything: Schema<unknown> = {};

export function literal<const T extends string | boolean>(value: T): Schema<T> {
  return { type: typeof value, const: value };
}

export function choice<const T extends string>(...values: readonly T[]): Schema<T> {
  return { type: "string", enum: values };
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
  for (const [name, field] of Object.entries(fields)) {
    const inner = (field as Partial<Optional>)["~optional"];
    properties[name] = inner ?? (field as Schema);
    if (!inner) required.push(name);
  }
  return { type: "object", properties, required };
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
