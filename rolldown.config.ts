import { chmodSync, readdirSync, realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { transform } from "esbuild";
import { defineConfig, type OutputChunk, type Plugin } from "rolldown";
import manifest from "./package.json" with { type: "json" };
import { cacheable } from "./scripts/cacheable-plugin.ts";
import { catalogPlugin } from "./scripts/catalog/plugin.ts";
import { webPlugin } from "./scripts/web-plugin.ts";

/**
 * Importing a built-in as an ES module runs all its lazy getters: `node:http` then loads undici, and `node:fs` loads
 * streams. `process.getBuiltinModule` does not.
 */
function cheapBuiltins(): Plugin {
  const rewrite = (statement: string, bindings: string | undefined, id: string): string => {
    if (!isBuiltin(id)) return statement;
    const patterns = bindings?.match(/\{.*\}|[\w$]+(?=,|$)/g) ?? [];
    return patterns
      .map((names) => `const ${names.replaceAll(" as ", ": ")} = process.getBuiltinModule("${id}");`)
      .join("");
  };
  return {
    name: "cheap-builtins",
    renderChunk: (code) => code.replace(/^import (?:(.+) from )?"([^"]+)";$/gm, rewrite),
  };
}

/** Node prints the line that threw an uncaught error, and a minified one would fill the screen. */
const shortLines: Plugin = {
  name: "short-lines",
  async generateBundle(_, files) {
    const wrap = async (file: OutputChunk): Promise<void> => {
      file.code = (await transform(file.code, { minifyWhitespace: true, lineLimit: 200 })).code;
    };
    await Promise.all(Object.values(files).map((file) => file.type === "chunk" && wrap(file)));
  },
};

/** The files at the top of `src/`, and those in `src/lazy/`, which `lazyModule` loads. */
const entries = [...readdirSync("src"), ...readdirSync("src/lazy").map((name) => `lazy/${name}`)].flatMap(
  (name) => /^(.*)\.ts$/.exec(name)?.[1] ?? [],
);

const UNUSED_PEERS = /^(@opentelemetry\/|winston|@dbos-inc\/dbos-enterprise|pg-native)/;

/** One chunk for these modules of `src/`, with all that they import and no earlier group holds. */
function group(name: string, ...modules: string[]): { name: string; test(id: string): boolean } {
  const paths = modules.map((module) => realpathSync(`src/${module}.ts`));
  return { name, test: (id) => paths.includes(id) };
}

/** Small modules for whose sake one group would otherwise load another. */
const SHARED_BY_GROUPS = ["ai/http/headers", "extensions/event-bus", "extensions/guards", "models/model-registry"];

const WIRE_APIS = ["openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai"];

const node = defineConfig({
  input: Object.fromEntries(entries.map((name) => [name, `src/${name}.ts`])),
  platform: "node",
  transform: { target: "node20.19" },
  // The first three hold native code. Everything else is bundled, but for what the cluster's libraries only mention.
  external: [
    "@vscode/ripgrep",
    "esbuild",
    "fs-native-extensions",
    ...Object.keys(manifest.optionalDependencies),
    UNUSED_PEERS,
  ],
  resolve: { mainFields: ["module", "main"] },
  plugins: [
    catalogPlugin,
    webPlugin,
    cheapBuiltins(),
    cacheable("start-up", "rpc", "extensions", ...WIRE_APIS),
    shortLines,
    { name: "executable", writeBundle: () => chmodSync("dist/cli.js", 0o755) },
  ],
  preserveEntrySignatures: "allow-extension",
  output: {
    dir: "dist",
    cleanDir: true,
    // One character outside ASCII makes a whole file slower to decode, and twice as large in memory.
    minify: { compress: true, mangle: true, codegen: { asciiOnly: true } },
    chunkFileNames: "chunks/[name]-[hash].js",
    // Each file costs start-up about a millisecond, so a mode needs only two or three. The rest loads on first use.
    codeSplitting: {
      groups: [
        group("start-up", "cli/process", "ai/http/exchange", "ai/thinking", "ai/tool-schema", ...SHARED_BY_GROUPS),
        group("rpc", "modes/rpc/rpc-mode"),
        group("extensions", "extensions/load"),
        group("sdk", "index"),
      ],
    },
  },
});

/** Apart from the rest, whose shared chunks import Node's modules. */
const browserClient = defineConfig({
  input: "src/client/browser.ts",
  platform: "browser",
  output: { file: "dist/browser/client.js", minify: true },
});

export default [node, browserClient];
