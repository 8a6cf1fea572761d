// Most files of a large repository are as git last saw them, and no command touches them. Git's index says all that a
// snapshot needs of such a file but its mode, so it gets no entry until a scan asks for it.
import { constants, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Entry, toEntry, UNKNOWN_IDENTITY } from "./entry.ts";
import { type FindResult, findIn, type Query } from "./find.ts";
import { GitIndex, type IndexLayout } from "./git-index.ts";
import type { TreePath } from "./types.ts";

/** Only GNU find has `-printf`. A file with one link is `CTIME INODE SIZE MODE/NAME`, and anything else `/NAME`. */
const LISTING: Query = {
  expression: ["-type", "f", "-links", "1", "-printf", "%C@ %i %s %m/%f\\0", "-o", "-printf", "/%f\\0"],
  suffix: "/.",
};
const LISTED = /(?:([^ /]+) (\d+) (\d+) (\d+))?\/([^\0]+)\0/g;
const FOLDER_START = "/.\0";
const FILE_NAMES = { index: "git-index", layout: "git-index.json", modes: "modes" };

/** The names in a folder, but for its clean files. Undefined if the folder has not been listed. */
export type FolderReader = (folder: TreePath) => string[] | undefined;

export class CleanFiles {
  size = 0;
  newestChangeMs = 0;
  readonly #index: GitIndex;
  /** By row. Zero for a file that is not among them. */
  readonly #modes: Uint16Array;

  constructor(index: GitIndex, modes: Uint16Array = new Uint16Array(index.paths.length)) {
    this.#index = index;
    this.#modes = modes;
  }

  /** Those that were saved in `folder`, if any. */
  static open(folder: string): CleanFiles | undefined {
    const read = (name: string): Buffer => readFileSync(join(folder, name));
    if (!existsSync(join(folder, FILE_NAMES.modes))) return undefined;
    const index = new GitIndex(read(FILE_NAMES.index), JSON.parse(String(read(FILE_NAMES.layout))) as IndexLayout);
    const files = new CleanFiles(index, new Uint16Array(new Uint8Array(read(FILE_NAMES.modes)).buffer));
    files.size = files.paths().length;
    return files;
  }

  save(folder: string): void {
    const write = (name: string, data: string | NodeJS.ArrayBufferView): void =>
      writeFileSync(join(folder, name), data, { mode: 0o600 });
    write(FILE_NAMES.index, this.#index.bytes);
    write(FILE_NAMES.layout, JSON.stringify(this.#index.layout));
    write(FILE_NAMES.modes, this.#modes);
  }

  /** Lists the folders in which git tracks files. A folder's clean files are added when the reader is asked for it. */
  async list(root: string, findExact: () => Promise<boolean[]>): Promise<FolderReader> {
    const index = this.#index;
    // A sparse checkout lacks the other folders.
    const present = [...index.folders].filter(([, rows]) => rows.some((row) => index.describesFile(row)));
    const sizes = present.map(([folder, rows]): [TreePath, number] => [folder, rows.length]);
    const [results, isExact] = await Promise.all([findIn(root, sizes, LISTING), findExact()]);
    const listings = new Map(results.flatMap(byFolder));
    return (folder) => {
      const listing = listings.get(folder);
      return listing === undefined ? undefined : this.#add(folder, listing, isExact);
    };
  }

  /** Adds the files of a folder's listing that git has exactly. Returns the other names. */
  #add(folder: TreePath, listing: string, isExact: boolean[]): string[] {
    const rows = this.#index.rowsByName(folder);
    const others: string[] = [];
    for (const [, seconds, ino, size, mode, name = ""] of listing.matchAll(LISTED)) {
      const row = rows?.get(name);
      const status = { ctimeMs: Number(seconds) * 1000, ino: Number(ino), size: Number(size) };
      if (!mode || row === undefined || !isExact[row] || !this.#index.matches(row, status)) {
        others.push(name);
        continue;
      }
      this.#modes[row] = constants.S_IFREG | Number.parseInt(mode, 8);
      this.newestChangeMs = Math.max(this.newestChangeMs, status.ctimeMs);
      this.size++;
    }
    return others;
  }

  /** Removes the file from them, and makes its entry. */
  take(path: TreePath): Entry | undefined {
    const index = this.#index;
    const row = index.rowOf(path);
    const mode = row === undefined ? 0 : this.#modes[row];
    if (row === undefined || !mode) return undefined;
    this.#modes[row] = 0;
    this.size--;
    const times = { mtimeMs: index.timeMs(row, "mtime"), ctimeMs: index.timeMs(row, "ctime") };
    const status = { ...UNKNOWN_IDENTITY, ...times, mode, size: index.size(row), nlink: 1 };
    return { ...toEntry("file", status, false, false), source: index.id(row) };
  }

  paths(): TreePath[] {
    return this.#index.paths.filter((_, row) => this.#modes[row]);
  }

  pathsIn(folder: TreePath): TreePath[] {
    return this.#index.folders.get(folder)?.flatMap((row) => (this.#modes[row] && this.#index.paths[row]) || []) ?? [];
  }

  /** At most this many are in the folder. */
  boundIn(folder: TreePath): number {
    return this.#index.folders.get(folder)?.length ?? 0;
  }
}

function byFolder({ folders, output }: FindResult): [TreePath, string][] {
  const listings = output?.split(FOLDER_START).slice(1);
  // Another `find` may name a start otherwise, and then there is no telling which folder a listing is of.
  return listings?.length === folders.length ? folders.map((folder, at) => [folder, listings[at] ?? ""]) : [];
}
