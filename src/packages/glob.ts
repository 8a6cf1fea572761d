import { type Dirent, readdirSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isFolder } from "../base/fs/is-folder.ts";
import { matchers } from "../base/text/glob.ts";
import { selfAndAncestors, withSlashes } from "../config/paths.ts";
import { canonicalPath } from "../config/trust-lookup.ts";

/** The files and folders that an absolute glob matches, with links followed. Wildcards do not enter `node_modules`. */
export function expandGlob(glob: string): string[] {
  // The part that exists is taken as written, since folders have names such as `Dropbox (Work)`.
  const cwd = selfAndAncestors(glob).find(isFolder);
  if (!cwd) return [];
  const pattern = withSlashes(relative(cwd, glob));
  const found = matchers().globSync(pattern, {
    cwd,
    onlyFiles: false,
    expandDirectories: false,
    ignore: pattern.includes("node_modules") ? [] : ["**/node_modules"],
    // Its own way of following links leaves the linked folders out of the result.
    followSymbolicLinks: false,
    fs: { readdirSync: entriesThroughLinks as unknown as typeof readdirSync },
  });
  return found.sort().map((name) => resolve(cwd, name));
}

/** Each link counts as what it leads to, unless that is a folder on the way here. */
function entriesThroughLinks(folder: string): Dirent[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (!entry.isSymbolicLink()) return entry;
    const target = canonicalPath(join(folder, entry.name));
    const isDirectory = isFolder(target);
    if (isDirectory && selfAndAncestors(folder).some((above) => canonicalPath(above) === target)) return [];
    return Object.assign(entry, { isDirectory: () => isDirectory, isFile: () => !isDirectory });
  });
}
