import type { Type as Builder } from "typebox";
import { lazyModule } from "../base/lazy-module.ts";

const typebox = lazyModule<typeof import("typebox")>("lazy/typebox");

/** TypeBox's `Type`, which Pi's programs import from here. It is large, so it loads when it is first touched. */
export const Type = new Proxy({} as typeof Builder, {
  get: (_target, name): unknown => Reflect.get(typebox().Type, name),
});
