import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import type { Diagnostic } from "../base/diagnostic.ts";
import { messageOf } from "../base/errors.ts";
import { isWithin, resolvePath, selfAndAncestors } from "../config/paths.ts";
import { canonicalPath } from "../config/trust-lookup.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { assertImportable, ContextImports } from "./context-imports.ts";
import { findRepository } from "./git-repository.ts";
import { type InstructionFile, readFirst, readOptional } from "./instruction-file.ts";

/**
 * Best first. Pi's names lead; the rest are the spellings that already work where the file system ignores case.
 * Probing them has a fixed cost, which listing a folder such as /tmp has not.
 */
export const CONTEXT_FILE_NAMES: readonly string[] = [
  ...["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"],
  ...["agents.md", "Agents.md", "claude.md", "Claude.md"],
];

export interface ContextFolders {
  cwd: string;
  agentDir: string;
  /** The project's context files are then read through it, and not from this disk. */
  workspace?: Workspace;
}

/** One file from the agent folder, then one from each folder between the root and `cwd`, each after its imports. */
export function loadProjectContextFiles(folders: ContextFolders, diagnostics: Diagnostic[] = []): InstructionFile[] {
  const agentDir = resolvePath(folders.agentDir, ".");
  const upwards = folders.workspace ? [] : selfAndAncestors(resolvePath(folders.cwd, "."));
  const found = new Map<string, InstructionFile>();
  for (const folder of new Set([agentDir, ...upwards.reverse()])) {
    const file = readContextFile(folder, diagnostics);
    if (!file) continue;
    const identity = realpathSync.native(file.path);
    if (!found.has(identity)) found.set(identity, file);
  }
  const files = [...found.values()];
  const imports = new ContextImports(found.keys(), diagnostics);
  return files
    .filter((file, index) => !files.slice(index + 1).some((below) => isWorktreeCopy(below, file)))
    .flatMap((file) => {
      const folder = dirname(file.path);
      return [...imports.of(file, folder === agentDir ? undefined : projectOf(folder, folder)), file];
    });
}

/** The context file of a folder below `cwd`, after its imports. What is among `loaded` is not given again. */
export function loadSubfolderContextFiles(
  folder: string,
  cwd: string,
  loaded: InstructionFile[],
  diagnostics: Diagnostic[],
): InstructionFile[] {
  // A dependency's instructions are for its own developers.
  if (!existsSync(folder + sep) || relative(cwd, folder).split(sep).includes("node_modules")) return [];
  const file = readContextFile(folder, diagnostics);
  if (!file) return [];
  const known = loaded.map(({ path }) => canonicalPath(path));
  const real = realpathSync.native(file.path);
  if (known.includes(real)) return [];
  try {
    // Through a link it is an import by another name.
    if (real !== join(realpathSync.native(cwd), relative(cwd, file.path)))
      assertImportable(file.path, projectOf(cwd, cwd));
  } catch (thrown) {
    diagnostics.push({ type: "warning", message: `${file.path} is not used: ${messageOf(thrown)}` });
    return [];
  }
  return [...new ContextImports([...known, real], diagnostics).of(file, projectOf(folder, cwd)), file];
}

function readContextFile(folder: string, diagnostics: Diagnostic[]): InstructionFile | undefined {
  const prefix = join(folder, sep);
  const candidates = CONTEXT_FILE_NAMES.map((name) => prefix + name);
  const file = readFirst(candidates, diagnostics, "warning");
  return file?.content.trim() ? file : undefined;
}

/** The real path of the repository that `folder` is in, or else of `fallback`. A home folder kept in git is no project. */
function projectOf(folder: string, fallback: string): string {
  const root = findRepository(folder)?.root;
  return realpathSync.native(root && !isWithin(homedir(), root) ? root : fallback);
}

/** A git worktree inside its own repository has a checkout of the same file, and that one applies. */
function isWorktreeCopy(inner: InstructionFile, outer: InstructionFile): boolean {
  if (basename(inner.path) !== basename(outer.path)) return false;
  const worktree = dirname(inner.path);
  const gitDir = /^gitdir: (.+)/.exec(readOptional(join(worktree, ".git")) ?? "")?.[1];
  if (!gitDir) return false;
  return dirname(resolve(worktree, gitDir)) === join(realpathSync.native(dirname(outer.path)), ".git", "worktrees");
}
