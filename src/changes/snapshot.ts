// The working folder as it last was, with the content of its files, so that what a command overwrites is not lost.
import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { PinionError } from "../base/errors.ts";
import { homeDir } from "../base/home.ts";
import { MEGABYTE } from "../base/limits.ts";
import { figure } from "../base/text/format.ts";
import { makeOwnFolder } from "../config/own-folder.ts";
import { isWithin } from "../config/paths.ts";
import { rulesAbove } from "../resources/git-repository.ts";
import { CleanFiles } from "./clean-files.ts";
import { type Entry, hasContent, isSameFile, type PackedEntries, pack, unpack } from "./entry.ts";
import { exactRows, readBlobs, readTracked, type Tracked } from "./git.ts";
import type { GitIndex } from "./git-index.ts";
import { appendJsonLine, readJsonLines } from "./location.ts";
import { type ScanFilter, Scanner } from "./scanner.ts";
import { describe, type LocalTree } from "./tree.ts";
import { type FileState, nameOf, parentOf, type StateChange, type TreePath } from "./types.ts";

/** A small repository is copied like a plain folder, and so can be restored even if a command deletes `.git`. */
const BORROW_ABOVE = { files: 1000, bytes: 16 * MEGABYTE };
const MAX_COPIED = { files: 100_000, bytes: 512 * MEGABYTE };
const ENTRIES_NAME = "entries.jsonl";
const BATCH = { files: 1000, bytes: 32 * MEGABYTE };

export interface Difference extends StateChange {
  /** When it happened, as far as the file system tells. */
  timeMs: number;
}

type Changed = [TreePath, Entry | undefined][];

export class Snapshot {
  readonly #tree: LocalTree;
  readonly #folder: string;
  readonly #scanner: Scanner;
  readonly #contents: number;
  #size = 0;
  #hasOldRules = false;

  private constructor(tree: LocalTree, folder: string, filter: ScanFilter, clean: CleanFiles | undefined) {
    makeOwnFolder(folder);
    this.#tree = tree;
    this.#folder = folder;
    this.#scanner = new Scanner(tree, filter, folder, clean);
    this.#contents = openSync(join(folder, "contents"), "a+", 0o600);
  }

