import { emitGo } from "./go.ts";
import { emitJava } from "./java.ts";
import type { Emitter } from "./model.ts";
import { emitPython } from "./python.ts";
import { emitTypeScript } from "./typescript.ts";

/** One for each language. `npm test -- tests/clients/generated.test.ts -u` writes their files. */
export const EMITTERS: Record<string, Emitter> = {
  python: emitPython,
  go: emitGo,
  java: emitJava,
  typescript: emitTypeScript,
};
