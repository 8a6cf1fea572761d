// The entry file holds this, so it may import none of Pinion's code.
import { readFileSync } from "node:fs";
import module from "node:module";
import { homedir } from "node:os";
import { basename, isAbsolute, join } from "node:path";
import { Script } from "node:vm";
import type { Compiler } from "./compiler.ts";

/**
 * Keeps compiled code between runs, for modules that load after this call. Node's own cache needs Node 22, and holds
 * no function's body. The main chunks therefore have another, which is taken after their functions have run.
 */
export function enableCodeCaches(): void {
  // Node's own choice of folder is under /tmp, where another user could plant code.
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pinion/compiled");
  // So could the author of a project, if the folder were taken from the current one.
  if (!isAbsolute(folder) || process.env.NODE_DISABLE_COMPILE_CACHE) return;
  (module as { enableCompileCache?: (folder: string) => void }).enableCompileCache?.(folder);

  const compiler: Compiler = {
    chunks: [],
    compile(body, url) {
      // V8 compares only the source's length, but a chunk's name holds a hash of its content.
      const path = join(folder, `${basename(url, ".js")}-${process.version}-${process.arch}`);
      const cachedData = readIfThere(path);
      const script = new Script(`"use strict";(${body})`, { filename: url, cachedData });
      compiler.chunks.push({ script, path, keptBytes: script.cachedDataRejected ? 0 : (cachedData?.length ?? 0) });
      return script.runInThisContext();
    },
  };
  globalThis.pinionCompiler = compiler;
}

function readIfThere(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}
