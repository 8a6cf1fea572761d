// One session's record of changes: a journal of what each run did, and the content of the files, by its hash.

import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { PinionError } from "../base/errors.ts";
import { renameWhenFree } from "../base/fs/rename.ts";
import { MEGABYTE } from "../base/limits.ts";
import { makeOwnFolder } from "../config/own-folder.ts";
import { appendJsonLine, JOURNAL_NAME, readJsonLines } from "./location.ts";
import { RecentContents } from "./recent-contents.ts";
import { type Change, type FileState, type FileVersion, type StateChange, sameVersion } from "./types.ts";

const JOURNAL_VERSION = 1;
const MAX_STORE_BYTES = 1024 * MEGABYTE;
const PRIVATE = { mode: 0o600 };

export interface JournalHeader {
  version: number;
  /** When that file is gone, the store goes too. */
  sessionFile?: string;
}

/** The number is that of the failed attempt, or counts the times that protected files were put back. */
export type DiscardName = `${"attempt" | "putBack"} ${number}`;

/** What is known of one run, or of one undo. */
export interface RunRecord {
  id: string;
  /** In the order in which they happened. Once the run has ended, one for each path. */
  changes: Change[];
  hasEnded?: boolean;
  /** It ended without completing, and so may be continued. */
  isUnfinished?: boolean;
  /** The run that this one continues, and what was left of its changes. They join `changes` when this run ends. */
  continues?: string;
  inherited?: Change[];
  /** What was taken back during the run, since a file that the user saved may be among it. */
  discarded?: Record<DiscardName, Change[]>;
  /** The runs that this undo takes back. */
  undoes?: string[];
  /** The repository's commit before the run's first command. */
  head?: string;
  /** Why some of its changes are not known. */
  partial?: string;
  /** Another run worked in the same folder at the same time. */
  overlapped?: boolean;
}

/** A line adds its changes to those of its run, or replaces them if it ends the run. */
type JournalLine = Partial<RunRecord> & { id: string };

/** Make one for each run or undo, since `tidy` drops what was saved through it and is not needed for that. */
export class ChangeStore {
  readonly folder: string;
  readonly #journal: string;
  readonly #sessionFile: string | undefined;
  readonly #recent: RecentContents;
  readonly #added = new Set<string>();
  readonly #hashes = new WeakMap<Buffer, string>();
  #addedBytes = 0;
  #isOpen = false;

  constructor(folder: string, sessionFile?: string) {
    this.folder = folder;
    this.#journal = join(folder, JOURNAL_NAME);
    this.#sessionFile = sessionFile;
    this.#recent = new RecentContents(folder);
  }

