import { closeSync, constants, existsSync, openSync, readdirSync, rmSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { tryLock } from "./file-lock.ts";

const DRAFT_NAME = /^\.pinion-\d+-[a-z\d]+\.tmp$/;
const SWEEP_EVERY_MS = 60_000;
const swept = new Set<string>();

/** A link or a pipe may have taken the place of a file since it was inspected. */
export const ONLY_A_FILE: number = constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** A file's next content, beside it. It is locked while its writer lives, which tells it from one that a kill left. */
export interface Draft {
  path: string;
  fd: number;
}

export function createDraft(beside: string, mode: number): Draft {
  const folder = dirname(beside);
  removeAbandoned(folder);
  for (;;) {
    const path = join(folder, `.pinion-${process.pid}-${Math.random().toString(36).slice(2)}.tmp`);
    const draft = { path, fd: openSync(path, "wx", mode) };
    if (claim(draft)) return draft;
    discardDraft(draft);
  }
}

export function discardDraft(draft: Draft): void {
  closeSync(draft.fd);
  rmSync(draft.path, { force: true });
}

/** False when another writer took the draft for abandoned, in the moment before it was locked. */
function claim({ path, fd }: Draft): boolean {
  try {
    return tryLock(fd) && existsSync(path);
  } catch {
    return true; // Where nothing can be locked, nothing is removed either.
  }
}

/** A sweep lists the folder, which a server with thousands of files there cannot afford at each write. */
function removeAbandoned(folder: string): void {
  if (swept.has(folder)) return;
  swept.add(folder);
  setTimeout(() => swept.delete(folder), SWEEP_EVERY_MS).unref();
  ifAllowed(() => {
    for (const name of readdirSync(folder)) {
      if (DRAFT_NAME.test(name)) ifAllowed(() => removeUnlessLocked(join(folder, name)));
    }
  });
}

function removeUnlessLocked(path: string): void {
  const fd = openSync(path, constants.O_WRONLY | ONLY_A_FILE);
  try {
    if (tryLock(fd)) unlinkSync(path);
  } finally {
    closeSync(fd);
  }
}

function ifAllowed(tidy: () => void): void {
  try {
    tidy();
  } catch {
    // Another user's draft, or a folder that cannot be listed, is no reason to fail a write.
  }
}
