// Reads and restores single paths of the working folder: exactly on this machine, and as far as a `Workspace` allows.
import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  type PathLike,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join, relative, sep } from "node:path";
import { ignoringCodes, orElse, PinionError } from "../base/errors.ts";
import { followLinks } from "../base/fs/safe-write.ts";
import { REGULAR_FILE_FLAGS, TEMP_NAME } from "../base/fs/temp-file.ts";
import { MAX_RECORD_BYTES } from "../base/limits.ts";
import { isWithin } from "../config/paths.ts";
import { readAll } from "../tools/files.ts";
import { O_PATH, pin } from "../workspace/sandbox/paths.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { displayPath, type FileState, nameOf, parentOf, type TreePath, toTreePath } from "./types.ts";

/** One name for all, so that a later undo removes what a killed one left. */
const UNDO_TEMP_NAME = ".pinion-undo.tmp";

const CAN_HOLD = process.platform === "linux" && existsSync("/proc/self/fd");

const KINDS = new Map<number, FileState["kind"]>([
  [constants.S_IFREG, "file"],
  [constants.S_IFLNK, "link"],
  [constants.S_IFDIR, "folder"],
]);

export interface Tree {
  /** Where a write to this absolute path lands. Undefined if that is outside the working folder. */
  locate(path: string): TreePath | undefined;
  read(path: TreePath): Promise<FileState | undefined>;
  /** The names in a folder. */
  list(folder: TreePath): Promise<string[]>;
  /** Replaces a file or link, or sets a folder's mode. The parent must exist. */
  write(path: TreePath, state: FileState): Promise<void>;
  /** A folder that still holds something stays. */
  remove(path: TreePath): Promise<void>;
}

/** No link is followed, so nothing outside the folder is ever read or changed. */
export class LocalTree implements Tree {
  readonly root: string;
  readonly #prefix: TreePath;
  readonly #isSandboxed: boolean;

  constructor(cwd: string, isSandboxed = false) {
    this.root = realpathSync.native(cwd);
    this.#prefix = toTreePath(join(this.root, sep));
    this.#isSandboxed = isSandboxed;
  }

  locate(path: string): TreePath | undefined {
    return pathBelow(this.root, followLinks(path));
  }

  absolute(path: TreePath): PathLike {
    return nativePath(this.#prefix + path);
  }

  async read(path: TreePath): Promise<FileState | undefined> {
    return this.#inParent(path, (name) => {
      const stats = lstatSync(name(), { throwIfNoEntry: false });
      const state = stats && describe(stats);
      if (!state || state.kind === "folder") return state;
      return { ...state, bytes: state.kind === "link" ? readlinkSync(name(), "buffer") : readBytes(name()) };
    });
  }

  /** The content of a file or link that a scan has just found. The scan enters no link, so its parent needs no check. */
  async readFound(path: TreePath, kind: string): Promise<Buffer | undefined> {
    if (this.#isSandboxed || kind !== "file") return (await this.read(path))?.bytes;
    return readBytes(this.absolute(path));
  }

  async list(folder: TreePath): Promise<string[]> {
    const names = this.#inParent(folder, (name) => orElse(() => readdirSync(name(), "latin1"), []));
    return names?.filter((name) => name !== UNDO_TEMP_NAME && !TEMP_NAME.test(name)) ?? [];
  }

  async write(path: TreePath, state: FileState): Promise<void> {
    const isWritten = this.#inParent(path, (name) => {
      restore(name(), name(UNDO_TEMP_NAME), state);
      return true;
    });
    if (!isWritten) throw new PinionError(`${displayPath(parentOf(path))} is no longer a folder.`);
  }

  async remove(path: TreePath): Promise<void> {
    this.#inParent(path, (name) => {
      rmSync(name(UNDO_TEMP_NAME), { force: true });
      if (!lstatSync(name(), { throwIfNoEntry: false })?.isDirectory()) return rmSync(name(), { force: true });
      ignoringCodes(["ENOTEMPTY", "EEXIST"], () => {
        // A write that was killed leaves its temporary file, which would keep the folder.
        for (const left of readdirSync(name()).filter((each) => TEMP_NAME.test(each)))
          rmSync(name(`${nameOf(path)}/${left}`));
        rmdirSync(name());
      });
    });
  }

  /** Calls `use` unless the path's parent is missing, or is reached through a link. */
  #inParent<T>(path: TreePath, use: (name: (sibling?: string) => PathLike) => T): T | undefined {
    const parent = (this.#prefix + parentOf(path)).replace(/(?<=.)[/\\]$/, "");
    const within = (folder: string): T => use((name = nameOf(path)) => nativePath(`${folder}/${name}`));
    if (!existsSync(nativePath(`${parent}/.`))) return undefined;
    using held = CAN_HOLD ? pin(openSync(nativePath(parent), O_PATH)) : undefined;
    // The kernel names an open folder in one step, where `realpath` takes one for each folder above it.
    const isConfirmed = held && readlinkSync(held.path, "latin1") === parent;
    // A sandboxed job could swap the folder for a link after the check.
    const folder = held && this.#isSandboxed ? held.path : parent;
    return isConfirmed || leadsTo(folder, parent) ? within(folder) : undefined;
  }
}

