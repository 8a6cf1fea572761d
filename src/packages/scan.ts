// Which files in a folder are resources of each kind.
import { join } from "node:path";
import { expandHome, resolvePath } from "../config/paths.ts";
import { type Entry, FolderWalk, typeOf } from "./folder.ts";
import { readManifest } from "./manifest.ts";
import { isAdjustment, isGlob, isIncluded, isSkillFile, matchers } from "./patterns.ts";
import type { ResourceKind } from "./types.ts";

const FILE_NAMES: Record<ResourceKind, RegExp> = {
  extensions: /(?<!\.d)\.[cm]?[jt]s$/,
  skills: /\.md$/i,
  prompts: /\.md$/i,
  themes: /\.json$/i,
};

/** The resources that a file or folder stands for. Templates and themes in its subfolders count only when `nested`. */
export function filesAt(path: string, kind: ResourceKind, nested = true): string[] {
  const type = typeOf(path);
  if (type !== "folder") return type ? [path] : [];
  if (kind === "skills") return skillFiles(path, "top");
  if (kind === "extensions") return entryPoints(path) ?? extensionsIn(path);
  const walk = new FolderWalk();
  const search = (folder: string): string[] =>
    walk.list(folder).flatMap((entry) => (nested && entry.type === "folder" ? search(entry.path) : match(entry, kind)));
  return search(path);
}

/** The resources that the paths and globs of a list name, before any adjustment. */
export function filesOf(entries: string[], base: string, kind: ResourceKind): string[] {
  return entries.flatMap((entry) => pathsOf(entry, base, kind)).flatMap((path) => filesAt(path, kind));
}

/** The resources that a list in a manifest allows. */
export function declaredFiles(entries: string[], root: string, kind: ResourceKind): string[] {
  const adjustments = entries.filter(isAdjustment);
  const files = entries
    .flatMap((entry) => pathsOf(entry, root, kind))
    // Reading the root's manifest again would never end.
    .flatMap((path) =>
      kind === "extensions" && path === root ? (indexOf(root) ?? extensionsIn(root)) : filesAt(path, kind),
    );
  return files.filter((path) => isIncluded(path, adjustments, root) ?? true);
}

function pathsOf(entry: string, base: string, kind: ResourceKind): string[] {
  if (isAdjustment(entry)) return [];
  const path = resolvePath(entry, base);
  if (!isGlob(entry) || typeOf(path)) return [path];
  const options = { cwd: base, onlyFiles: false, expandDirectories: false, followSymbolicLinks: false };
  const found = matchers().globSync(expandHome(entry), options).sort();
  return found
    .filter((name) => name.endsWith("/") || FILE_NAMES[kind].test(name))
    .map((name) => resolvePath(name, base));
}

/**
 * A folder with a SKILL.md is one skill, and is searched no further. Other Markdown files may be skills too: at the top
 * of a skills folder, but only below the top of `.agents/skills`, which other programs share.
 */
export function skillFiles(root: string, standalone: "top" | "below"): string[] {
  const walk = new FolderWalk();
  const search = (folder: string): string[] => {
    const entries = walk.list(folder);
    const skill = entries.find(({ path, type }) => type === "file" && isSkillFile(path));
    if (skill) return [skill.path];
    const takesStandalone = (folder === root) === (standalone === "top");
    return entries.flatMap((entry) => {
      if (entry.type === "folder") return search(entry.path);
      return takesStandalone ? match(entry, "skills") : [];
    });
  };
  return typeOf(root) === "folder" ? search(root) : [];
}

/** Undefined unless the folder is one extension. */
function entryPoints(folder: string): string[] | undefined {
  const declared = readManifest(folder)?.extensions;
  return declared ? declaredFiles(declared, folder, "extensions") : indexOf(folder);
}

function indexOf(folder: string): string[] | undefined {
  const index = ["ts", "js", "mts", "mjs"].map((suffix) => join(folder, `index.${suffix}`)).find(typeOf);
  return index ? [index] : undefined;
}

function extensionsIn(folder: string): string[] {
  return new FolderWalk()
    .list(folder)
    .flatMap((entry) => (entry.type === "folder" ? (entryPoints(entry.path) ?? []) : match(entry, "extensions")));
}

function match({ name, path, type }: Entry, kind: ResourceKind): string[] {
  return type === "file" && FILE_NAMES[kind].test(name) ? [path] : [];
}
