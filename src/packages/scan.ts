// Which files in a folder are resources of each kind.

import { readdirSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { orElse, UsageError } from "../base/errors.ts";
import { expectObject } from "../base/json/jsonc.ts";
import { MEGABYTE } from "../base/limits.ts";
import { decodeText } from "../base/text/decode.ts";
import { matchers } from "../base/text/glob.ts";
import { readJsonFile } from "../config/json-file.ts";
import { resolvePath, withSlashes } from "../config/paths.ts";
import { readSmallFile } from "../config/small-file.ts";
import { expandGlob } from "./glob.ts";
import { isAdjustment, isGlob, isIncluded, isSkillFile } from "./patterns.ts";
import { RESOURCE_KINDS, type ResourceKind } from "./types.ts";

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
  return expandGlob(path).filter((found) => FILE_NAMES[kind].test(found) || typeOf(found) === "folder");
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

type EntryType = "file" | "folder" | undefined;

/** With links followed. A pipe, a device, a loop of links and a path without permission all count as missing. */
export function typeOf(path: string): EntryType {
  const stats = orElse(() => statSync(path, { throwIfNoEntry: false }), undefined);
  if (stats?.isFile()) return "file";
  return stats?.isDirectory() ? "folder" : undefined;
}

interface Entry {
  name: string;
  path: string;
  type: EntryType;
}

type IgnoreRule = (entry: Entry) => { ignored: boolean; unignored: boolean };

const IGNORE_FILES = [".gitignore", ".ignore", ".fdignore"];

/** Lists the folders of one search, each once, without what is hidden or what an ignore file on the way excludes. */
class FolderWalk {
  readonly #seen = new Set<string>();
  readonly #inherited = new Map<string, IgnoreRule[]>();

  list(folder: string): Entry[] {
    const entries = this.#read(folder);
    const ignoreFiles = entries.filter(({ name, type }) => type === "file" && IGNORE_FILES.includes(name));
    const rules = [...ignoreFiles.map(({ path }) => ignoreRule(path, folder)), ...(this.#inherited.get(folder) ?? [])];
    const visible = entries.filter((entry) => {
      if (entry.name.startsWith(".") || entry.name === "node_modules") return false;
      return !rules.map((rule) => rule(entry)).find(({ ignored, unignored }) => ignored || unignored)?.ignored;
    });
    for (const { path } of visible) this.#inherited.set(path, rules);
    return visible;
  }

  #read(folder: string): Entry[] {
    try {
      const real = realpathSync.native(folder);
      if (this.#seen.has(real)) return [];
      this.#seen.add(real);
      const names = readdirSync(folder).sort();
      return names.map((name) => ({ name, path: join(folder, name), type: typeOf(join(folder, name)) }));
    } catch {
      // An unreadable folder is skipped, and the search goes on.
      return [];
    }
  }
}

function ignoreRule(file: string, folder: string): IgnoreRule {
  const rules = matchers()
    .ignore()
    .add(decodeText(readSmallFile(file, MEGABYTE) ?? Buffer.alloc(0)));
  return ({ path, type }) => rules.test(`${withSlashes(relative(folder, path))}${type === "folder" ? "/" : ""}`);
}

type Manifest = Partial<Record<ResourceKind, string[]>>;

/** Empty when the folder has none. */
export function readPackageJson(folder: string): Record<string, unknown> {
  const path = join(folder, "package.json");
  return expectObject(readJsonFile(path) ?? {}, path);
}

/** The resources that a package declares under the key `pi`, if it declares any. */
export function readManifest(folder: string): Manifest | undefined {
  const declared: Record<string, unknown> = Object(readPackageJson(folder).pi);
  const lists = RESOURCE_KINDS.filter((kind) => declared[kind] !== undefined).map((kind) => {
    const entries = [declared[kind]].flat();
    if (entries.every((entry) => typeof entry === "string")) return [kind, entries];
    throw new UsageError(`${join(folder, "package.json")}: "pi.${kind}" must be a list of paths.`);
  });
  return lists.length > 0 ? Object.fromEntries(lists) : undefined;
}
