import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fuzzyFilter } from "../text/fuzzy.ts";
import type { FileLister } from "./list-files.ts";

const MAX_MATCHES = 50;
const MAX_FOLDER_ENTRIES = 500;
/** Among fuzzy matches, a short path ranks higher, and so does one that starts with the query. */
const CHARACTERS_PER_POINT = 10;
const START_BONUS = 50;
/** One listing serves a burst of typing. */
const LISTING_LIFETIME_MS = 3000;

const defaultLister: FileLister = async (root, signal) => (await import("./list-files.ts")).listFiles(root, signal);

/** Finds paths for a person who is typing one. A folder's path ends in "/". */
export class PathSearch {
  readonly #root: string;
  readonly #list: FileLister;
  #listing: { paths: string[]; at: number } | undefined;

  constructor(root: string, list: FileLister = defaultLister) {
    this.#root = root;
    this.#list = list;
  }

  /** As a shell does: the entries of the typed folder that start with the typed name, folders first. */
  async complete(typed: string): Promise<string[]> {
    const { readdir, stat } = process.getBuiltinModule("node:fs/promises");
    const folder = typed.slice(0, typed.lastIndexOf("/") + 1);
    const start = typed.slice(folder.length).toLowerCase();
    const absolute = folder.startsWith("~/") ? join(homedir(), folder.slice(2)) : resolve(this.#root, folder);
    const entries = await readdir(absolute, { withFileTypes: true }).catch(() => []);
    const matches = entries.filter(({ name }) => name.toLowerCase().startsWith(start)).slice(0, MAX_FOLDER_ENTRIES);
    const paths = await Promise.all(
      matches.map(async (entry) => {
        const target = entry.isSymbolicLink() ? await stat(join(absolute, entry.name)).catch(() => entry) : entry;
        return folder + entry.name + (target.isDirectory() ? "/" : "");
      }),
    );
    return paths.sort((a, b) => Number(b.endsWith("/")) - Number(a.endsWith("/")) || (a < b ? -1 : 1));
  }

  /** The best fuzzy matches anywhere in the project. A path that starts somewhere else is completed instead. */
  async search(query: string, signal: AbortSignal): Promise<string[]> {
    if (/^(?:~|\.{0,2})\//.test(query)) return this.complete(query);
    const paths = await this.#paths(signal);
    if (signal.aborted) return [];
    const wanted = query.toLowerCase();
    const penalty = (path: string): number => {
      const lower = path.toLowerCase();
      const startsAlike = lower.startsWith(wanted) || basename(lower).startsWith(wanted);
      return path.length / CHARACTERS_PER_POINT - (startsAlike ? START_BONUS : 0);
    };
    const candidates = query.endsWith("/") ? paths.filter((path) => path !== query) : paths;
    return fuzzyFilter(candidates, query, (path) => path, penalty).slice(0, MAX_MATCHES);
  }

  async #paths(signal: AbortSignal): Promise<string[]> {
    if (this.#listing && performance.now() - this.#listing.at < LISTING_LIFETIME_MS) return this.#listing.paths;
    const byDepth: Set<string>[] = [];
    for (const file of await this.#list(this.#root, signal)) {
      let path = "";
      for (const [depth, name] of file.split(/(?<=\/)/).entries()) {
        path += name;
        byDepth[depth] ??= new Set();
        byDepth[depth].add(path);
      }
    }
    const paths = byDepth.flatMap((level) => [...level].sort());
    if (!signal.aborted) this.#listing = { paths, at: performance.now() };
    return paths;
  }
}
