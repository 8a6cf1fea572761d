// Finds the paths of a folder that have changed, by comparing what `lstat` says with what it said before.
import { execFile } from "node:child_process";
import { fstatSync, lstatSync, readdirSync, type Stats, utimesSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { orElse, PinionError } from "../base/errors.ts";
import { figure } from "../base/text/format.ts";
import { type IgnoreRules, ignores, withRulesOf } from "../resources/git-repository.ts";
import { type Entry, identityOf, isSameFile, toEntry } from "./entry.ts";
import { kindOf, type LocalTree } from "./tree.ts";
import { displayPath, parentOf, type TreePath, toTreePath } from "./types.ts";

const MAX_ENTRIES = 250_000;
/** Past this, `find` is quicker than one `lstat` for each path from JavaScript. */
const FIND_ABOVE_ENTRIES = 3000;
const MAX_ARGUMENT_BYTES = 100_000;
const BYTES_PER_ARGUMENT = 12;
const MAX_PARALLEL_FINDS = 8;
const YIELD_EVERY = 2000;

export interface ScanFilter {
  /** The rules that hold above the folder. */
  rules: IgnoreRules;
  /** Decides before the ignore rules do. Undefined leaves it to them. */
  includes(path: TreePath, isFolder: boolean): boolean | undefined;
}

export class Scanner {
  /** Parents come before what they hold. */
  readonly entries = new Map<TreePath, Entry>();
  readonly #tree: LocalTree;
  readonly #filter: ScanFilter;
  readonly #markerPath: string;
  readonly #children = new Map<TreePath, Set<TreePath>>();
  readonly #rules = new Map<TreePath, IgnoreRules>();
  /** Of the ignored files and folders that the run did not make. One that it renames stays ignored, or an undo would delete it. */
  readonly #ignored = new Set<string>();
  readonly #outputs = ownOutputs();
  #changed: Map<TreePath, Entry | undefined> | undefined;
  #isRunsWork = false;
  #scanStart = 0;
  #newestChange = 0;
  #checks = 0;

  constructor(tree: LocalTree, filter: ScanFilter, scratchFolder: string) {
    this.#tree = tree;
    this.#filter = filter;
    this.#markerPath = join(scratchFolder, "scanned");
  }

  /** The first scan. */
  fill(signal?: AbortSignal): Promise<void> {
    this.#scanStart = Date.now();
    return this.#checkAll([""], signal);
  }

  /** Brings `entries` up to date. Returns the earlier entry of each path that may have changed. */
  async scan(isRunsWork: boolean): Promise<Map<TreePath, Entry | undefined>> {
    this.#isRunsWork = isRunsWork;
    const since = Math.min(this.#scanStart, this.#newestChange);
    const isLarge = this.entries.size > FIND_ABOVE_ENTRIES && since > 0 && process.platform !== "win32";
    this.#scanStart = Date.now();
    this.#changed = new Map();
    this.#rules.clear();
    const suspects = (isLarge && (await this.#findChanged(since))) || [...this.entries.keys()];
    // The folder itself may have been gone at the last scan.
    await this.#checkAll(this.entries.size > 0 ? suspects : [""]);
    return this.#changed;
  }

  /** What earlier runs made may hold the user's work by now. Returns the paths whose entries this changed. */
  beginRun(): TreePath[] {
    const changed: TreePath[] = [];
    for (const [path, entry] of this.entries) {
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
    if (entry.kind === "folder" && !this.#children.has(path)) this.#children.set(path, new Set());
    if (path) this.#children.get(parentOf(path))?.add(path);
  }

  delete(path: TreePath): void {
    for (const child of this.#children.get(path) ?? []) this.delete(child);
    this.#noteChange(path);
    this.entries.delete(path);
    this.#children.delete(path);
    this.#children.get(parentOf(path))?.delete(path);
  }

  /** Also checks all that is new below them. A path that has gone with its folder is skipped. */
  async #checkAll(paths: TreePath[], signal?: AbortSignal): Promise<void> {
    for (const known of paths) {
      const pending = known === "" || this.entries.has(known) ? [known] : [];
      // An array's iterator also visits what is added meanwhile.
      for (const path of pending) {
        if (++this.#checks % YIELD_EVERY === 0) await yieldToEventLoop(undefined, { signal });
        if (this.#check(path)) for (const added of this.#readFolder(path)) pending.push(added);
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
  #readFolder(folder: TreePath): TreePath[] {
    const names = orElse(() => readdirSync(this.#tree.absolute(folder), "latin1"), undefined);
    if (!names) return [];
    const prefix = folder && `${folder}/`;
    const paths = names.filter((name) => name !== ".git").map((name) => prefix + name);
    const known = this.#children.get(folder);
    if (!known?.size) return paths;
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

  /** The paths whose status changed after `since`, parents first. Undefined where `find` cannot tell. */
  async #findChanged(since: number): Promise<TreePath[] | undefined> {
    const seconds = (since - clockTick(this.#newestChange)) / 1000;
    writeFileSync(this.#markerPath, "", { mode: 0o600 });
    utimesSync(this.#markerPath, seconds, seconds);
    const batches: string[][] = [];
    const found: TreePath[] = [];
    const share = this.entries.size / Math.min(availableParallelism(), MAX_PARALLEL_FINDS);
    let room = { bytes: 0, entries: 0 };
    for (const [folder, children] of this.#children) {
      // Only text can be an argument.
      if (toTreePath(displayPath(folder)) !== folder) {
        found.push(folder, ...children);
        continue;
      }
      if (room.bytes <= 0 || room.entries <= 0) {
        batches.push([]);
        room = { bytes: MAX_ARGUMENT_BYTES, entries: Math.max(share, FIND_ABOVE_ENTRIES) };
      }
      room.bytes -= folder.length + BYTES_PER_ARGUMENT;
      room.entries -= children.size;
      batches.at(-1)?.push(folder ? `./${displayPath(folder)}` : ".");
    }
    const outputs = await Promise.all(batches.map((folders) => this.#find(folders)));
    if (outputs.includes(undefined)) return undefined;
    const paths = outputs.flatMap((output = "") => output.split("\0").slice(0, -1)).map((path) => path.slice(2));
    return [...new Set([...found, ...paths])].sort();
  }

  /** `find` also fails for a folder that is gone, and then every path is looked at. */
  #find(folders: string[]): Promise<string | undefined> {
    const args = [...folders, "-maxdepth", "1", "-cnewer", this.#markerPath, "-print0"];
    const options = { cwd: this.#tree.root, encoding: "latin1", maxBuffer: Infinity } as const;
    return new Promise((done) => execFile("find", args, options, (error, stdout) => done(error ? undefined : stdout)));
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
