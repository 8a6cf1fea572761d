import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import type { Diagnostic } from "../base/diagnostic.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { isFolder } from "../base/fs/is-folder.ts";
import { homeDir } from "../base/home.ts";
import { MEGABYTE } from "../base/limits.ts";
import { isWithin, resolvePath, selfAndAncestors } from "../config/paths.ts";
import { canonicalPath } from "../config/trust-lookup.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { findRepository, isIgnored, readGitPointer } from "./git-repository.ts";
import { type InstructionFile, readFirst, readText } from "./instruction-file.ts";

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
    if (found.has(identity)) continue;
    // A cloned project can hold a link to a key. Links to shared instructions are too common to be held to more.
    if (folder === agentDir || TEXT_FILE.test(identity) || RULES_FILE.test(identity)) found.set(identity, file);
    else {
      const message = `${file.path} is not used: it is a link to ${identity}, which is no Markdown or text file.`;
      diagnostics.push({ type: "warning", message });
    }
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
  if (!isFolder(folder) || relative(cwd, folder).split(sep).includes("node_modules")) return [];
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
  return realpathSync.native(root && !isWithin(homeDir(), root) ? root : fallback);
}

/** A git worktree inside its own repository has a checkout of the same file, and that one applies. */
function isWorktreeCopy(inner: InstructionFile, outer: InstructionFile): boolean {
  if (basename(inner.path) !== basename(outer.path)) return false;
  const gitDir = readGitPointer(dirname(inner.path));
  if (!gitDir) return false;
  return dirname(gitDir) === join(realpathSync.native(dirname(outer.path)), ".git", "worktrees");
}

const MAX_DEPTH = 5;
const MAX_FILES = 100;
const MAX_TOTAL_LENGTH = MEGABYTE;

const TEXT_FILE = /\.(?:md|markdown|mdx|mdc|txt|text|rst|adoc)$|(?:^|[\\/])(?:README|CONTRIBUTING|LICENSE)$/i;
/** Other agents' instructions, such as `.cursorrules`. */
const RULES_FILE = /[\\/]\.[a-z]*rules$/;
const PLAIN_PATH = /^(?:\.\.?|~)\//;
/** An e-mail address has no blank before its @. A space in the path is written `\ `. */
const MENTION = /(?<=(?:^|[\s([])[*_]{0,2})@((?:\\ |[^\s`#,;()[\]<>"*，。；：、）])+)/g;
const FENCE = /^[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})(.*)/;
/** A code span ends within its paragraph. */
const SPAN_OR_COMMENT = /(?<!`)(`{1,8})(?!`)(?:(?!\n\n)[\s\S])*?(?<!`)\1(?!`)|<!--[\s\S]*?(?:-->|$)/g;

/** Loads the files that context files import with `@path`, each once. */
class ContextImports {
  readonly #diagnostics: Diagnostic[];
  readonly #loaded: Set<string>;
  #count = 0;
  #length = 0;

  /** `loaded` are the real paths of the files that the model gets anyway. */
  constructor(loaded: Iterable<string>, diagnostics: Diagnostic[]) {
    this.#loaded = new Set(loaded);
    this.#diagnostics = diagnostics;
  }

  /**
   * All that `file` imports, each ahead of its importer, which so has the last word. `project` is the real path of the
   * folder that imports must stay in. Only the user's own file has none.
   */
  of(file: InstructionFile, project: string | undefined, depth = 1): InstructionFile[] {
    const mentions = importsIn(file.content);
    if (mentions.length === 0) return [];
    const folder = dirname(realpathSync.native(file.path));
    return mentions.flatMap((mention) => {
      if (this.#count > MAX_FILES) return [];
      const path = resolvePath(mention, folder);
      try {
        const content = this.#read(mention, path, project, depth);
        if (!content?.trim()) return [];
        const imported = { path, content, importedBy: file.importedBy ?? file.path };
        return [...this.of(imported, project, depth + 1), imported];
      } catch (thrown) {
        const message = `@${mention} in ${file.path} is not imported: ${messageOf(thrown)}`;
        this.#diagnostics.push({ type: "warning", message });
        return [];
      }
    });
  }

  #read(mention: string, path: string, project: string | undefined, depth: number): string | undefined {
    const real = existsSync(path) && !statSync(path).isDirectory() ? realpathSync.native(path) : undefined;
    // What neither is a file nor reads as one is a package, a person or a decorator.
    if (real ? this.#loaded.has(real) : !TEXT_FILE.test(mention) && !PLAIN_PATH.test(mention)) return undefined;
    // Refused imports count too, which bounds the warnings.
    if (++this.#count > MAX_FILES) throw new UsageError(`it and the rest are past the limit of ${MAX_FILES} imports.`);
    if (!real) throw new UsageError(`there is no file ${path}.`);
    if (project) assertImportable(path, project);
    if (depth > MAX_DEPTH) throw new UsageError(`imports nest deeper than the limit of ${MAX_DEPTH}.`);
    const content = readText(real);
    if (this.#length + content.length > MAX_TOTAL_LENGTH) throw new UsageError("imports are limited to 1 MB in all.");
    this.#length += content.length;
    this.#loaded.add(real);
    return content;
  }
}

/** A project needs no trust to have its context read, so it must not be able to send a secret to the model. */
function assertImportable(path: string, project: string): void {
  const real = realpathSync.native(path);
  if (!isWithin(real, project)) throw new UsageError(`it lies outside the project, ${project}.`);
  if (!TEXT_FILE.test(real)) throw new UsageError("a project can import only Markdown and text files.");
  if ([real, path].some((each) => isWithin(each, project) && isIgnored(each, project))) {
    throw new UsageError("git ignores it, so it may be private.");
  }
}

function importsIn(markdown: string): string[] {
  if (!markdown.includes("@")) return [];
  const prose = withoutFences(markdown).replace(SPAN_OR_COMMENT, "`");
  const paths = Array.from(prose.matchAll(MENTION), ([, path = ""]) =>
    path.replace(/(?<![.:!?'_])[.:!?'_]+$/, "").replaceAll("\\ ", " "),
  );
  return [...new Set(paths)].filter(Boolean);
}

function withoutFences(markdown: string): string {
  let open: string | undefined;
  const lines = markdown.split("\n").map((line) => {
    const [, fence, rest = ""] = FENCE.exec(line) ?? [];
    if (!open && !fence) return line;
    if (!open) open = fence;
    else if (fence?.startsWith(open) && !rest.trim()) open = undefined;
    return "";
  });
  return lines.join("\n");
}