function leadsTo(path: string, real: string): boolean {
  return realpathSync.native(nativePath(path), "latin1").replaceAll(sep, "/") === real.replaceAll(sep, "/");
}

/** Undefined for a pipe, socket or device, which is never tracked. */
export function kindOf({ mode }: Pick<Stats, "mode">): FileState["kind"] | undefined {
  return KINDS.get(mode & constants.S_IFMT);
}

export function describe(stats: Pick<Stats, "mode" | "size" | "mtimeMs" | "ino" | "nlink">): FileState | undefined {
  const kind = kindOf(stats);
  const mode = stats.mode & 0o7777;
  if (kind === "folder") return { kind, mode };
  const stamp = `${stats.size}@${stats.mtimeMs}`;
  if (kind === "link") return { kind, mode: 0o777, stamp };
  return kind && { kind, mode, stamp, inode: stats.nlink > 1 ? stats.ino : undefined };
}

function readBytes(path: PathLike): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(path, REGULAR_FILE_FLAGS);
    const stats = fstatSync(fd);
    return stats.isFile() && stats.size <= MAX_RECORD_BYTES ? readFileSync(fd) : undefined;
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function restore(path: PathLike, temp: PathLike, { kind, mode, inode, bytes = Buffer.alloc(0) }: FileState): void {
  const now = lstatSync(path, { throwIfNoEntry: false });
  if (kind === "folder") {
    if (!now?.isDirectory()) mkdirSync(path);
    chmodSync(path, mode);
    return;
  }
  // A new file would part from its other hard links.
  const isInPlace = now?.isFile() && now.ino === inode;
  rmSync(temp, { force: true });
  if (kind === "link") symlinkSync(bytes, temp);
  else {
    const { O_WRONLY, O_TRUNC, O_CREAT, O_EXCL } = constants;
    const fd = isInPlace
      ? openSync(path, O_WRONLY | O_TRUNC | REGULAR_FILE_FLAGS)
      : openSync(temp, O_WRONLY | O_CREAT | O_EXCL, 0o600);
    try {
      writeFileSync(fd, bytes);
      if (now && process.getuid?.() === 0) fchownSync(fd, now.uid, now.gid);
      fchmodSync(fd, mode);
    } finally {
      closeSync(fd);
    }
  }
  if (!isInPlace) renameSync(temp, path);
}

function nativePath(bytes: string): PathLike {
  return /\P{ASCII}/u.test(bytes) ? Buffer.from(bytes, "latin1") : bytes;
}

export function pathBelow(root: string, path: string): TreePath | undefined {
  return isWithin(path, root) ? toTreePath(relative(root, path).replaceAll(sep, "/")) : undefined;
}

/** A host's workspace shows neither modes nor links, and keeps both by itself. */
export function workspaceTree(workspace: Workspace, cwd: string): Tree {
  const absolute = (path: TreePath): string => join(cwd, displayPath(path));
  return {
    locate: (path) => pathBelow(cwd, path),
    async read(path) {
      const info = await workspace.stat(absolute(path));
      if (info?.kind !== "file") return info?.kind === "directory" ? { kind: "folder", mode: 0o755 } : undefined;
      const bytes = await readAll(workspace.read(absolute(path)), MAX_RECORD_BYTES, () => new Error()).catch(
        () => undefined,
      );
      return { kind: "file", mode: 0o644, stamp: `${info.size}@${info.changedAt}`, bytes };
    },
    list: async (folder) => (await workspace.readdir(absolute(folder))).map(toTreePath),
    write: (path, { bytes }) => (bytes ? workspace.writeFile(absolute(path), bytes) : workspace.mkdir(absolute(path))),
    async remove(path) {
      const isFolder = (await workspace.stat(absolute(path)))?.kind === "directory";
      if (!isFolder || (await workspace.readdir(absolute(path))).length === 0) await workspace.remove(absolute(path));
    },
  };
}
