import { existsSync, mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, PinionError, UsageError } from "../base/errors.ts";
import { type Content, followLinks, writeFileSafelySync } from "../base/fs/safe-write.ts";
import { resolvePath } from "../config/paths.ts";
import { readHeader } from "../history/session-file.ts";
import type { SessionManager } from "../history/session-manager.ts";

/** Writes an export that only its owner can read, and returns its full path. */
export function writeExport(history: SessionManager, outputPath: string, cwd: string, content: Content): string {
  const path = resolvePath(outputPath, cwd);
  checkDestination(history, path);
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSafelySync(path, content, { mode: 0o600 });
  } catch (thrown) {
    throw new PinionError(`Could not export to ${path}: ${messageOf(thrown)}`, { cause: thrown });
  }
  return path;
}

export function checkDestination(history: SessionManager, path: string): void {
  const own = history.getSessionFile();
  if (readHeader(path) || (own && followLinks(own) === followLinks(path))) {
    throw new UsageError(`${path} is a session file, and an export would destroy it. Choose another path.`);
  }
  const stats = existsSync(path) && statSync(path);
  if (stats && !stats.isFile()) {
    const kind = stats.isDirectory() ? "a folder" : "a device or a pipe";
    throw new UsageError(`${path} is ${kind}. Give the export a file name.`);
  }
}
