// The executable holds this, and is compiled anew at each start, so it imports little.
import { readFileSync } from "node:fs";
import module from "node:module";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";
import { type CommandLoader, compiledCodeFolder } from "./command-loader.ts";

/**
 * Runs the scripts in `root` as CommonJS modules, with the code that an earlier run compiled. Node's own cache
 * needs Node 22 and holds no function's body, and its module loaders take about a millisecond for each file.
 */
export function createLoader(root: string): CommandLoader {
  const cache = process.env.NODE_DISABLE_COMPILE_CACHE ? undefined : compiledCodeFolder();
  // For the packages that Node loads itself, such as an extension's dependencies.
  if (cache) (module as { enableCompileCache?: (folder: string) => void }).enableCompileCache?.(cache);

  const loaded = new Map<string, { exports: object }>();
  const loader: CommandLoader = {
    entry: (name) => load(join(root, `${name}.cjs`)),
    import: (specifier, options) => import(specifier, options),
    compiled: [],
  };

  function load(file: string): object {
    const known = loaded.get(file);
    if (known) return known.exports;
    const self = { exports: {} };
    loaded.set(file, self);
    const require = (id: string): unknown =>
      id.startsWith(".")
        ? load(join(dirname(file), id))
        : (process.getBuiltinModule(id) ?? module.createRequire(file)(id));
    try {
      compile(file).runInThisContext()(self.exports, require, self, file, dirname(file), loader);
    } catch (thrown) {
      loaded.delete(file);
      throw thrown;
    }
    return self.exports;
  }

  function compile(file: string): Script {
    const source = readFileSync(file, "utf8");
    // V8 compares only the source's length, so the build ends each file with a hash of its content.
    const hash = source.slice(source.lastIndexOf("/") + 1);
    const path = cache && join(cache, `${basename(file, ".cjs")}-${hash}-${process.version}-${process.arch}`);
    const cachedData = path ? readIfThere(path) : undefined;
    const script = new Script(source, { filename: file, cachedData });
    if (path)
      loader.compiled.push({ script, path, keptBytes: script.cachedDataRejected ? 0 : (cachedData?.length ?? 0) });
    return script;
  }

  return loader;
}

function readIfThere(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}
