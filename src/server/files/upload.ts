import * as fs from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { ignoringCodes, orElse } from "../../base/errors.ts";
import { tryLock } from "../../base/fs/file-lock.ts";
import { REGULAR_FILE_FLAGS } from "../../base/fs/temp-file.ts";
import { MEGABYTE } from "../../base/limits.ts";
import { figure } from "../../base/text/format.ts";
import { describe } from "../../changes/tree.ts";
import { noteUploads, STAGING_PREFIX } from "../../changes/uploads.ts";
import { syncPath } from "../../history/session-file.ts";
import type { UploadResult } from "../../protocol/served-files.ts";
import { statsOf } from "../../workspace/sandbox/paths.ts";
import { HostError } from "../host/host.ts";
import {
  assertDepth,
  childPath,
  type Handle,
  namesIn,
  openChild,
  openReal,
  removeTree,
  unlessMissing,
} from "./handles.ts";
import type { FileRules } from "./rules.ts";

export const MAX_UPLOAD_BYTES: number = 1024 * MEGABYTE;
const MAX_ENTRIES = 100_000;
/** So many entries are moved into place before other work gets its turn. */
const BATCH_SIZE = 200;
/** Keeps the staging folder out of git, and is locked while its writer lives. */
const MARKER = ".gitignore";
/** A staging folder has no lock in its first moment. */
const MIN_ABANDONED_MS = 10_000;

export type UploadKind = "file" | "archive";

interface FileDetails {
  mode?: number;
  mtime?: Date;
}

interface Entry {
  real: string;
  kind: "file" | "link" | "folder";
  /** Its name in the staging folder. */
  staged: string;
}

/** Collects files in a staging folder, and moves them into place once all have arrived. Dispose of it in any case. */
export class Upload implements AsyncDisposable {
  readonly #rules: FileRules;
  readonly #isArchive: boolean;
  readonly #root: Handle;
  readonly #name = `${STAGING_PREFIX}${crypto.randomUUID()}`;
  /** Parents first. */
  readonly #entries = new Map<string, Entry>();
  #staging: Handle | undefined;
  #lock: number | undefined;
  #count = 0;
  #bytes = 0;

  constructor(rules: FileRules, kind: UploadKind) {
    this.#rules = rules;
    this.#isArchive = kind === "archive";
    this.#root = openReal(rules.root);
  }

