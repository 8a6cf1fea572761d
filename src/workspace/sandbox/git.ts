// Git runs what its hooks and its configuration name. Those are protected, and the rest of a repository is writable.

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { orElse } from "../../base/errors.ts";
import { expandHome } from "../../config/paths.ts";
import type { Layout } from "./layout.ts";
import { entriesOf, isWithin, resolveLinks, statsOf } from "./paths.ts";

export function readUserGitConfig(): GitConfig {
  const { GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, XDG_CONFIG_HOME } = process.env;
  const own = [join(XDG_CONFIG_HOME || join(homedir(), ".config"), "git/config"), join(homedir(), ".gitconfig")];
  return readGitConfig(GIT_CONFIG_SYSTEM || "/etc/gitconfig", ...(GIT_CONFIG_GLOBAL ? [GIT_CONFIG_GLOBAL] : own));
}

/** A configuration with the name that a commit needs. The rest of the user's may hold tokens. */
export function gitIdentity(): string {
  const config = readUserGitConfig();
  const line = (key: string): string => {
    const [value] = config.values(`user.${key}`);
    return value === undefined ? "" : `${key} = ${JSON.stringify(value)}\n`;
  };
  return `[user]\n${line("name")}${line("email")}`;
}

/** Where a linked worktree or a submodule keeps its history. That place must name the folder too: anyone can point. */
export function outerRepositoryOf(folder: string): string | undefined {
  const gitDir = gitDirOf(folder);
  if (isWithin(gitDir, folder)) return undefined;
  const names = (written: string, path: string): boolean => resolveLinks(gitPath(written, gitDir)).real === path;
  if (basename(dirname(gitDir)) === "worktrees" && names(readGitFile(join(gitDir, "gitdir")), join(folder, ".git")))
    return dirname(dirname(gitDir));
  const worktrees = readGitConfig(join(gitDir, "config")).values("core.worktree");
  return worktrees.some((written) => names(written, folder)) ? gitDir : undefined;
}

/** Protects the repository of each folder that has one, with its worktrees and submodules. */
export function protectRepositories(layout: Layout, folders: string[], user: GitConfig): void {
  const seen = new Set<string>();

  function protectCheckout(folder: string): void {
    const dotGit = join(folder, ".git");
    if (seen.has(folder) || !statsOf(dotGit)) return;
    seen.add(folder);
    const gitDir = gitDirOf(folder);
    if (gitDir !== dotGit) layout.protect(statsOf(dotGit)?.isSymbolicLink() ? join(dotGit, "config") : dotGit);
    if (!statsOf(join(gitDir, "HEAD"))) return;
    const config = protectGitDir(gitDir);
    for (const hooks of [...user.values("core.hookspath"), ...config.values("core.hookspath")])
      protectHooks(gitPath(hooks, folder));
    for (const monitor of config.values("core.fsmonitor"))
      if (monitor.includes("/")) layout.protect(gitPath(monitor, folder));
    for (const path of readGitConfig(join(folder, ".gitmodules")).values("submodule.path"))
      protectCheckout(resolveLinks(join(folder, path)).real);
  }

  function protectGitDir(gitDir: string): GitConfig {
    const common = resolveLinks(gitPath(readGitFile(join(gitDir, "commondir")) || ".", gitDir)).real;
    const isSplit = readGitConfig(join(common, "config")).values("extensions.worktreeconfig").length > 0;
    const config = readGitConfig(join(common, "config"), ...(isSplit ? [join(gitDir, "config.worktree")] : []));
    if (seen.has(gitDir)) return config;
    seen.add(gitDir);
    // Git would take its hooks and configuration from wherever this file pointed.
    layout.protect(join(gitDir, "commondir"), "./\n");
    for (const file of config.files) layout.protect(file, "");
    protectHooks(join(common, "hooks"));
    if (common !== gitDir) protectGitDir(common);
    protectGitDirsIn(join(gitDir, "worktrees"));
    protectGitDirsIn(join(gitDir, "modules"));
    return config;
  }

  /** A submodule's name may have slashes. */
  function protectGitDirsIn(folder: string): void {
    for (const entry of entriesOf(folder).filter((each) => each.isDirectory())) {
      const path = join(folder, entry.name);
      if (statsOf(join(path, "HEAD"))) protectGitDir(path);
      else protectGitDirsIn(path);
    }
  }

  function protectHooks(folder: string): void {
    // Husky's hooks, in `.husky/_`, run the scripts one folder up.
    layout.protect(basename(folder) === "_" ? dirname(folder) : folder);
    for (const entry of entriesOf(folder)) if (entry.isSymbolicLink()) layout.protect(join(folder, entry.name));
  }

  for (const file of user.files) layout.protect(file, "");
  folders.forEach(protectCheckout);
}

function gitDirOf(folder: string): string {
  const pointer = /^gitdir: (.*)/.exec(readGitFile(join(folder, ".git")))?.[1];
  return resolveLinks(gitPath(pointer ?? ".git", folder)).real;
}

const MAX_BYTES = 1024 * 1024;
const MAX_FILES = 100;
/** A section's header, a variable with its value, or a comment. */
const TOKEN =
  /\[([\w.-]+)(?:\s+"(?:\\.|[^"\\])*")?\]|([\w-]+)[ \t]*(?:=((?:"(?:\\[\s\S]|[^"\\])*"|\\[\s\S]|[^"\\#;\n])*))?|[#;].*/g;

export interface GitConfig {
  /** The files that were asked for, and all that they include under any condition, whether or not they exist. */
  files: string[];
  /** Every value of a `section.name`, in lower case and without any subsection. */
  values(key: string): string[];
}

/** Read here, as asking git would cost a process for each call of a tool. */
function readGitConfig(...paths: string[]): GitConfig {
  const files = new Set<string>();
  const entries: [key: string, value: string][] = [];
  const visit = (file: string): void => {
    if (files.has(file) || files.size >= MAX_FILES) return;
    files.add(file);
    let section = "";
    for (const [, header, name, written = "true"] of readGitFile(file).replaceAll("\r\n", "\n").matchAll(TOKEN)) {
      section = header ?? section;
      if (!name) continue;
      const key = `${section}.${name}`.toLowerCase();
      const value = written.trim().replace(/\\\n|\\(.)|"/g, "$1");
      entries.push([key, value]);
      if (/^include(if)?\.path$/.test(key)) visit(gitPath(value, dirname(file)));
    }
  };
  paths.forEach(visit);
  return { files: [...files], values: (wanted) => entries.flatMap(([key, value]) => (key === wanted ? [value] : [])) };
}

/** Not normalised, since `..` after a link is for the file system to settle. */
function gitPath(written: string, base: string): string {
  const path = expandHome(written);
  return path.startsWith("/") ? path : `${base}/${path}`;
}

/** Empty for anything but a small regular file. */
function readGitFile(path: string): string {
  const stats = statsOf(resolveLinks(path).real);
  return stats?.isFile() && stats.size <= MAX_BYTES ? orElse(() => readFileSync(path, "utf8").trim(), "") : "";
}
