import type { CleanFiles } from "./clean-files.ts";
import type { Entry } from "./entry.ts";
import { parentOf, type TreePath } from "./types.ts";

/** What a scan remembers of a folder, by path and by parent. */
export class EntryTable {
  /** Those that have been made, parents first. A clean file's is made when it is first asked for. */
  readonly made = new Map<TreePath, Entry>();
  readonly #children = new Map<TreePath, Set<TreePath>>();
  readonly #clean: CleanFiles | undefined;
  readonly #isExcluded: (file: TreePath) => boolean;

  constructor(clean: CleanFiles | undefined, isExcluded: (file: TreePath) => boolean) {
    this.#clean = clean;
    this.#isExcluded = isExcluded;
  }

  get size(): number {
    return this.made.size + (this.#clean?.size ?? 0);
  }

  get(path: TreePath): Entry | undefined {
    const clean = this.made.has(path) ? undefined : this.#clean?.take(path);
    if (clean) this.set(path, this.#isExcluded(path) ? { ...clean, kind: "ignored" } : clean);
    return this.made.get(path);
  }

  set(path: TreePath, entry: Entry): void {
    this.#clean?.take(path);
    this.made.set(path, entry);
    if (entry.kind === "folder" && !this.#children.has(path)) this.#children.set(path, new Set());
    if (path) this.#children.get(parentOf(path))?.add(path);
  }

  /** What a folder holds must be deleted first. */
  delete(path: TreePath): void {
    this.#clean?.take(path);
    this.made.delete(path);
    this.#children.delete(path);
    this.#children.get(parentOf(path))?.delete(path);
  }

  /** Parents come before what they hold. */
  paths(): TreePath[] {
    return [...this.made.keys(), ...(this.#clean?.paths() ?? [])];
  }

  childrenOf(folder: TreePath): TreePath[] {
    return [...(this.#children.get(folder) ?? []), ...(this.#clean?.pathsIn(folder) ?? [])];
  }

  /** Each folder, with about how many names it holds. */
  folderSizes(): [TreePath, number][] {
    return Array.from(this.#children, ([folder, { size }]) => [folder, size + (this.#clean?.boundIn(folder) ?? 0)]);
  }
}
