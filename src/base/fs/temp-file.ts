import { closeSync, constants, existsSync, openSync, readdirSync, rmSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { orElse } from "../errors.ts";
import { tryLock } from "./file-lock.ts";

export const TEMP_NAME = /^\.pinion-\d+-[a-z\d]+\.tmp$/;
const CLEAN_EVERY_MS = 60_000;
const recentlyCleaned = new Set<string>();

/** A link or a pipe may have taken the place of a file since it was inspected. */
export const REGULAR_FILE_FLAGS: number = constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** A file's next content, beside it. It is locked while its writer lives, which tells it from one that a kill left. */
export interface TempFile {
  path: string;
  fd: number;
}

export function createTempFile(target: string, mode: number): TempFile {
  const folder = dirname(target);
  removeAbandoned(folder);
  for (;;) {
    const path = join(folder, `.pinion-${process.pid}-${Math.random().toString(36).slice(2)}.tmp`);
    const temp = { path, fd: openSync(path, "wx", mode) };
    if (lockNewFile(temp)) return temp;
    discardTempFile(temp);
  }
}

export function discardTempFile(temp: TempFile): void {
  closeSync(temp.fd);
  rmSync(temp.path, { force: true });
}

/** False when another writer took the temporary file for abandoned, in the moment before it was locked. */
function lockNewFile({ path, fd }: TempFile): boolean {
  // Where nothing can be locked, nothing is removed either.
  return orElse(() => tryLock(fd) && existsSync(path), true);
}

/** Cleaning lists the folder, which a server with thousands of files there cannot afford at each write. */
function removeAbandoned(folder: string): void {
  if (recentlyCleaned.has(folder)) return;
  recentlyCleaned.add(folder);
  setTimeout(() => recentlyCleaned.delete(folder), CLEAN_EVERY_MS).unref();
  // Another user's temporary file, or a folder that cannot be listed, is no reason to fail a write.
  for (const name of orElse(() => readdirSync(folder), [])) {
    if (TEMP_NAME.test(name)) orElse(() => removeUnlessLocked(join(folder, name)), undefined);
  }
}

function removeUnlessLocked(path: string): void {
  const fd = openSync(path, constants.O_WRONLY | REGULAR_FILE_FLAGS);
  try {
    if (tryLock(fd)) unlinkSync(path);
  } finally {
    closeSync(fd);
  }
}
