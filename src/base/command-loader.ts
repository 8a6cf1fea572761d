import type { Script } from "node:vm";

export interface CompiledFile {
  script: Script;
  /** Of its cache. */
  path: string;
  /** 0 when no usable cache was found. */
  keptBytes: number;
}

/** What loads the `pinion` command's own build. See `cli/code-cache/load.ts`. */
export interface CommandLoader {
  /** The exports of one of the build's entries. */
  entry(name: string): unknown;
  /** Stands for `import()`, which cached code cannot hold. */
  import(specifier: string, options?: ImportCallOptions): Promise<unknown>;
  compiled: CompiledFile[];
}

declare const commandLoader: CommandLoader | undefined;

/** The loader passes itself to each file that it runs. The library's files have none. */
export const loader = typeof commandLoader === "undefined" ? undefined : commandLoader;
