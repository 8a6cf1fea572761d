import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import lockfile from "proper-lockfile";
import { codeOf, messageOf, PinionError } from "../base/errors.ts";
import { writeFileSafely } from "../base/safe-write.ts";

/** Long enough for a crowd of writers, and for the lock of a killed one to go stale, which takes 10 seconds. */
const MAX_WAIT_MS = 60_000;

/** Holds the lock on `path` while `produce` runs, and writes what it returns, if anything. */
export async function replaceUnderLock(
  path: string,
  options: { mode?: number },
  produce: () => Promise<Buffer | undefined>,
): Promise<void> {
  let lost: Error | undefined;
  const release = await acquire(path, (error) => {
    lost = error;
  });
  try {
    const bytes = await produce();
    if (lost) throw new PinionError(`Cannot save ${path}: another process took its lock. Try again.`, { cause: lost });
    if (bytes) await writeFileSafely(path, bytes, options);
  } finally {
    if (!lost) await release();
  }
}

async function acquire(path: string, onCompromised: (error: Error) => void): Promise<() => Promise<void>> {
  const deadline = Date.now() + MAX_WAIT_MS;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      return await lockfile.lock(path, { realpath: false, onCompromised });
    } catch (cause) {
      // The library would also retry errors that cannot pass, such as a read-only folder.
      if (codeOf(cause) !== "ELOCKED") throw new PinionError(`Cannot save ${path}: ${messageOf(cause)}`, { cause });
      if (Date.now() > deadline) {
        throw new PinionError(
          `Cannot save ${path}: it stays locked. If nothing else is using it, remove ${path}.lock.`,
        );
      }
    }
    await new Promise((resume) => setTimeout(resume, pause * (0.5 + Math.random())));
  }
}
