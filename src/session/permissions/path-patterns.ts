// Matches paths against the pattern of a `read(…)` or `edit(…)` rule.
import { isAbsolute, join, relative, resolve } from "node:path";
import { compileGlob } from "../../base/text/glob.ts";
import { plainForm } from "../../base/text/plain-form.ts";
import { expandHome, fromGitBashPath, isWithin, withSlashes } from "../../config/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Rule } from "./rules.ts";

const GLOB_CHARACTER = /[*?[{\\]|[@!+]\(/;
const IGNORES_CASE = process.platform === "darwin" || process.platform === "win32";

/** One file, by two absolute paths. */
export interface Location {
  written: string;
  real: string;
}

/** As in .gitignore, a pattern with no slash matches at any depth, and one that matches a folder covers all in it. */
export class PathPattern {
  /** The folders that `matches` must know the real paths of. */
  readonly anchors: string[];
  readonly #cwd: string;
  readonly #allows: boolean;
  readonly #isAbsolute: boolean;
  readonly #floats: boolean;
  /** The part before the first wildcard. */
  readonly #base: string;
  readonly #matchesBelowBase: (path: string) => boolean;
  readonly #matchesAnywhere: (path: string) => boolean;

  constructor({ effect, pattern = "" }: Rule, cwd: string) {
    const glob = withSlashes(fromGitBashPath(expandHome(pattern))).replace(/(?<=.)\/+$/, "");
    const segments = glob.split("/");
    const wild = segments.findIndex((segment) => GLOB_CHARACTER.test(segment));
    const rest = wild < 0 ? "" : segments.splice(wild).join("/");
    this.#cwd = cwd;
    this.#allows = effect === "allow";
    this.#isAbsolute = isAbsolute(glob);
    this.#floats = !/\/|^\.\.?$/.test(glob) || glob.startsWith("**/");
    this.#base = resolve(cwd, segments.length > 0 ? `${segments.join("/")}/` : ".");
    this.anchors = [cwd, this.#base];
    const options = { ignoreCase: IGNORES_CASE && !this.#allows };
    const matcher = (one: string): ((path: string) => boolean) => {
      const matchers = [one, `${one}/**`].map((each) => compileGlob(this.#spelled(each), options));
      return (path) => (path === "" ? one === "**" : matchers.some((matches) => matches(withSlashes(path))));
    };
    this.#matchesBelowBase = matcher(rest || "**");
    this.#matchesAnywhere = matcher(`**/${glob}`);
  }

  /** An allow rule goes by where the path leads. A deny or ask rule also goes by how it is written. */
  matches({ written, real }: Location, realOf: (anchor: string) => string): boolean {
    const root = realOf(this.#cwd);
    // A link that stands where an allowed folder should be must not extend the rule to its target.
    const isLiteral = this.#allows && !this.#isAbsolute;
    const base = isLiteral ? join(root, relative(this.#cwd, this.#base)) : realOf(this.#base);
    return this.#test(real, root, base) || (!this.#allows && this.#test(written, this.#cwd, this.#base));
  }

  /** A deny or ask rule also covers a name that only looks the same, which on macOS is the very same file. */
  #spelled(text: string): string {
    return this.#allows ? text : plainForm(text);
  }

  #test(...paths: [path: string, root: string, base: string]): boolean {
    const [path = "", root = "", base = ""] = paths.map((each) => this.#spelled(each));
    if (isWithin(path, base) && this.#matchesBelowBase(relative(base, path))) return true;
    if (!this.#floats) return false;
    if (isWithin(path, root)) return this.#matchesAnywhere(relative(root, path));
    return !this.#allows && this.#matchesAnywhere(relative("/", path));
  }
}

/** Where a path leads in the workspace. If that has no way to tell, the path stands as it is. */
export async function realPathIn(workspace: Workspace, path: string, cwd: string): Promise<string> {
  try {
    if (workspace.realPath) return await workspace.realPath(path);
    const chunks: Buffer[] = [];
    const { exitCode } = await workspace.spawn("realpath", ["-m", "--", path], {
      cwd,
      env: workspace.env,
      onStdout: (data) => chunks.push(data),
      onStderr: () => {},
    });
    const real = (await exitCode) === 0 ? Buffer.concat(chunks).toString().slice(0, -1) : "";
    return isAbsolute(real) ? real : resolve(path);
  } catch {
    return resolve(path);
  }
}
