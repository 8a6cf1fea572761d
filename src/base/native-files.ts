import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** The system calls that Node lacks. */
interface NativeFiles {
  tryLock(descriptor: number, offset: number, length: number, exclusive: boolean): void;
  listAttrsSync(descriptor: number): string[];
  getAttrSync(descriptor: number, name: string): ArrayBuffer | null;
  setAttrSync(descriptor: number, name: string, value: ArrayBuffer, offset: number, length: number): void;
  removeAttrSync(descriptor: number, name: string): void;
}

let addon: NativeFiles | undefined;

export function nativeFiles(): NativeFiles {
  addon ??= loadAddon();
  return addon;
}

/** The package's JavaScript takes several times longer to load than its binary. The version is pinned for this path. */
function loadAddon(): NativeFiles {
  const require = createRequire(import.meta.url);
  const root = dirname(require.resolve("fs-native-extensions"));
  return require(join(root, "prebuilds", `${process.platform}-${process.arch}`, "fs-native-extensions.node"));
}
