import type { Script } from "node:vm";

export interface CompiledChunk {
  script: Script;
  /** Of its cache. */
  path: string;
  /** 0 when no usable cache was found. */
  keptBytes: number;
}

/** What the command line leaves in `globalThis`, for the main chunks to find. See `scripts/cacheable-plugin.ts`. */
export interface Compiler {
  compile(body: () => unknown, url: string): unknown;
  chunks: CompiledChunk[];
}

declare global {
  var pinionCompiler: Compiler | undefined;
}
