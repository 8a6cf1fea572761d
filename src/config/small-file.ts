import { readFileSync, type Stats, statSync } from "node:fs";
import { codeOf, messageOf, UsageError } from "../base/errors.ts";
import { MEGABYTE } from "../base/limits.ts";

/** Undefined when nothing is there. Most paths that are looked for are absent, so that case throws nothing. */
function statIfPresent(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (thrown) {
    if (codeOf(thrown) === "ENOTDIR") return undefined;
    throw unreadable(path, thrown);
  }
}

/** A file that people write by hand, if it is there. What could block or fill memory is refused unopened. */
export function readSmallFile(path: string, maxBytes: number): Buffer | undefined {
  const stats = statIfPresent(path);
  if (!stats) return undefined;
  // Pointing a file at /dev/null is a common way to turn it off.
  if (stats.isCharacterDevice() && stats.rdev === statIfPresent("/dev/null")?.rdev) return Buffer.alloc(0);
  if (!stats.isFile()) {
    const kind = stats.isDirectory() ? "a folder" : "a pipe or a device";
    throw new UsageError(`${path} is ${kind}. Replace it with a regular file, or remove it.`);
  }
  if (stats.size > maxBytes) {
    throw new UsageError(`${path} is larger than the limit of ${maxBytes / MEGABYTE} MB. Shorten it.`);
  }
  try {
    return readFileSync(path);
  } catch (thrown) {
    throw unreadable(path, thrown);
  }
}

function unreadable(path: string, cause: unknown): UsageError {
  const reason = codeOf(cause) === "EACCES" ? "permission denied. Make it readable." : messageOf(cause);
  return new UsageError(`Cannot read ${path}: ${reason}`, { cause });
}
