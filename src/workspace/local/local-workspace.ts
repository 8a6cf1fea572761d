import {
  closeSync,
  constants,
  mkdirSync,
  openSync,
  read as readInto,
  readSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { writeFileSafely } from "../../base/fs/safe-write.ts";
import type { FileInfo, SpillFile, Workspace } from "../workspace.ts";

const FIRST_CHUNK_BYTES = 16 * 1024;
const CHUNK_BYTES = 1024 * 1024;

/** Small operations are synchronous, as a trip through the thread pool costs more than they do. */
export const localWorkspace: Workspace = {
  stat,
  read,
  writeFile: (path, data) => writeFileSafely(path, data),
  mkdir: async (path) => void mkdirSync(path, { recursive: true }),
  readdir: (path) => process.getBuiltinModule("node:fs/promises").readdir(path),
  spawn: async (program, args, options) => (await import("./process.ts")).runProcess(program, args, options),
  createSpillFile,
};

async function stat(path: string): Promise<FileInfo | undefined> {
  try {
    const stats = statSync(path);
    return { kind: kindOf(stats), size: stats.size, changedAt: stats.ctimeMs };
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

async function* read(path: string): AsyncIterable<Uint8Array> {
  // Non-blocking, in case a pipe has taken the file's place.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const first = Buffer.allocUnsafe(FIRST_CHUNK_BYTES);
    for (let total = 0; ; ) {
      const isLarge = total >= first.length;
      const chunk = isLarge ? Buffer.allocUnsafe(CHUNK_BYTES) : first.subarray(total);
      const length = isLarge ? await readInPool(fd, chunk) : readSync(fd, chunk);
      if (length === 0) return;
      total += length;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(fd);
  }
}

function readInPool(fd: number, into: Buffer): Promise<number> {
  return new Promise((resolve, reject) => {
    readInto(fd, into, 0, into.length, null, (error, length) => (error ? reject(error) : resolve(length)));
  });
}

function createSpillFile(): SpillFile {
  const path = join(tmpdir(), `pinion-bash-${crypto.randomUUID()}.log`);
  const fd = openSync(path, "wx", 0o600);
  return { path, append: (data) => writeFileSync(fd, data), close: () => closeSync(fd) };
}

function kindOf(stats: Stats): FileInfo["kind"] {
  if (stats.isFile()) return "file";
  return stats.isDirectory() ? "directory" : "special";
}
