import { lazyModule } from "../lazy-module.ts";

/** The system calls that Node lacks, from `fs-native-extensions`. */
interface NativeFiles {
  tryLock(descriptor: number, offset: number, length: number): boolean;
  waitForLockSync(descriptor: number, offset: number, length: number, options: { shared: boolean }): void;
  listAttrsSync(descriptor: number): string[];
  getAttrSync(descriptor: number, name: string): Buffer | null;
  setAttrSync(descriptor: number, name: string, value: Buffer): void;
  removeAttrSync(descriptor: number, name: string): void;
}

export const nativeFiles: () => NativeFiles = lazyModule("lazy/native-files");
