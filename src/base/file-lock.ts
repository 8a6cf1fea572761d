import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { codeOf } from "./errors.ts";

interface LockAddon {
  tryLock(descriptor: number, offset: number, length: number, exclusive: boolean): void;
}

// Windows bars readers from a locked range, so there the lock covers one byte far past the end of any file.
const [OFFSET, LENGTH] = process.platform === "win32" ? [2 ** 52, 1] : [0, 0];

let addon: LockAddon | undefined;

/** The package's JavaScript takes several times longer to load than its binary. The version is pinned for this path. */
function loadAddon(): LockAddon {
  const require = createRequire(import.meta.url);
  const root = dirname(require.resolve("fs-native-extensions"));
  return require(join(root, "prebuilds", `${process.platform}-${process.arch}`, "fs-native-extensions.node"));
}

/**
 * Takes the system's exclusive lock on a file that is open for writing. False when another descriptor holds it, in any
 * process. The lock ends when the descriptor closes, however the process ends.
 */
export function tryLock(descriptor: number): boolean {
  addon ??= loadAddon();
  try {
    addon.tryLock(descriptor, OFFSET, LENGTH, true);
    return true;
  } catch (error) {
    if (codeOf(error) === "EAGAIN" || codeOf(error) === "EBUSY") return false;
    throw error;
  }
}
