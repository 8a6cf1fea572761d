import { closeSync, constants, fstatSync, fsync, openSync, readSync, type Stats } from "node:fs";
import { codeOf, UsageError } from "../base/errors.ts";

export function readRange(descriptor: number, start: number, end: number): Buffer {
  return readInto(descriptor, Buffer.allocUnsafe(end - start), start);
}

/** The part of `bytes` that could be filled before the file ended. */
export function readInto(descriptor: number, bytes: Buffer, start: number): Buffer {
  let filled = 0;
  while (filled < bytes.length) {
    const count = readSync(descriptor, bytes, filled, bytes.length - filled, start + filled);
    if (count === 0) break;
    filled += count;
  }
  return bytes.subarray(0, filled);
}

export function withFile<T>(path: string, use: (descriptor: number, stats: Stats) => T): T {
  // Without O_NONBLOCK, opening a named pipe waits for a writer.
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new UsageError(`${path} is not a regular file. Name a session's .jsonl file.`);
    return use(descriptor, stats);
  } finally {
    closeSync(descriptor);
  }
}

/** Waits for the disk, off the main thread. It opens its own descriptor, which nobody can close meanwhile. */
export async function syncPath(path: string): Promise<void> {
  try {
    const descriptor = openSync(path, process.platform === "win32" ? "r+" : "r");
    const error = await new Promise((done) => fsync(descriptor, done));
    closeSync(descriptor);
    if (error) throw error;
  } catch (error) {
    // Some systems cannot sync a folder, or anything at all. Only these codes mean that data was lost.
    if (["EIO", "ENOSPC", "EDQUOT"].includes(codeOf(error) ?? "")) throw error;
  }
}
