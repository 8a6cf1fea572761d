// Reads git's own files, since starting git would cost more than the rest of start-up's file work.

import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve, sep } from "node:path";
import type { Ignore } from "ignore";
import { MEGABYTE } from "../base/limits.ts";
import { decodeText } from "../base/text/decode.ts";
import { expandHome, isWithin, selfAndAncestors } from "../config/paths.ts";
import { readSmallFile } from "../config/small-file.ts";
import { matchers } from "../packages/patterns.ts";
import { readOptional } from "./instruction-file.ts";

export interface GitRepository {
  /** The top of the working tree. */
  root: string;
  gitDir: string;
}

export function findRepository(folder: string): GitRepository | undefined {
  const root = selfAndAncestors(folder).find((each) => existsSync(join(each, ".git")));
  if (!root) return undefined;
  const path = join(root, ".git");
  // In a worktree or a submodule it is a file that names the folder.
  const pointer = statSync(path).isFile() ? /^gitdir: (.+)/.exec(readOptional(path) ?? "")?.[1] : undefined;
  return { root, gitDir: pointer ? resolve(root, pointer.trim()) : path };
}

export function readBranch(gitDir: string): string | undefined {
  return branchOf(readOptional(join(gitDir, "HEAD")));
}

/** The branch's name, or "detached", from the text of HEAD. */
export function branchOf(head: string | undefined): string | undefined {
  const branch = head && (/^ref: refs\/heads\/(.+)/.exec(head)?.[1] ?? "detached");
  // A repository in the reftable format keeps only this placeholder here.
  return branch === ".invalid" ? undefined : branch;
}

/** Whether git's ignore rules match a file under `root`. A `.gitignore` counts also where there is no repository. */
export function isIgnored(file: string, root: string): boolean {
  if (relative(root, file).toLowerCase().split(sep).includes(".git")) return true;
  const steps = selfAndAncestors(file)
    .filter((path) => isWithin(path, root))
    .reverse();
  // In order of precedence: the nearest .gitignore comes first.
  const lists = excludeFiles(root).flatMap((path) => readRules(path, root));
  // Each folder on the way is judged too, since no rule brings back a file whose folder is ignored.
  return steps.slice(1).some((path) => {
    lists.unshift(...readRules(join(dirname(path), ".gitignore"), dirname(path)));
    const verdicts = lists.map(({ base, rules }) =>
      rules.test(relative(base, path).replaceAll(sep, "/") + (path === file ? "" : "/")),
    );
    return verdicts.find(({ ignored, unignored }) => ignored || unignored)?.ignored;
  });
}

function readRules(path: string, base: string): { base: string; rules: Ignore }[] {
  // Decoded leniently: a comment in another encoding must not turn the rules off.
  const bytes = readSmallFile(path, MEGABYTE);
  return bytes ? [{ base, rules: matchers().ignore().add(decodeText(bytes)) }] : [];
}

/** The repository's own list, then the user's. */
function excludeFiles(root: string): string[] {
  const gitDir = findRepository(root)?.gitDir;
  if (!gitDir) return [];
  const shared = resolve(gitDir, readOptional(join(gitDir, "commondir"))?.trim() ?? ".");
  const userFolder = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git");
  const configured = [join(shared, "config"), join(homedir(), ".gitconfig"), join(userFolder, "config")]
    .map((path) => /^[ \t]*excludesfile[ \t]*=[ \t]*"?([^"\n#;]+)/im.exec(readOptional(path) ?? "")?.[1]?.trim())
    .find(Boolean);
  return [
    join(shared, "info", "exclude"),
    configured ? resolve(root, expandHome(configured)) : join(userFolder, "ignore"),
  ];
}
