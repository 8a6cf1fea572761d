import { isBuiltin } from "node:module";
import { defineConfig, type Plugin } from "rolldown";
import manifest from "./package.json" with { type: "json" };

/**
 * Importing a built-in as an ES module runs all its lazy getters: `node:http` then loads undici, and `node:fs` loads
 * streams. `process.getBuiltinModule` does not.
 */
function cheapBuiltins(): Plugin {
  const prefix = "\0builtin:";
  return {
    name: "cheap-builtins",
    resolveId: (id) => (isBuiltin(id) ? { id: prefix + id.replace(/^node:/, ""), moduleSideEffects: false } : null),
    load(id) {
      if (!id.startsWith(prefix)) return null;
      return `module.exports = process.getBuiltinModule("node:${id.slice(prefix.length)}");`;
    },
  };
}

export default defineConfig({
  input: { cli: "src/cli.ts", index: "src/index.ts", core: "src/core.ts", ai: "src/ai.ts" },
  platform: "node",
  // These hold native code. Everything else is bundled.
  external: ["@vscode/ripgrep", "fs-native-extensions", ...Object.keys(manifest.optionalDependencies)],
  resolve: { mainFields: ["module", "main"] },
  plugins: [cheapBuiltins()],
  output: { dir: "dist", cleanDir: true, minify: true, chunkFileNames: "[name]-[hash].js" },
});
