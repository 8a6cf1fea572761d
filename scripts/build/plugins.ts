import { isBuiltin } from "node:module";
import { relative } from "node:path";
import { type BuildOptions, build, transform } from "esbuild";
import type { OutputChunk, Plugin } from "rolldown";

const BUILTIN = "\0builtin ";

/**
 * Importing a built-in as an ES module runs all its lazy getters: `node:http` then loads undici, and `node:fs` loads
 * streams. `process.getBuiltinModule` does not, so such an import resolves to a virtual module that calls it. Tree
 * shaking leaves only the names in use. Each importer gets its own copy, since a shared one would become one more chunk.
 */
export const lazyBuiltins: Plugin = {
  name: "lazy-builtins",
  // Rolldown's own runtime is a virtual module too, and keeps its one import.
  resolveId: (id, importer = "", { kind }) =>
    kind === "import-statement" && isBuiltin(id) && !importer.startsWith("\0")
      ? { id: `${BUILTIN}${id} ${relative(".", importer)}`, moduleSideEffects: false }
      : undefined,
  load(virtualId) {
    if (!virtualId.startsWith(BUILTIN)) return undefined;
    const id = virtualId.split(" ")[1] as string;
    const names = Object.keys(process.getBuiltinModule(id) as object);
    return [
      `const builtin = /* @__PURE__ */ process.getBuiltinModule("${id}");`,
      "export default builtin;",
      ...names.map(
        (name) => `const $${name} = /* @__PURE__ */ (() => builtin.${name})(); export { $${name} as ${name} };`,
      ),
    ].join("\n");
  },
};

/** Node prints the line that threw an uncaught error, and a minified one would fill the screen. */
export const shortLines: Plugin = {
  name: "short-lines",
  async generateBundle(_, files) {
    const wrap = async (file: OutputChunk): Promise<void> => {
      file.code = (await transform(file.code, { minifyWhitespace: true, lineLimit: 200 })).code;
    };
    await Promise.all(
      Object.values(files)
        .filter((file) => file.type === "chunk")
        .map(wrap),
    );
  },
};

/** Gives a module its own copy of what it uses. A shared copy would bring along all that the other users need. */
export function selfContained(path: string, options?: BuildOptions): Plugin {
  return {
    name: "self-contained",
    async load(id) {
      if (id !== path) return undefined;
      const { outputFiles } = await build({ entryPoints: [id], bundle: true, format: "esm", ...options, write: false });
      return { code: outputFiles.map(({ text }) => text).join(""), moduleType: "js" };
    },
  };
}
