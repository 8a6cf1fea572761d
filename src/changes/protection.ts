import { isAbsolute } from "node:path";
import { UsageError } from "../base/errors.ts";
import { matchers } from "../packages/patterns.ts";
import { displayPath, parentOf, type TreePath } from "./types.ts";

/** The paths that a run must leave as they are. As in `.gitignore`, a name without a `/` matches at any depth. */
export class Protection {
  readonly globs: readonly string[];
  readonly #matches: (path: string) => boolean;
  /** The folders that the globs name outright. */
  readonly #bases: string[];

  constructor(globs: readonly string[]) {
    const { picomatch } = matchers();
    const patterns = globs.map((glob) => {
      if (isAbsolute(glob) || glob.split("/").includes(".."))
        throw new UsageError(`The protected pattern "${glob}" must be relative to the working folder, and stay in it.`);
      const pattern = glob.replace(/\/+$/, "");
      return pattern.includes("/") ? pattern.replace(/^\.\//, "") : `**/${pattern === "." ? "*" : pattern}`;
    });
    this.globs = globs;
    this.#matches = picomatch(patterns, { dot: true });
    this.#bases = globs.map((glob) => `${picomatch.scan(glob.replace(/^\.\/|\/+$/g, "")).base}/`);
  }

  /** All that a matching folder holds is protected too. */
  covers(path: TreePath): boolean {
    return path !== "" && (this.#matches(displayPath(path)) || this.covers(parentOf(path)));
  }

  /** An ignored file is tracked if it is protected. An ignored folder is entered only if a glob names it. */
  needs(path: TreePath, isFolder: boolean): boolean {
    return isFolder ? this.#bases.some((base) => base.startsWith(`${displayPath(path)}/`)) : this.covers(path);
  }
}
