// A row of the settings table: a schema, and what else is known about the setting.
import {
  anything,
  array,
  boolean,
  describeSchema,
  dictionary,
  fastValidate,
  integer,
  refine,
  type Schema,
  string,
} from "../../base/json/schema.ts";
import type { Loose } from "../../base/loose.ts";

export interface Rule<T = unknown> {
  schema: Schema<T>;
  accepts(value: unknown): value is T;
  /** Completes "must be …". */
  expected: string;
  fallback?: T;
  globalOnly?: boolean;
  /** Names the feature that this value turns on in Pi and that Pinion lacks. */
  lacking?(value: unknown): string | false;
}

export interface Group {
  readonly [key: string]: Rule | Group;
}

/** Settings as they are written: every key is optional. */
export type Written<G> = { -readonly [K in keyof G]?: G[K] extends Rule<infer T> ? T : Written<G[K]> };

/** Settings as they apply: every group is there, and so is every value that has a default. */
export type Filled<G> = {
  readonly [K in keyof G]: G[K] extends Rule<infer T>
    ? G[K] extends { fallback: unknown }
      ? T
      : T | undefined
    : Filled<G[K]>;
};

export function isRule(entry: Rule | Group): entry is Rule {
  return typeof entry.accepts === "function";
}

export function rule<T>(schema: Schema<T>, expected: string = describeSchema(schema)): Rule<T> {
  return { schema, expected, accepts: (value): value is T => fastValidate(schema, value) };
}

export const text: Rule<string> = rule(string);
export const flag: Rule<boolean> = rule(boolean);
export const count: Rule<number> = rule(refine(integer, { minimum: 0 }), "a whole number, 0 or more");
export const texts: Rule<string[]> = rule(array(string), "a list of strings");

/** An object keyed by `provider/modelId`. */
export function perModel<T>({ schema, expected }: Rule<T>): Rule<Record<string, T>> {
  return rule(dictionary(schema), `an object that gives each "provider/model" ${expected}`);
}

export function withDefault<T>(base: Rule<T>, fallback: NoInfer<T>): Rule<T> & { fallback: T } {
  return { ...base, fallback };
}

export function globalOnly<R extends Rule>(base: R): R {
  return { ...base, globalOnly: true };
}

/** A setting that only Pi acts on. Any value may stand in a file that the two share. */
export function piOnly(lacking?: Rule["lacking"]): Rule<Loose> {
  return { ...rule<Loose>(anything, "anything"), lacking };
}

/** A setting of which only Pi acts on these values. */
export function lackingWhen<R extends Rule>(base: R, values: unknown[], feature: string): R {
  return { ...base, lacking: (value: unknown) => values.includes(value) && feature };
}
