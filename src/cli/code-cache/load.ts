// The entry file holds this, so it may import none of Pinion's code.
import { readFileSync } from "node:fs";
import module from "node:module";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { Script } from "node:vm";
import type { CommandLoader } from "../../base/command-loader.ts";

/**
 * Runs the CommonJS files in `root`, with the code that an earlier run compiled. Node's own cache needs Node 22 and holds
 * no function's body, and its module loaders take about a millisecond for each file.
 */
export function createLoader(root: string): CommandLoader {
  const cache = cacheFolder();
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

function cacheFolder(): string | undefined {
  // Node's own choice of folder is under /tmp, where another user could plant code.
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pinion/compiled");
  // So could the author of a project, if the folder were taken from the current one.
  return isAbsolute(folder) && !process.env.NODE_DISABLE_COMPILE_CACHE ? folder : undefined;
}

function readIfThere(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}
