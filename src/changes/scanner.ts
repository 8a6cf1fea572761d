// Finds the paths of a folder that have changed, by comparing what `lstat` says with what it said before.
import { fstatSync, lstatSync, readdirSync, type Stats, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { orElse, PinionError } from "../base/errors.ts";
import { figure } from "../base/text/format.ts";
import { type IgnoreRules, ignores, withRulesOf } from "../resources/git-repository.ts";
import type { CleanFiles, FolderReader } from "./clean-files.ts";
import { type Entry, identityOf, isSameFile, toEntry } from "./entry.ts";
import { EntryTable } from "./entry-table.ts";
import { FIND_ABOVE_ENTRIES, findIn } from "./find.ts";
import { kindOf, type LocalTree } from "./tree.ts";
import { displayPath, parentOf, type TreePath } from "./types.ts";

const MAX_ENTRIES = 250_000;
const YIELD_EVERY = 2000;

export interface ScanFilter {
  /** The rules that hold above the folder. */
  rules: IgnoreRules;
  /** Decides before the ignore rules do. Undefined leaves it to them. */
  includes(path: TreePath, isFolder: boolean): boolean | undefined;
}

export class Scanner {
  readonly entries: EntryTable;
  readonly #tree: LocalTree;
  readonly #filter: ScanFilter;
  readonly #markerPath: string;
  readonly #clean: CleanFiles | undefined;
  readonly #rules = new Map<TreePath, IgnoreRules>();
  /** Of the ignored files and folders that the run did not make. One that it renames stays ignored, or an undo would delete it. */
  readonly #ignored = new Set<string>();
  readonly #outputs = ownOutputs();
  #changed: Map<TreePath, Entry | undefined> | undefined;
  #isRunsWork = false;
  #scanStart = Date.now();
  #newestChange = 0;
  #checks = 0;

  constructor(tree: LocalTree, filter: ScanFilter, scratchFolder: string, clean?: CleanFiles) {
    this.entries = new EntryTable(clean, (file) => filter.includes(file, false) === false);
    this.#clean = clean;
    this.#tree = tree;
    this.#filter = filter;
    this.#markerPath = join(scratchFolder, "scanned");
  }

  /** The first scan. `namesIn` has the folders that have been listed since this was made. */
  async fill(namesIn?: FolderReader, signal?: AbortSignal): Promise<void> {
    await this.#checkAll([""], signal, namesIn);
    this.#newestChange = Math.max(this.#newestChange, this.#clean?.newestChangeMs ?? 0);
  }

  /** Brings `entries` up to date. Returns the earlier entry of each path that may have changed. */
  async scan(isRunsWork: boolean): Promise<Map<TreePath, Entry | undefined>> {
    this.#isRunsWork = isRunsWork;
    const since = Math.min(this.#scanStart, this.#newestChange);
    const isLarge = this.entries.size > FIND_ABOVE_ENTRIES && since > 0;
    this.#scanStart = Date.now();
    this.#changed = new Map();
    this.#rules.clear();
    const suspects = isLarge ? await this.#findChanged(since) : this.entries.paths();
    // The folder itself may have been gone at the last scan.
    await this.#checkAll(this.entries.size > 0 ? suspects : [""]);
    return this.#changed;
  }

  /** What earlier runs made may hold the user's work by now. Returns the paths whose entries this changed. */
  beginRun(): TreePath[] {
    const changed: TreePath[] = [];
    for (const [path, entry] of this.entries.made) {
      if (entry.kind !== "ignored") continue;
      if (entry.isRunsWork) changed.push(path);
      this.set(path, { ...entry, isRunsWork: false });
    }
    return changed;
  }

  /** The run has recorded this ignored file by other means. Under a name that is not ignored, it counts as added. */
  claim(path: TreePath): void {
    const entry = this.entries.get(path);
    if (entry) this.#ignored.delete(identityOf(entry));
  }

  set(path: TreePath, entry: Entry): void {
    this.entries.set(path, entry);
    if (entry.kind === "ignored" && !entry.isRunsWork) this.#ignored.add(identityOf(entry));
  }

  delete(path: TreePath): void {
    for (const child of this.entries.childrenOf(path)) this.delete(child);
    this.#noteChange(path);
    this.entries.delete(path);
  }

  /** Also checks all that is new below them. A path that has gone with its folder is skipped. */
  async #checkAll(paths: TreePath[], signal?: AbortSignal, namesIn?: FolderReader): Promise<void> {
    for (const known of paths) {
      const pending = known === "" || this.entries.get(known) ? [known] : [];
      // An array's iterator also visits what is added meanwhile.
      for (const path of pending) {
        if (++this.#checks % YIELD_EVERY === 0) await yieldToEventLoop(undefined, { signal });
        if (this.#check(path)) for (const added of this.#readFolder(path, namesIn?.(path))) pending.push(added);
      }
    }
  }

  /** Whether it is a folder whose names may have changed. */
  #check(path: TreePath): boolean {
    const old = this.entries.get(path);
    // What cannot be looked at counts as absent.
    const stats = orElse(() => lstatSync(this.#tree.absolute(path), { throwIfNoEntry: false }), undefined);
    const found = stats && kindOf(stats);
    if (!stats || !found) {
      if (old) this.delete(path);
      return false;
    }
    const { size, ctimeMs } = stats;
    const isSame = old !== undefined && isSameFile(old, stats);
    if (isSame && (old.kind === "ignored" || (old.ctimeMs === ctimeMs && old.size === size && !old.isRacy)))
      return false;

    // What a replaced folder holds has kept its times.
    if (old?.kind === "folder" && (found !== "folder" || !isSame)) this.delete(path);
    // Decided once, or a change of the rules would make an old file look new, and an undo would delete it.
    const isIgnored = old ? old.kind === "ignored" : this.#isIgnored(path, found === "folder", stats);
    const isRacy = ctimeMs > this.#scanStart - clockTick(ctimeMs);
    this.#newestChange = Math.max(this.#newestChange, ctimeMs);
    // What replaces an ignored file, as after `sed -i`, may still hold the user's content.
    const isRunsWork = isIgnored && this.#isRunsWork && (!old || old.isRunsWork);
    this.#noteChange(path);
    this.set(path, toEntry(isIgnored ? "ignored" : found, stats, isRacy, isRunsWork));
    if (this.entries.size > MAX_ENTRIES) throw new PinionError(`it holds over ${figure(MAX_ENTRIES)} files`);
    return !isIgnored && found === "folder";
  }

  /** Forgets the paths that have left the folder, and returns those that are new in it. */
  #readFolder(folder: TreePath, listed: string[] | undefined): TreePath[] {
    const names = listed ?? orElse(() => readdirSync(this.#tree.absolute(folder), "latin1"), undefined);
    if (!names) return [];
    const prefix = folder && `${folder}/`;
    const paths = names.filter((name) => name !== ".git").map((name) => prefix + name);
    if (!this.#changed) return paths;
    const known = new Set(this.entries.childrenOf(folder));
    const present = new Set(paths);
    for (const path of known) if (!present.has(path)) this.delete(path);
    return paths.filter((path) => !known.has(path));
  }

  #noteChange(path: TreePath): void {
    if (this.#changed?.has(path) === false) this.#changed.set(path, this.entries.get(path));
  }

  #isIgnored(path: TreePath, isFolder: boolean, stats: Stats): boolean {
    const isIncluded = path === "" || this.#filter.includes(path, isFolder);
    if (isIncluded !== undefined) return !isIncluded;
    const identity = identityOf(stats);
    const staysIgnored = this.#outputs.includes(identity) || (this.#isRunsWork && this.#ignored.has(identity));
    // Without a time of birth, the identity is only an inode number, and those are used again.
    if (staysIgnored && stats.birthtimeMs > 0) return true;
    return ignores(this.#rulesIn(parentOf(path)), join(this.#tree.root, displayPath(path)), isFolder);
  }

  #rulesIn(folder: TreePath): IgnoreRules {
    const rules =
      this.#rules.get(folder) ??
      withRulesOf(
        join(this.#tree.root, displayPath(folder)),
        folder ? this.#rulesIn(parentOf(folder)) : this.#filter.rules,
      );
    this.#rules.set(folder, rules);
    return rules;
  }

  /** The paths whose status changed after `since`, parents first. All of a folder for which `find` cannot tell. */
  async #findChanged(since: number): Promise<TreePath[]> {
    const seconds = (since - clockTick(this.#newestChange)) / 1000;
    writeFileSync(this.#markerPath, "", { mode: 0o600 });
    utimesSync(this.#markerPath, seconds, seconds);
    const expression = ["-cnewer", this.#markerPath, "-print0"];
    const results = await findIn(this.#tree.root, this.entries.folderSizes(), { expression });
    const paths = results.flatMap(({ folders, output }) =>
      output === undefined
        ? folders.flatMap((folder) => [folder, ...this.entries.childrenOf(folder)])
        : output
            .split("\0")
            .slice(0, -1)
            .map((path) => path.slice(2)),
    );
    return [...new Set(paths)].sort();
  }
}

/** The files that this process prints to, as with `pinion --mode json > log`, grow during a command but not by it. */
function ownOutputs(): string[] {
  // On Windows, not every stream can be looked at.
  const outputs = [1, 2].map((fd) => orElse(() => fstatSync(fd), undefined));
  return outputs.flatMap((stats) => (stats?.isFile() ? identityOf(stats) : []));
}

/** How coarse the file system's times may be. */
function clockTick(timeMs: number): number {
  return timeMs % 1000 === 0 ? 2000 : 20;
}
