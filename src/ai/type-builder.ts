import type { Type as Builder } from "typebox";

let loaded: typeof Builder | undefined;

/** TypeBox's `Type`, which Pi's programs import from here. It is large, so it loads when it is first touched. */
export const Type = new Proxy({} as typeof Builder, {
  get(_target, name): unknown {
    loaded ??= process.getBuiltinModule("node:module").createRequire(import.meta.url)("typebox").Type as typeof Builder;
    return Reflect.get(loaded, name);
  },
});
