import { createHash } from "node:crypto";
import { isBuiltin } from "node:module";
import { init, parse } from "es-module-lexer";
import { build, transform } from "esbuild";
import type { OutputBundle, OutputChunk, Plugin } from "rolldown";

const chunksOf = (files: OutputBundle): OutputChunk[] => Object.values(files).filter((file) => file.type === "chunk");

/**
 * Importing a built-in as an ES module runs all its lazy getters: `node:http` then loads undici, and `node:fs` loads
 * streams. `process.getBuiltinModule` does not, and it is quicker than `require` too.
 */
export const cheapBuiltins: Plugin = {
  name: "cheap-builtins",
  renderChunk: (code, _, { format }) =>
    format === "cjs"
      ? code.replaceAll('= require("node:', '= process.getBuiltinModule("node:')
      : code.replace(/^import (?:(.+) from )?"([^"]+)";$/gm, withoutBuiltinImport),
};

function withoutBuiltinImport(statement: string, bindings: string | undefined, id: string): string {
  if (!isBuiltin(id)) return statement;
  const patterns = bindings?.match(/\{.*\}|[\w$]+(?=,|$)/g) ?? [];
  return patterns
    .map((names) => `const ${names.replaceAll(" as ", ": ")} = process.getBuiltinModule("${id}");`)
    .join("");
}

/** Node prints the line that threw an uncaught error, and a minified one would fill the screen. */
export const shortLines: Plugin = {
  name: "short-lines",
  async generateBundle(_, files) {
    const wrap = async (file: OutputChunk): Promise<void> => {
      file.code = (await transform(file.code, { minifyWhitespace: true, lineLimit: 200 })).code;
    };
    await Promise.all(chunksOf(files).map(wrap));
  },
};

/** Makes each file what `cli/code-cache/load.ts` expects: one function with no `import()`, and then its hash. */
export const cacheable: Plugin = {
  name: "cacheable",
  async renderChunk(code) {
    await init();
    const starts = parse(code)[0].flatMap(({ type, importStart }) => (type === "dynamic" ? importStart : []));
    return [0, ...starts].map((start, at) => code.slice(start, starts[at])).join("commandLoader.");
  },
  generateBundle(_, files) {
    for (const file of chunksOf(files)) {
      const hash = createHash("sha256").update(file.code).digest("hex").slice(0, 12);
      file.code = `(function(exports,require,module,__filename,__dirname,commandLoader){${file.code}\n})//${hash}`;
    }
  },
};

/** Gives a module its own copy of what it uses. A shared copy would bring along all that the other users need. */
export function selfContained(path: string): Plugin {
  return {
    name: "self-contained",
    async load(id) {
      if (id !== path) return undefined;
      const { outputFiles } = await build({ entryPoints: [id], bundle: true, format: "esm", write: false });
      return { code: outputFiles.map(({ text }) => text).join(""), moduleType: "js" };
    },
  };
}
