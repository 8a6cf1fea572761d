// write-file-atomic is unfit here: it ignores a short write, so a full disk renames a cut-off file into place, and it
// installs signal handlers in its host.
import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fsync,
  fsyncSync,
  lstatSync,
  openSync,
  readlinkSync,
  realpathSync,
  renameSync,
  type Stats,
  writeFile,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf, orElse, PinionError } from "../errors.ts";
import { nativeFiles } from "./native-files.ts";
import { overwrite } from "./overwrite.ts";
import { createTempFile, discardTempFile, REGULAR_FILE_FLAGS, type TempFile } from "./temp-file.ts";

export interface SafeWriteOptions {
  /** By default a file keeps its mode, and a new one follows the umask. */
  mode?: number;
  /** `false` takes the path as it is, and never writes through a link at its end. */
  followLinks?: boolean;
}

interface Target {
  /** With symbolic links followed. */
  path: string;
  before: Stats | undefined;
  mode: number | undefined;
}

/** Writes a file whole or not at all. Its mode, owner and links survive. The folder must exist. */
export async function writeFileSafely(
  path: string,
  data: string | Uint8Array,
  options: SafeWriteOptions = {},
): Promise<void> {
  const target = inspect(path, options);
  const temp = openTempFile(target);
  if (!temp) return overwrite(target.path, data, target.mode);
  try {
    await new Promise<void>((done, fail) => {
      writeFile(temp.fd, data, (error) => {
        if (error) fail(error);
        else fsync(temp.fd, (error) => (error ? fail(error) : done()));
      });
    });
    publish(temp, target, data);
  } finally {
    discardTempFile(temp);
  }
}

export function writeFileSafelySync(path: string, data: string | Uint8Array, options: SafeWriteOptions = {}): void {
  const target = inspect(path, options);
  const temp = openTempFile(target);
  if (!temp) {
    overwrite(target.path, data, target.mode);
    return;
  }
  try {
    writeFileSync(temp.fd, data);
    fsyncSync(temp.fd);
    publish(temp, target, data);
  } finally {
    discardTempFile(temp);
  }
}

/** Where a write to `path` lands. Unlike `realpath`, it also answers for missing files and dangling links. */
export function followLinks(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || dirname(path) === path) throw error;
  }
  const folder = followLinks(dirname(path));
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? followLinks(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
}

function inspect(given: string, { mode, followLinks: follows = true }: SafeWriteOptions): Target {
  const path = follows ? followLinks(given) : given;
  const before = lstatSync(path, { throwIfNoEntry: false });
  if (!before) return { path, before, mode };
  if (!before.isFile()) throw new PinionError(`${given} is not a regular file, so it was not written.`);
  // A rename needs no permission on the file, and root needs none at all.
  if ((before.mode & 0o222) === 0) throw new PinionError(`${given} is read-only. Make it writable to change it.`);
  accessSync(path, constants.W_OK);
  return { path, before, mode: mode ?? before.mode & 0o7777 };
}

/** A new file beside the target. There is none when only the target itself may be written. */
function openTempFile(target: Target): TempFile | undefined {
  try {
    return createTempFile(target.path, target.mode === undefined ? 0o666 : 0o600);
  } catch (error) {
    if (target.before && ["EACCES", "EPERM", "EROFS"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

function publish(temp: TempFile, target: Target, data: string | Uint8Array): void {
  const hasHardLinks = (target.before?.nlink ?? 1) > 1;
  if (hasHardLinks || !renameOver(temp, target)) overwrite(target.path, data, target.mode);
}

/** False when the temporary file cannot take the target's place: another user owns that, or it is a mount point. */
function renameOver(temp: TempFile, { path, before, mode }: Target): boolean {
  try {
    if (before) fchownSync(temp.fd, before.uid, before.gid);
    if (before) copyAttributes(path, temp);
    if (mode !== undefined) fchmodSync(temp.fd, mode);
    renameSync(temp.path, path);
    return true;
  } catch (error) {
    if (before) return false;
    throw error;
  }
}

const ACCESS_LIST = "system.posix_acl_access";

/**
 * Gives a temporary file the access list and the user's attributes of the file that it replaces. Without the list, the group
 * would gain the rights of everyone who was on it.
 */
function copyAttributes(path: string, temp: TempFile): void {
  if (process.platform !== "linux") return;
  const source = openSync(path, constants.O_RDONLY | REGULAR_FILE_FLAGS);
  try {
    // This one came from the folder.
    if (attributesOf(temp.fd).includes(ACCESS_LIST)) nativeFiles().removeAttrSync(temp.fd, ACCESS_LIST);
    for (const name of attributesOf(source)) {
      const value = (name === ACCESS_LIST || name.startsWith("user.")) && nativeFiles().getAttrSync(source, name);
      if (value) nativeFiles().setAttrSync(temp.fd, name, value);
    }
  } finally {
    closeSync(source);
  }
}

function attributesOf(descriptor: number): string[] {
  // Not every file system has them.
  return orElse(() => nativeFiles().listAttrsSync(descriptor), []);
}
