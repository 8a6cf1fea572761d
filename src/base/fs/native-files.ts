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
  const root = dirname(createRequire(import.meta.url).resolve("fs-native-extensions"));
  const binary = { exports: {} as NativeFiles };
  process.dlopen(binary, join(root, "prebuilds", `${process.platform}-${process.arch}`, "fs-native-extensions.node"));
  return binary.exports;
}