  /** Keeps its files in `folder`. Rejects if the tree is too large. `includes` overrules the ignore rules. */
  static async take(
    tree: LocalTree,
    folder: string,
    includes: ScanFilter["includes"],
    signal?: AbortSignal,
  ): Promise<Snapshot> {
    if (isWithin(homeDir(), tree.root)) throw new PinionError("it is a home folder, or holds one");
    rmSync(folder, { recursive: true, force: true });
    const tracked = await readTracked(tree.root);
    const { index } = tracked;
    const clean = index && index.paths.length > BORROW_ABOVE.files ? new CleanFiles(index) : undefined;
    const snapshot = new Snapshot(tree, folder, filterFor(tree, tracked, includes), clean);
    let exact: Promise<boolean[]> | undefined;
    const findExact = (): Promise<boolean[]> => (exact ??= exactRows(tree.root, tracked));
    try {
      await snapshot.#scanner.fill(await clean?.list(tree.root, findExact), signal);
      if (index && (clean || snapshot.#isLarge())) snapshot.#borrow(index, await findExact());
      clean?.save(folder);
      await snapshot.#saveAll(signal);
      return snapshot;
    } catch (error) {
      snapshot.discard();
      throw error;
    }
  }

  /** The snapshot that a killed process left in `folder`. */
  static async open(tree: LocalTree, folder: string, includes: ScanFilter["includes"]): Promise<Snapshot> {
    const filter = filterFor(tree, await readTracked(tree.root), includes);
    const snapshot = new Snapshot(tree, folder, filter, CleanFiles.open(folder));
    for (const [path, entry] of readJsonLines<PackedEntries>(join(folder, ENTRIES_NAME)).flatMap(unpack)) {
      if (entry) snapshot.#scanner.set(path, entry);
      else snapshot.#scanner.delete(path);
    }
    // It is only compared once more, and so needs no more room.
    snapshot.#size = Infinity;
    return snapshot;
  }

  /** What is ignored is decided as a path is first seen, and a `.gitignore` has changed since. */
  get hasOldRules(): boolean {
    return this.#hasOldRules;
  }

  /** The files that could not be restored if they changed now. */
  unsavedFiles(): TreePath[] {
    return this.#unsaved().map(([path]) => path);
  }

  paths(): TreePath[] {
    return this.#scanner.entries.paths();
  }

  covers(path: TreePath): boolean {
    return (this.#scanner.entries.get(path)?.kind ?? "ignored") !== "ignored";
  }

  /** From here on, no ignored file is the run's work until the run makes or claims it. */
  beginRun(): void {
    this.#persist(this.#scanner.beginRun());
  }

  claim(ignoredFile: TreePath): void {
    this.#scanner.claim(ignoredFile);
  }

  /** Brings the snapshot up to date. `report` gets what differs before the snapshot on disk forgets it. */
  async update(report?: (differences: Difference[]) => void): Promise<void> {
    const changed: Changed = [...(await this.#scanner.scan(report !== undefined))];
    const sizeOf = ([path, old]: Changed[number]): number => (old?.size ?? 0) + (this.#entry(path)?.size ?? 0);
    for (const batch of inBatches(changed, sizeOf)) {
      const borrowed = batch.flatMap(([, old]) => (report && typeof old?.source === "string" ? old.source : []));
      const blobs = await readBlobs(this.#tree.root, borrowed);
      const differences: Difference[] = [];
      for (const [path, old] of batch) differences.push(...(await this.#compare(path, old, blobs)));
      this.#hasOldRules ||= differences.some(({ path }) => nameOf(path) === ".gitignore");
      if (differences.length > 0) report?.(differences);
    }
    this.#persist(changed.flatMap(([path, old]) => (isUntouched(old, this.#entry(path)) ? [] : path)));
  }

  discard(): void {
    closeSync(this.#contents);
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #entry(path: TreePath): Entry | undefined {
    return this.#scanner.entries.get(path);
  }

  #unsaved(): [TreePath, Entry][] {
    const unsaved: [TreePath, Entry][] = [];
    for (const [path, entry] of this.#scanner.entries.made)
      if (hasContent(entry) && entry.source === undefined) unsaved.push([path, entry]);
    return unsaved;
  }

  #isLarge(): boolean {
    const files = [...this.#scanner.entries.made.values()].filter(hasContent);
    return files.length > BORROW_ABOVE.files || files.reduce((sum, { size }) => sum + size, 0) > BORROW_ABOVE.bytes;
  }

  /** A file that has not been touched since git looked at it needs no copy. */
  #borrow(index: GitIndex, isExact: boolean[]): void {
    for (const [path, entry] of this.#unsaved()) {
      const row = index.rowOf(path);
      if (row !== undefined && isExact[row] && index.matches(row, entry)) entry.source = index.id(row);
    }
  }

  async #saveAll(signal?: AbortSignal): Promise<void> {
    const toCopy = this.#unsaved();
    if (toCopy.length > MAX_COPIED.files)
      throw new PinionError(`it holds over ${figure(MAX_COPIED.files)} files that are not committed`);
    // If not all fit, the small ones are the likelier to be somebody's work.
    toCopy.sort((one, other) => one[1].size - other[1].size);
    for (const batch of inBatches(toCopy, ([, { size }]) => size)) {
      if (this.#size >= MAX_COPIED.bytes) break;
      for (const [path, entry] of batch) this.#save(entry, await this.#tree.readFound(path, entry.kind));
      await yieldToEventLoop(undefined, { signal });
    }
    this.#persist([...this.#scanner.entries.made.keys()]);
  }

  async #compare(path: TreePath, old: Entry | undefined, blobs: Map<string, Buffer>): Promise<Difference[]> {
    const entry = this.#entry(path);
    const before = stateOf(old, typeof old?.source === "string" ? blobs.get(old.source) : this.#load(old));
    const after = stateOf(entry, hasContent(entry) ? await this.#tree.readFound(path, entry.kind) : undefined);
    const isSameBytes = before?.bytes && after?.bytes && before.bytes.equals(after.bytes);
    const isSameContent = isSameBytes ?? before?.stamp === after?.stamp;
    if (entry && isSameBytes) entry.source = old?.source;
    else this.#save(entry, after?.bytes);
    if (isSameContent && before?.kind === after?.kind && before?.mode === after?.mode) return [];
    let nearest = path;
    while (nearest && !this.#entry(nearest)) nearest = parentOf(nearest);
    return [{ path, before, after, timeMs: this.#entry(nearest)?.ctimeMs ?? 0 }];
  }

  #save(entry: Entry | undefined, bytes: Buffer | undefined): void {
    if (!entry || !bytes || this.#size + bytes.length > 2 * MAX_COPIED.bytes) return;
    writeFileSync(this.#contents, bytes);
    Object.assign(entry, { source: this.#size, size: bytes.length });
    this.#size += bytes.length;
  }

  #load(entry: Entry | undefined): Buffer | undefined {
    if (typeof entry?.source !== "number") return undefined;
    const bytes = Buffer.allocUnsafe(entry.size);
    return readSync(this.#contents, bytes, 0, bytes.length, entry.source) === bytes.length ? bytes : undefined;
  }

  #persist(paths: TreePath[]): void {
    if (paths.length === 0) return;
    appendJsonLine(join(this.#folder, ENTRIES_NAME), pack(paths, this.#scanner.entries.made));
  }
}

function filterFor({ root }: LocalTree, { index, others }: Tracked, includes: ScanFilter["includes"]): ScanFilter {
  const tracked = new Set<TreePath>();
  for (const start of [...(index?.folders.keys() ?? []), ...others])
    for (let path = start; path && !tracked.has(path); path = parentOf(path)) tracked.add(path);
  const isTracked = (path: TreePath): boolean => tracked.has(path) || index?.rowOf(path) !== undefined;
  return {
    rules: rulesAbove(root),
    includes: (path, isFolder) => includes(path, isFolder) ?? (isTracked(path) || undefined),
  };
}

/** It was only looked at again, because its times could not be trusted. */
function isUntouched(old: Entry | undefined, now: Entry | undefined): boolean {
  const fields = ["ctimeMs", "mode", "source"] as const;
  return !!old && !!now && isSameFile(old, now) && fields.every((field) => old[field] === now[field]);
}

function stateOf(entry: Entry | undefined, bytes: Buffer | undefined): FileState | undefined {
  const state = entry && entry.kind !== "ignored" ? describe(entry) : undefined;
  return state && { ...state, bytes };
}

/** Bounds the content that is in memory at one time. */
function* inBatches<T>(items: T[], sizeOf: (item: T) => number): Generator<T[]> {
  let batch: T[] = [];
  let bytes = 0;
  for (const item of items) {
    bytes += sizeOf(item);
    if (batch.push(item) < BATCH.files && bytes < BATCH.bytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
