// The lock that Pi takes on the same files: a folder named `<file>.lock`.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, messageOf, PinionError } from "../base/errors.ts";
import { loadLockfile } from "./load-lockfile.cjs";

/** Long enough for a crowd of writers, and for the lock of a killed one to go stale, which takes 10 seconds. */
const MAX_WAIT_MS = 60_000;

export interface FileLock {
  /** Throws when this process stalled for so long that another took the lock over. */
  assertHeld(): void;
  release(): void;
}

export async function lockFile(path: string): Promise<FileLock> {
  const deadline = Date.now() + MAX_WAIT_MS;
  for (;;) {
    const lock = tryLock(path, deadline);
    if (lock) return lock;
    await new Promise((resume) => setTimeout(resume, pauseMs()));
  }
}

export function lockFileSync(path: string): FileLock {
  const deadline = Date.now() + MAX_WAIT_MS;
  for (;;) {
    const lock = tryLock(path, deadline);
    if (lock) return lock;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs());
  }
}

/** The library's own retries would also wait for errors that cannot pass, such as a read-only folder. */
function tryLock(path: string, deadline: number): FileLock | undefined {
  const failure = (reason: string): PinionError => new PinionError(`Cannot save ${path}: ${reason}`);
  let lost = false;
  try {
    mkdirSync(dirname(path), { recursive: true });
    const unlock = loadLockfile().lockSync(path, {
      realpath: false,
      onCompromised(): void {
        lost = true;
      },
    });
    return {
      assertHeld(): void {
        if (lost) throw failure("another process took its lock. Try again.");
      },
      release(): void {
        if (!lost) unlock();
      },
    };
  } catch (thrown) {
    if (codeOf(thrown) !== "ELOCKED") throw failure(messageOf(thrown));
    if (Date.now() > deadline) throw failure(`it stays locked. If nothing else is using it, remove ${path}.lock.`);
    return undefined;
  }
}

/** Random, so that waiting writers do not all try at the same moment. */
function pauseMs(): number {
  return 5 + Math.random() * 45;
}