  /** Makes the store, unless it is there. */
  open(): void {
    const journal = this.#journal;
    if (this.#isOpen && existsSync(journal)) return;
    makeOwnFolder(join(this.folder, "objects"));
    const header: JournalHeader = { version: JOURNAL_VERSION, sessionFile: this.#sessionFile };
    if (!statSync(journal, { throwIfNoEntry: false })?.size) writeFileSync(journal, JSON.stringify(header), PRIVATE);
    this.#isOpen = true;
  }

  /** Oldest first. */
  readRuns(): RunRecord[] {
    const lines = readJsonLines<JournalHeader | JournalLine>(this.#journal);
    if (lines.some((line) => "version" in line && line.version > JOURNAL_VERSION))
      throw new PinionError(`The changes in ${this.folder} were recorded by a later release of Pinion. Upgrade it.`);
    const runs = new Map<string, RunRecord>();
    // The header is told by its fields, not its place, since a full disk may have cut it off.
    for (const line of lines)
      if ("id" in line) runs.set(line.id, applyLine(runs.get(line.id) ?? { id: line.id, changes: [] }, line));
    return [...runs.values()];
  }

  /** Changes `run`, and then writes that down. */
  update(run: RunRecord, changes: Partial<RunRecord>): void {
    applyLine(run, changes);
    this.open();
    appendJsonLine(this.#journal, { ...changes, id: run.id });
  }

  /** The version of a state, without storing its content. */
  versionOf(state: FileState | undefined): FileVersion | undefined {
    if (!state) return undefined;
    const { kind, mode, inode, bytes, stamp } = state;
    return { kind, mode, inode, content: bytes ? this.#hashOf(bytes) : stamp };
  }

  /** Past the store's limit the content is not kept, and that version cannot be restored. */
  save(state: FileState | undefined): FileVersion | undefined {
    const version = this.versionOf(state);
    if (!state?.bytes || !version?.content || this.has(version) || this.#addedBytes > MAX_STORE_BYTES) return version;
    this.open();
    if (!this.#recent.add(version.content, state.bytes)) this.#writeObject(version.content, state.bytes);
    this.#added.add(version.content);
    return version;
  }

  /** Leaves out what is no change. */
  saveChanges<Found extends StateChange>(found: Found[], isUncertain?: (one: Found) => boolean): Change[] {
    return found
      .filter(({ path, before, after }) => path !== "" && !sameVersion(this.versionOf(before), this.versionOf(after)))
      .map((one) => ({
        path: one.path,
        before: this.save(one.before),
        after: this.save(one.after),
        uncertain: isUncertain?.(one) || undefined,
      }));
  }

  /** Whether the version can be restored. Nothing, and a folder, always can. */
  has(version: FileVersion | undefined): boolean {
    const hash = version?.content;
    return hash === undefined || this.#recent.contents.has(hash) || existsSync(this.#pathOf(hash));
  }

  load(version: FileVersion | undefined): Buffer | undefined {
    if (!version?.content || !this.has(version)) return undefined;
    return this.#recent.contents.get(version.content) ?? inflateRawSync(readFileSync(this.#pathOf(version.content)));
  }

  /** Drops the versions that a run only passed through, and past the limit the oldest of all. */
  tidy(kept: Change[]): void {
    if (this.#added.size === 0) return;
    for (const { before, after } of kept)
      for (const version of [before, after]) this.#added.delete(version?.content ?? "");
    const recent = this.#recent.contents;
    for (const [hash, bytes] of recent) if (!this.#added.has(hash)) this.#writeObject(hash, bytes);
    this.#recent.clear();
    const passedThrough = [...this.#added].filter((hash) => !recent.has(hash));
    for (const hash of passedThrough) rmSync(this.#pathOf(hash), { force: true });
    const known = passedThrough.length === 0 ? this.#knownSize() : undefined;
    this.#added.clear();
    this.#addedBytes = 0;
    const size = known !== undefined && known <= MAX_STORE_BYTES ? known : this.#trim();
    writeFileSync(join(this.folder, "size"), String(size), PRIVATE);
  }

  /** The last total and what this has added, unless another writer, such as one that was killed, has added more. */
  #knownSize(): number | undefined {
    const [total, ...writers] = readJsonLines<unknown>(join(this.folder, "size"));
    const isAlone = writers.length === (this.#addedBytes > 0 ? 1 : 0);
    return typeof total === "number" && isAlone ? total + this.#addedBytes : undefined;
  }

  /** Removes the oldest objects that are past the limit, and gives the size of the rest. It looks at every object. */
  #trim(): number {
    const objects = readdirSync(join(this.folder, "objects"))
      .map((name) => this.#pathOf(name))
      .map((path) => ({ path, stats: statSync(path) }))
      .sort((one, other) => other.stats.mtimeMs - one.stats.mtimeMs);
    let size = 0;
    for (const { path, stats } of objects) {
      if (size > MAX_STORE_BYTES) rmSync(path);
      else size += stats.size;
    }
    return size;
  }

  #writeObject(hash: string, bytes: Buffer): void {
    // A line after the total says that a writer has added to it.
    if (this.#addedBytes === 0) appendFileSync(join(this.folder, "size"), "\n{}", PRIVATE);
    const packed = deflateRawSync(bytes, { level: 1 });
    const temp = join(this.folder, "object.tmp");
    writeFileSync(temp, packed, PRIVATE);
    renameWhenFree(temp, this.#pathOf(hash));
    this.#addedBytes += packed.length;
  }

  #hashOf(bytes: Buffer): string {
    const hash = this.#hashes.get(bytes) ?? createHash("sha256").update(bytes).digest("hex");
    this.#hashes.set(bytes, hash);
    return hash;
  }

  #pathOf(hash: string): string {
    return join(this.folder, "objects", hash);
  }
}

function applyLine(run: RunRecord, { changes = [], discarded, ...fields }: Partial<RunRecord>): RunRecord {
  if (discarded) run.discarded = { ...run.discarded, ...discarded };
  if (fields.hasEnded) Object.assign(run, { changes: [], inherited: undefined });
  for (const change of changes) run.changes.push(change);
  return Object.assign(run, fields);
}
