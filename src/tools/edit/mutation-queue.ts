import { statSync } from "node:fs";
import { resolve } from "node:path";
import { followLinks } from "../../base/fs/safe-write.ts";

// Shared by all sessions because the files are. An entry lasts only while a change is under way.
const lastChanges = new Map<string, Promise<unknown>>();

/** Runs `change` after every earlier change to the same file, by whatever name or link, has ended. */
export async function withFileMutationQueue<T>(path: string, change: () => Promise<T>): Promise<T> {
  const key = identityOf(resolve(path));
  const mine = (lastChanges.get(key) ?? Promise.resolve()).then(change, change);
  lastChanges.set(key, mine);
  try {
    return await mine;
  } finally {
    if (lastChanges.get(key) === mine) lastChanges.delete(key);
  }
}

/** The same for every name and link of one file. */
export function identityOf(path: string): string {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    // A safe write gives a file a new inode, unless it has hard links.
    return stats && stats.nlink > 1 ? `${stats.dev}:${stats.ino}` : followLinks(path);
  } catch {
    return path; // The change itself reports what is wrong with the path.
  }
}
