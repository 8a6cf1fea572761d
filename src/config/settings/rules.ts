// The vocabulary of the settings table. It stands in for a schema library, which would cost more than all of start-up.
import { isRecord } from "../../base/json/json.ts";
import type { Loose } from "../../base/loose.ts";

export interface Rule<T = unknown> {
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

export function rule<T>(expected: string, accepts: (value: unknown) => boolean): Rule<T> {
  return { expected, accepts: accepts as Rule<T>["accepts"] };
}

export const text: Rule<string> = rule("a string", (value) => typeof value === "string");
export const flag: Rule<boolean> = rule("true or false", (value) => typeof value === "boolean");
export const count: Rule<number> = rule(
  "a whole number, 0 or more",
  (value) => Number.isSafeInteger(value) && (value as number) >= 0,
);
export const texts: Rule<string[]> = listOf(text, "a list of strings");

export function oneOf<const T extends readonly (string | number | boolean)[]>(...values: T): Rule<T[number]> {
  const expected = `one of ${values.map((value) => JSON.stringify(value)).join(", ")}`;
  return rule(expected, (value) => values.includes(value as string));
}

export function listOf<T>(item: Rule<T>, expected: string): Rule<T[]> {
  return rule(expected, (value) => Array.isArray(value) && value.every(item.accepts));
}

/** An object keyed by `provider/modelId`. */
export function perModel<T>(item: Rule<T>): Rule<Record<string, T>> {
  const expected = `an object that gives each "provider/model" ${item.expected}`;
  return rule(expected, (value) => isRecord(value) && Object.values(value).every(item.accepts));
}

export function hasFields(value: unknown, fields: Record<string, Rule>): value is Record<string, unknown> {
  const fits = (record: Record<string, unknown>): boolean =>
    Object.entries(fields).every(([key, field]) => record[key] === undefined || field.accepts(record[key]));
  return isRecord(value) && fits(value);
}

export function withDefault<T>(base: Rule<T>, fallback: NoInfer<T>): Rule<T> & { fallback: T } {
  return { ...base, fallback };
}

export function globalOnly<R extends Rule>(base: R): R {
  return { ...base, globalOnly: true };
}

/** A setting that only Pi acts on. Any value may stand in a file that the two share. */
export function piOnly(lacking?: Rule["lacking"]): Rule<Loose> {
  return { ...rule<Loose>("anything", () => true), lacking };
}

/** A setting of which only Pi acts on these values. */
export function lackingWhen<R extends Rule>(base: R, values: unknown[], feature: string): R {
  return { ...base, lacking: (value: unknown) => values.includes(value) && feature };
}
