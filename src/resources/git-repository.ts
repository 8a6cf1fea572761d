// Reads git's own files, since starting git would cost more than the rest of start-up's file work.

import { existsSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import type { Ignore } from "ignore";
import { homeDir } from "../base/home.ts";
import { MEGABYTE } from "../base/limits.ts";
import { decodeText } from "../base/text/decode.ts";
import { matchers } from "../base/text/glob.ts";
import { expandHome, isWithin, selfAndAncestors } from "../config/paths.ts";
import { readSmallFile } from "../config/small-file.ts";
import { readOptional } from "./instruction-file.ts";

export interface GitRepository {
  /** The top of the working tree. */
  root: string;
  gitDir: string;
}

export function findRepository(folder: string): GitRepository | undefined {
  const root = selfAndAncestors(folder).find((each) => existsSync(join(each, ".git")));
  return root ? { root, gitDir: readGitPointer(root) ?? join(root, ".git") } : undefined;
}

/** In a worktree or a submodule, `.git` is a file that names git's folder. */
export function readGitPointer(root: string): string | undefined {
  const pointer = /^gitdir: (.+)/.exec(readOptional(join(root, ".git")) ?? "")?.[1];
  return pointer && resolve(root, pointer.trim());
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

/** Lists of patterns, each with the folder that it is relative to. The first that matches a path decides. */
export type IgnoreRules = readonly { base: string; rules: Ignore }[];

/** Whether git's ignore rules match a file under `root`. A `.gitignore` counts also where there is no repository. */
export function isIgnored(file: string, root: string): boolean {
  return relative(root, file).toLowerCase().split(sep).includes(".git") || rulesDownTo(file, root, false) === undefined;
}

/** The rules that a folder inherits. One that its repository ignores inherits none, and is like a plain folder. */
export function rulesAbove(folder: string): IgnoreRules {
  const root = findRepository(folder)?.root;
  return (root && root !== folder && rulesDownTo(folder, root, true)) || [];
}

/** Adds a folder's own rules. At the top of a repository they start afresh. */
export function withRulesOf(folder: string, inherited: IgnoreRules): IgnoreRules {
  const above = existsSync(join(folder, ".git")) ? repositoryRules(folder) : entering(folder, inherited);
  return [...readRules(join(folder, ".gitignore"), folder), ...above];
}

export function ignores(lists: IgnoreRules, path: string, isFolder: boolean): boolean {
  for (const { base, rules } of lists) {
    const { ignored, unignored } = rules.test(nameBelow(base, path, isFolder));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** A list that ignores a folder ignores all in it, and so must be told when a nearer list has brought the folder back. */
function entering(folder: string, lists: IgnoreRules): IgnoreRules {
  if (ignores(lists, folder, true)) return lists;
  return lists.map(({ base, rules }) => {
    const name = nameBelow(base, folder, true);
    if (!rules.ignores(name)) return { base, rules };
    return { base, rules: noRules().add([rules, `!/${name.replace(/[\\*?[]/g, "\\$&")}`]) };
  });
}

function nameBelow(base: string, path: string, isFolder: boolean): string {
  return relative(base, path).replaceAll(sep, "/") + (isFolder ? "/" : "");
}

/** Undefined if the path is ignored. No rule brings back a file whose folder is, so each folder on the way is judged. */
function rulesDownTo(target: string, root: string, isFolder: boolean): IgnoreRules | undefined {
  let lists = repositoryRules(root);
  for (const path of selfAndAncestors(target)
    .filter((each) => each !== root && isWithin(each, root))
    .reverse()) {
    lists = [...readRules(join(dirname(path), ".gitignore"), dirname(path)), ...lists];
    if (ignores(lists, path, isFolder || path !== target)) return undefined;
    if (path !== target) lists = entering(path, lists);
  }
  return lists;
}

function repositoryRules(root: string): IgnoreRules {
  return excludeFiles(root).flatMap((path) => readRules(path, root));
}

function readRules(path: string, base: string): IgnoreRules {
  // Decoded leniently: a comment in another encoding must not turn the rules off.
  const bytes = readSmallFile(path, MEGABYTE);
  return bytes ? [{ base, rules: noRules().add(decodeText(bytes)) }] : [];
}

function noRules(): Ignore {
  return matchers().ignore({ ignorecase: process.platform !== "linux", allowRelativePaths: true });
}

/** The repository's own list, then the user's. */
function excludeFiles(root: string): string[] {
  const gitDir = findRepository(root)?.gitDir;
  if (!gitDir) return [];
  const shared = resolve(gitDir, readOptional(join(gitDir, "commondir"))?.trim() ?? ".");
  const userFolder = join(process.env.XDG_CONFIG_HOME || join(homeDir(), ".config"), "git");
  const configured = [join(shared, "config"), join(homeDir(), ".gitconfig"), join(userFolder, "config")]
    .map((path) => /^[ \t]*excludesfile[ \t]*=[ \t]*"?([^"\n#;]+)/im.exec(readOptional(path) ?? "")?.[1]?.trim())
    .find(Boolean);
  return [
    join(shared, "info", "exclude"),
    configured ? resolve(root, expandHome(configured)) : join(userFolder, "ignore"),
  ];
}
