import type { Script } from "node:vm";

/** What the command line leaves in `globalThis`, for the start-up chunk to find. See `scripts/cacheable-plugin.ts`. */
export interface Compiler {
  compile(body: () => unknown, url: string): unknown;
  /** `keptBytes` is 0 when no usable cache was found. */
  last?: { script: Script; path: string; keptBytes: number };
}

declare global {
  var pinionCompiler: Compiler | undefined;
}
