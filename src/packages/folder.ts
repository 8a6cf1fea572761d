import { readdirSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { orElse } from "../base/errors.ts";
import { MEGABYTE } from "../base/limits.ts";
import { decodeText } from "../base/text/decode.ts";
import { readSmallFile } from "../config/small-file.ts";
import { matchers } from "./patterns.ts";

export type EntryType = "file" | "folder" | undefined;

/** With links followed. A pipe, a device, a loop of links and a path without permission all count as missing. */
export function typeOf(path: string): EntryType {
  const stats = orElse(() => statSync(path, { throwIfNoEntry: false }), undefined);
  if (stats?.isFile()) return "file";
  return stats?.isDirectory() ? "folder" : undefined;
}

export interface Entry {
  name: string;
  path: string;
  type: EntryType;
}

type IgnoreRule = (entry: Entry) => { ignored: boolean; unignored: boolean };

const IGNORE_FILES = [".gitignore", ".ignore", ".fdignore"];

/** Lists the folders of one search, each once, without what is hidden or what an ignore file on the way excludes. */
export class FolderWalk {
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
  return ({ path, type }) => rules.test(`${relative(folder, path)}${type === "folder" ? "/" : ""}`);
}
