import type { Type as Builder, TUnsafe } from "typebox";
import { lazyModule } from "../base/lazy-module.ts";

const common = lazyModule<Partial<typeof Builder>>("lazy/typebox-builders");
const typebox = lazyModule<typeof import("typebox")>("lazy/typebox");

/** TypeBox's `Type`. The whole library is large, so it loads only when the common builders are not enough. */
export const Type = new Proxy({} as typeof Builder, {
  get: (_, name): unknown => Reflect.get(common(), name) ?? Reflect.get(typebox().Type, name),
  has: (_, name) => name in typebox().Type,
  ownKeys: () => Object.keys(typebox().Type),
  getOwnPropertyDescriptor(_, name) {
    const descriptor = Reflect.getOwnPropertyDescriptor(typebox().Type, name);
    return descriptor && { ...descriptor, configurable: true };
  },
});

/** A schema for one of several strings, in the form that every provider accepts. */
export function StringEnum<const T extends readonly string[]>(
  values: T,
  options: { description?: string; default?: T[number] } = {},
): TUnsafe<T[number]> {
  return { type: "string", enum: [...values], ...options } as unknown as TUnsafe<T[number]>;
}