  get result(): UploadResult {
    return { files: [...this.#entries.values()].filter(({ kind }) => kind !== "folder").length, bytes: this.#bytes };
  }

  addFolder(real: string): void {
    if (real === this.#rules.root || this.#entries.get(real)?.kind === "folder") return;
    if (!statsOf(real)?.isDirectory()) this.#plan(real, "folder");
  }

  /** Without a `mode`, a file that is replaced keeps its own. */
  async addFile(real: string, content: AsyncIterable<Uint8Array>, { mode, mtime }: FileDetails = {}): Promise<void> {
    const { staged } = this.#plan(real, "file");
    const old = statsOf(real);
    const chosenMode = mode ?? (old?.isFile() ? old.mode & 0o777 : undefined);
    const file = await open(childPath(await this.#open(), staged), "wx");
    try {
      for await (const chunk of content) {
        this.#bytes += chunk.length;
        assertUploadSize(this.#bytes);
        await file.writeFile(chunk);
      }
      if (chosenMode !== undefined) await file.chmod(chosenMode);
      if (mtime) await file.utimes(new Date(), mtime);
      await file.sync();
    } finally {
      await file.close();
    }
  }

  async addLink(real: string, target: string): Promise<void> {
    this.#rules.assertCanLink(real, target);
    const { staged } = this.#plan(real, "link");
    fs.symlinkSync(target, childPath(await this.#open(), staged));
  }

  /** A second name for a file of this upload. */
  async addHardLink(real: string, first: string): Promise<void> {
    const source = this.#entries.get(first);
    if (source?.kind !== "file")
      throw new HostError("invalid", `${this.#rules.show(real)} is a hard link to a file that is not in the archive.`);
    const staging = await this.#open();
    fs.linkSync(childPath(staging, source.staged), childPath(staging, this.#plan(real, "file").staged));
  }

  /** If one step fails, those before it are taken back. */
  async commit(): Promise<void> {
    const staging = await this.#open();
    const entries = [...this.#entries.values()];
    const done: Entry[] = [];
    try {
      for (let start = 0; start < entries.length; start += BATCH_SIZE) {
        const batch = entries.slice(start, start + BATCH_SIZE);
        const notes = batch.map(({ real, kind, staged }) => ({
          path: real,
          after: kind === "folder" ? { kind } : describe(fs.lstatSync(childPath(staging, staged))),
        }));
        noteUploads(this.#rules.changesFolder, notes);
        for (const entry of batch) if (place(staging, entry)) done.push(entry);
        await yieldToEventLoop();
      }
      for (const folder of new Set(done.map(({ real }) => dirname(real)))) await syncFolder(folder);
    } catch (thrown) {
      for (const entry of done.reverse()) orElse(() => takeBack(staging, entry), undefined);
      throw thrown;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using root = this.#root;
    using _staging = this.#staging;
    // What cannot be removed now is no longer locked, and goes with a later upload.
    await removeTree(root, this.#name).catch(() => {});
    if (this.#lock !== undefined) fs.closeSync(this.#lock);
  }

  #plan(real: string, kind: Entry["kind"]): Entry {
    const rules = this.#rules;
    rules.assertWritable(real, this.#isArchive && kind !== "link");
    assertDepth(real.slice(rules.root.length).split("/").length - 1);
    if (++this.#count > MAX_ENTRIES)
      throw new HostError("too-large", `The archive has more than the limit of ${figure(MAX_ENTRIES)} entries.`);
    this.addFolder(dirname(real));
    const planned = this.#entries.get(real);
    const existing = fs.lstatSync(real, { throwIfNoEntry: false });
    const isFolder = planned ? planned.kind === "folder" : existing?.isDirectory();
    if (isFolder !== undefined && isFolder !== (kind === "folder"))
      throw new HostError("conflict", `${rules.show(real)} is ${isFolder ? "a folder" : "not a folder"}.`);
    const entry = { real, kind, staged: String(this.#count) };
    this.#entries.set(real, entry);
    return entry;
  }

  async #open(): Promise<Handle> {
    if (this.#staging) return this.#staging;
    await removeAbandoned(this.#root);
    fs.mkdirSync(childPath(this.#root, this.#name), 0o700);
    this.#staging = openReal(join(this.#rules.root, this.#name));
    const lock = fs.openSync(childPath(this.#staging, MARKER), "wx");
    this.#lock = lock;
    orElse(() => tryLock(lock), false);
    fs.writeSync(lock, "*\n");
    return this.#staging;
  }
}

export function assertUploadSize(bytes: number): void {
  if (bytes > MAX_UPLOAD_BYTES)
    throw new HostError("too-large", `The upload is larger than the limit of ${MAX_UPLOAD_BYTES / MEGABYTE} MB.`);
}

/** False if the folder was there already. What is replaced keeps a name in the staging folder, for `takeBack`. */
function place(staging: Handle, { real, kind, staged }: Entry): boolean {
  using parent = openReal(dirname(real));
  const target = childPath(parent, basename(real));
  if (kind === "folder") return ignoringCodes(["EEXIST"], () => fs.mkdirSync(target));
  ignoringCodes(["ENOENT"], () => fs.linkSync(target, childPath(staging, `${staged}.old`)));
  fs.renameSync(childPath(staging, staged), target);
  return true;
}

/** A new name outlasts a power cut only once its folder is synced. */
async function syncFolder(real: string): Promise<void> {
  using folder = openReal(real);
  if (folder.stats.isDirectory()) await syncPath(folder.path);
}

function takeBack(staging: Handle, { real, kind, staged }: Entry): void {
  using parent = openReal(dirname(real));
  const [target, old] = [childPath(parent, basename(real)), childPath(staging, `${staged}.old`)];
  if (kind === "folder") fs.rmdirSync(target);
  else if (fs.lstatSync(old, { throwIfNoEntry: false })) fs.renameSync(old, target);
  else fs.unlinkSync(target);
}

/** Removes what a killed server had received. */
async function removeAbandoned(root: Handle): Promise<void> {
  for (const name of await namesIn(root)) {
    if (String(name).startsWith(STAGING_PREFIX) && orElse(() => isAbandoned(root, name), false))
      await removeTree(root, name).catch(() => {});
  }
}

function isAbandoned(root: Handle, name: Buffer): boolean {
  using folder = openChild(root, name);
  if (!folder?.stats.isDirectory() || Date.now() - folder.stats.mtimeMs < MIN_ABANDONED_MS) return false;
  const flags = fs.constants.O_WRONLY | REGULAR_FILE_FLAGS;
  const lock = unlessMissing(() => fs.openSync(childPath(folder, MARKER), flags));
  if (lock === undefined) return true;
  try {
    return tryLock(lock);
  } finally {
    fs.closeSync(lock);
  }
}
