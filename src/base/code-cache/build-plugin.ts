// Runs in the build, and is no part of the bundle.
import { createHash } from "node:crypto";
import { init, parse } from "es-module-lexer";
import type { Plugin } from "rolldown";

/** Makes each file what `load.ts` expects: one function with no `import()`, and then its hash. */
export const cacheable: Plugin = {
  name: "cacheable",
  async renderChunk(code) {
    await init();
    const starts = parse(code)[0].flatMap(({ type, importStart }) => (type === "dynamic" ? importStart : []));
    return [0, ...starts].map((start, at) => code.slice(start, starts[at])).join("commandLoader.");
  },
  generateBundle(_, files) {
    for (const file of Object.values(files)) {
      if (file.type !== "chunk") continue;
      const hash = createHash("sha256").update(file.code).digest("hex").slice(0, 12);
      file.code = `(function(exports,require,module,__filename,__dirname,commandLoader){${file.code}\n})//${hash}`;
    }
  },
};
