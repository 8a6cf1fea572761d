import { relative } from "node:path";
import { compileGlob, type Matcher } from "../../base/text/glob.ts";
import { withSlashes } from "../../config/paths.ts";

/**
 * Tests paths below `root` against a search's glob, which may match at any depth unless it starts with `./` or `/`.
 * ripgrep's own `--glob` would bring back ignored files.
 */
export function globMatcher(glob: string, root: string, cwd: string): Matcher {
  if (glob.startsWith("!")) {
    const excluded = globMatcher(`${glob.slice(1)}{,/**}`, root, cwd);
    return (path) => !excluded(path);
  }
  const anchor = [`${withSlashes(root)}/`, "./", "/"].find((prefix) => glob.startsWith(prefix));
  const rest = glob.slice(anchor?.length);
  const fromRoot = compileGlob(anchor ? rest : `**/${rest}`);
  // Models often name the folder twice: as the path to search, and at the start of the glob.
  const folder = `${withSlashes(relative(cwd, root))}/`;
  if (!rest.startsWith(folder)) return fromRoot;
  const fromCwd = compileGlob(rest.slice(folder.length));
  return (path) => fromRoot(path) || fromCwd(path);
}
