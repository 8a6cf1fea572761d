import { realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { Diagnostic } from "../base/diagnostic.ts";
import { resolvePath, selfAndAncestors } from "../config/paths.ts";
import { type InstructionFile, readFirst } from "./instruction-file.ts";

/**
 * Best first. Pi's names lead; the rest are the spellings that already work where the file system ignores case.
 * Probing them has a fixed cost, which listing a folder such as /tmp has not.
 */
const NAMES = [
  ...["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"],
  ...["agents.md", "Agents.md", "claude.md", "Claude.md"],
];

export interface ContextFolders {
  cwd: string;
  agentDir: string;
}

/** One file from the agent folder, then one from each folder between the root and `cwd`, the nearest last. */
export function loadProjectContextFiles(folders: ContextFolders, diagnostics: Diagnostic[] = []): InstructionFile[] {
  const upwards = selfAndAncestors(resolvePath(folders.cwd, "."));
  const found = new Map<string, InstructionFile>();
  for (const folder of new Set([resolvePath(folders.agentDir, "."), ...upwards.reverse()])) {
    const prefix = join(folder, sep);
    const candidates = NAMES.map((name) => prefix + name);
    const file = readFirst(candidates, diagnostics, "warning");
    if (!file?.content.trim()) continue;
    const identity = realpathSync.native(file.path);
    if (!found.has(identity)) found.set(identity, file);
  }
  const files = [...found.values()];
  return files.filter((file, index) => !files.slice(index + 1).some((below) => isWorktreeCopy(below, file)));
}

/** A git worktree inside its own repository has a checkout of the same file, and that one applies. */
function isWorktreeCopy(inner: InstructionFile, outer: InstructionFile): boolean {
  if (basename(inner.path) !== basename(outer.path)) return false;
  const worktree = dirname(inner.path);
  const gitDir = /^gitdir: (.+)/.exec(readFirst([join(worktree, ".git")], [], "info")?.content ?? "")?.[1];
  if (!gitDir) return false;
  return dirname(resolve(worktree, gitDir)) === join(realpathSync.native(dirname(outer.path)), ".git", "worktrees");
}
