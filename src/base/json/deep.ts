// Copies and compares plain data without reading its strings, which in a conversation are nearly all of its size.
import { storable } from "./json.ts";

/** Every key and leaf of a value in one list, which is quicker to compare with than a copy. */
export type Fingerprint = readonly unknown[];

export function fingerprint(value: unknown): Fingerprint {
  return flatten(value, []);
}

/** Whether `value` is, in depth and in order, what the fingerprint was taken of. */
export function matches(taken: Fingerprint, value: unknown): boolean {
  return matchAt(taken, 0, value) > 0;
}

/** Remembers what was made from each owner, for as long as its `inputs` are the same in depth. */
export class DeepMemo<Value> {
  readonly #entries = new WeakMap<object, { seen: Fingerprint; value: Value }>();

  get(owner: object, inputs: unknown, make: () => Value): Value {
    const known = this.#entries.get(owner);
    if (known && matches(known.seen, inputs)) return known.value;
    const value = make();
    this.#entries.set(owner, { seen: fingerprint(inputs), value });
    return value;
  }
}

/** A deep copy that shares the strings. What is not plain data, such as a date or a function, becomes what JSON makes of it. */
export function copyData<T>(value: T): T {
  if (value == null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
  if (Array.isArray(value)) return value.map(copyData) as T;
  if (Object.getPrototypeOf(value) !== Object.prototype || Object.hasOwn(value, "toJSON")) return storable(value);
  const copy = { ...value };
  for (const key in copy) copy[key] = copyData(copy[key]);
  return copy;
}

const [LIST, RECORD, END] = [Symbol("list"), Symbol("record"), Symbol("end")];

function flatten(value: unknown, parts: unknown[]): unknown[] {
  if (typeof value !== "object" || value === null) parts.push(value);
  else if (Array.isArray(value)) {
    parts.push(LIST, value.length);
    for (const item of value) flatten(item, parts);
  } else {
    parts.push(RECORD);
    for (const key in value) {
      parts.push(key);
      flatten(value[key as keyof object], parts);
    }
    parts.push(END);
  }
  return parts;
}

/** The index after `value`, if `parts` holds it from `at` on, and otherwise 0. */
function matchAt(parts: Fingerprint, at: number, value: unknown): number {
  if (typeof value !== "object" || value === null) return parts[at] === value ? at + 1 : 0;
  let next = at;
  if (Array.isArray(value)) {
    if (parts[next++] !== LIST || parts[next++] !== value.length) return 0;
    for (let index = 0; next > 0 && index < value.length; index++) next = matchAt(parts, next, value[index]);
    return next;
  }
  if (parts[next++] !== RECORD) return 0;
  for (const key in value) {
    next = parts[next] === key ? matchAt(parts, next + 1, value[key as keyof object]) : 0;
    if (next === 0) return 0;
  }
  return parts[next] === END ? next + 1 : 0;
}
