// `base/fs/native-files.ts` declares what is used of this package.
export {
  getAttrSync,
  listAttrsSync,
  removeAttrSync,
  setAttrSync,
  tryLock,
  waitForLockSync,
  // @ts-expect-error The package has no types.
} from "fs-native-extensions";
