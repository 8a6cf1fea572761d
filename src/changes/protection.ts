import { isAbsolute, join } from "node:path";
import { UsageError } from "../base/errors.ts";
import { compileGlob, type Matcher, matchers } from "../base/text/glob.ts";
import { plainForm } from "../base/text/plain-form.ts";
import { withSlashes } from "../config/paths.ts";
import type { Tree } from "./tree.ts";
import { displayPath, parentOf, type TreePath } from "./types.ts";

/** The paths that a run must leave as they are. As in `.gitignore`, a name without a `/` matches at any depth. */
export class Protection {
  readonly globs: readonly string[];
  readonly #matchers: Matcher[];
  /** The folders that the globs name outright. */
  readonly #bases: string[];

  constructor(globs: readonly string[]) {
    const { picomatch } = matchers();
    const patterns = globs.map(withSlashes).map((glob) => {
      if (isAbsolute(glob) || glob.split("/").includes(".."))
        throw new UsageError(`The protected pattern "${glob}" must be relative to the working folder, and stay in it.`);
      if (glob.startsWith("!"))
        throw new UsageError(`The protected pattern "${glob}" must name what to protect, and cannot start with "!".`);
      const pattern = glob.replace(/\/+$/, "");
      return pattern.includes("/") ? pattern.replace(/^\.\//, "") : `**/${pattern === "." ? "*" : pattern}`;
    });
    this.globs = globs;
    this.#matchers = patterns.map((pattern) => compileGlob(plainForm(pattern)));
    this.#bases = globs.map((glob) => `${picomatch.scan(withSlashes(glob).replace(/^\.\/|\/+$/g, "")).base}/`);
  }

  /** All that a matching folder holds is protected too. */
  covers(path: TreePath): boolean {
    return path !== "" && (this.#isMatch(path) || this.covers(parentOf(path)));
  }

  /** What is ignored is tracked if it is protected, and so is a folder that a glob names on the way to it. */
  needs(path: TreePath, isFolder: boolean): boolean {
    return this.covers(path) || (isFolder && this.#bases.some((base) => base.startsWith(`${displayPath(path)}/`)));
  }

  /** The globs that cover none of these paths, and so may be mistakes. */
  unmatchedIn(paths: TreePath[]): string[] {
    return this.globs.filter((glob) => {
      const alone = new Protection([glob]);
      return !paths.some((path) => alone.#isMatch(path));
    });
  }

  /** Why a path that a glob names cannot be tracked: neither links nor `.git` are entered. */
  unreachableIn(tree: Tree, cwd: string): string | undefined {
    for (const base of this.#bases.map((each) => each.slice(0, -1))) {
      if (base.split("/").includes(".git")) return `${base} is git's own`;
      const real = tree.locate(join(cwd, base));
      if (real === undefined) return `${base} leads out of the working folder through a link`;
      if (!this.covers(real) && !this.#bases.some((named) => join(cwd, named) === join(cwd, displayPath(real), "/")))
        return `${base} leads through a link to ${displayPath(real)}, which must be protected too`;
    }
    return undefined;
  }

  #isMatch(path: TreePath): boolean {
    const plain = plainForm(displayPath(path));
    return this.#matchers.some((matches) => matches(plain));
  }
}
