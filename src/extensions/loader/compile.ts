// Turns an extension and its own files into the body of one async function, so that each session can evaluate it afresh.
import { existsSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, extname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { init, parse } from "es-module-lexer";
import { type BuildFailure, build, type Loader, type Plugin, transform } from "esbuild";
import { imports as importTargets } from "resolve.exports";
import { orElse, UsageError } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/limits.ts";
import { decodeInput } from "../../base/text/decode.ts";
import { selfAndAncestors } from "../../config/paths.ts";
import { readSmallFile } from "../../config/small-file.ts";
import { canonicalPath } from "../../config/trust-lookup.ts";
import { withAsyncCycles } from "./async-cycles.ts";
import { hostKeyOf } from "./host-modules.ts";

export interface Compiled {
  /** Its parameters are `__import`, `require` and `__export`. */
  code: string;
  sourceMap: string;
  /** Each file that went into it, with its bytes as Latin-1 text. */
  inputs: Record<string, string>;
  /** Each dependency that is a link, with where it led. pnpm updates one by moving the link, and keeps the old files. */
  links: Record<string, string>;
}

const MAX_SOURCE_BYTES = 64 * MEGABYTE;
/** Marks the imports that stay, so that they cannot be confused with an extension's own strings. */
const MARK = "pinion-import:";
const STATIC_IMPORT = new RegExp(
  `^import (?:((?:[\\w$]+, )?(?:\\{[^}]*\\}|\\* as [\\w$]+)|[\\w$]+) from )?"${MARK}(.*?)"( with \\{.*\\})?;$`,
  "gm",
);
const COMPUTED_IMPORT = new RegExp(`\\bimport\\((?!"${MARK})`);
const LOADERS: Record<string, Loader> = {
  ".ts": "ts",
  ".mts": "ts",
  ".cts": "ts",
  ".tsx": "tsx",
  ".jsx": "jsx",
  ".json": "json",
};

export async function compile(path: string): Promise<Compiled> {
  const inputs: Compiled["inputs"] = {};
  const links: Compiled["links"] = {};
  const { outputFiles } = await build({
    stdin: { contents: `import * as all from ${JSON.stringify(path)}; __export(all);`, resolveDir: dirname(path) },
    absWorkingDir: dirname(path),
    outfile: `${path}.js`,
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
    target: `node${process.versions.node}`,
    sourcemap: "external",
    sourcesContent: false,
    logLevel: "silent",
    // A project's own options, such as keeping unused imports, would make a type look like a missing value.
    tsconfigRaw: {},
    plugins: [resolveImportsMap(inputs), resolveImports(inputs, links), readSources(inputs)],
  }).catch((failure: BuildFailure) => {
    const [{ text, location } = { text: failure.message, location: null }] = failure.errors ?? [];
    const file =
      location && location.file !== "<stdin>" ? `${join(dirname(path), location.file)}:${location.line}` : path;
    throw new UsageError(`${file}: ${text}`);
  });
  const [sourceMap = "", code = ""] = outputFiles.map(({ text }) => text);
  return { code: withImportsAsCalls(withAsyncCycles(await withComputedImports(code))), sourceMap, inputs, links };
}

/** `import(name)` may name one of the host's modules too. A lexer tells it from the same text in a string. */
async function withComputedImports(code: string): Promise<string> {
  if (!COMPUTED_IMPORT.test(code)) return code;
  await init();
  const starts = parse(code)[0]
    .filter((found) => found.type === "dynamic" && !found.specifier?.startsWith(MARK))
    .map(({ importStart }) => importStart);
  const parts = [0, ...starts].map((start, at) => code.slice(start, starts[at]));
  return `${parts.join("__computed_")}
async function __computed_import(name, options) { return require.unlessPackage(String(name), options) ?? import(name, options); }`;
}

/** The imports move to the first line, and leave their line feeds behind, so that the source map still holds. */
function withImportsAsCalls(code: string): string {
  const calls: string[] = [];
  const body = code.replace(STATIC_IMPORT, (statement, clause: string = "", specifier: string) => {
    const list = /\{([^}]*)\}/.exec(clause)?.[1]?.split(",") ?? [];
    const named = list.filter((item) => item.trim()).map((item) => item.trim().split(" as "));
    const asDefault = /^[\w$]+/.exec(clause)?.[0];
    if (asDefault) named.push(["default", asDefault]);
    const load = `await __import("${specifier}", ${JSON.stringify(named.map(([name]) => name))})`;
    const namespace = /\* as ([\w$]+)/.exec(clause)?.[1];
    calls.push(
      `const { ${named.map((pair) => pair.join(": "))} } = ${load};`,
      namespace ? `const ${namespace} = await __import("${specifier}");` : "",
    );
    return statement.replace(/.+/g, "");
  });
  return `"use strict"; ${calls.join("")}\n${body.replaceAll(`import("${MARK}`, '__import("').replaceAll(`require("${MARK}`, 'require("')}`;
}

/** A `#name` of the package's `imports` map is resolved as if its target had been written, so it may lack its `.ts`. */
function resolveImportsMap(inputs: Compiled["inputs"]): Plugin {
  return {
    name: "imports-map",
    setup({ onResolve, resolve }) {
      onResolve({ filter: /^#/ }, ({ path, kind, resolveDir, importer }) => {
        const root = selfAndAncestors(resolveDir).find((folder) => existsSync(join(folder, "package.json")));
        if (!root) return undefined;
        const manifest = JSON.parse(read(join(root, "package.json"), inputs));
        const options = { require: kind === "require-call" };
        const target = orElse(() => importTargets(manifest, path, options)?.[0], undefined);
        return target && !target.startsWith("#") ? resolve(target, { kind, importer, resolveDir: root }) : undefined;
      });
    },
  };
}

/** Built-ins, the host's modules and ordinary dependencies stay imports. Code that needs the host is compiled in. */
function resolveImports(inputs: Compiled["inputs"], links: Compiled["links"]): Plugin {
  const kept = (specifier: string): { path: string; external: true } => ({ path: MARK + specifier, external: true });
  return {
    name: "imports",
    setup({ onResolve, resolve }) {
      onResolve({ filter: /^[^./]/ }, async ({ path, kind, resolveDir, importer, pluginData }) => {
        if (pluginData === MARK) return undefined;
        if (isBuiltin(path) || hostKeyOf(path)) return kept(path);
        const found = await resolve(path, { kind, resolveDir, importer, pluginData: MARK });
        // An optional dependency fails when it is used, if it ever is.
        if (found.errors.length > 0) return kind === "import-statement" ? undefined : kept(path);
        // So does a built-in that only a later Node has.
        if (found.external) return kept(path);
        if (found.namespace !== "file") return undefined;
        Object.assign(links, linkToPackage(path, resolveDir));
        const root = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(found.path)?.[0];
        const manifest = root && join(root, "package.json");
        if (!manifest || !existsSync(manifest) || extname(found.path) in LOADERS) return { path: found.path };
        return needsHost(read(manifest, inputs)) ? { path: found.path } : kept(found.path.replaceAll("\\", "/"));
      });
    },
  };
}

function linkToPackage(specifier: string, from: string): Compiled["links"] {
  const name = specifier.split("/", specifier.startsWith("@") ? 2 : 1);
  const path = selfAndAncestors(from)
    .map((folder) => join(folder, "node_modules", ...name))
    .find(existsSync);
  if (!path) return {};
  const target = canonicalPath(path);
  return target === path ? {} : { [path]: target };
}

function needsHost(manifest: string): boolean {
  const { dependencies, peerDependencies } = JSON.parse(manifest);
  const piPackages = Object.keys(dependencies ?? {}).filter((name) => !name.endsWith("typebox"));
  return [...piPackages, ...Object.keys(peerDependencies ?? {})].some(hostKeyOf);
}

/** Reads each file as people save it, and tells it where it really is. */
function readSources(inputs: Compiled["inputs"]): Plugin {
  return {
    name: "sources",
    setup({ onLoad }) {
      onLoad({ filter: /\.([cm]?[jt]sx?|json)$/ }, async ({ path }) => {
        const contents = read(path, inputs);
        const loader = LOADERS[extname(path)] ?? "js";
        if (loader === "json" || !/import\.meta|__(dir|file)name/.test(contents)) return { contents, loader };
        const [file, folder, url] = [path, dirname(path), pathToFileURL(path).href].map((text) =>
          JSON.stringify(text),
        ) as [string, string, string];
        const define = {
          __filename: file,
          __dirname: folder,
          "import.meta": `{"url":${url},"filename":${file},"dirname":${folder}}`,
          "import.meta.resolve": "require.resolveUrl",
        };
        const located = await transform(contents, { loader, define, sourcefile: path, sourcemap: "inline" }).catch(
          () => undefined,
        );
        // The build reports a syntax error with its place.
        return located ? { contents: located.code, loader: "js" } : { contents, loader };
      });
    },
  };
}

function read(path: string, inputs: Compiled["inputs"]): string {
  const bytes = readSmallFile(path, MAX_SOURCE_BYTES);
  if (!bytes) throw new UsageError(`There is no file ${path}.`);
  inputs[path] = bytes.toString("latin1");
  return decodeInput(bytes, path);
}
