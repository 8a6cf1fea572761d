// @ts-expect-error The package has no types. `base/fs/native-files.ts` declares what is used of it.
export { getAttrSync, listAttrsSync, removeAttrSync, setAttrSync, tryLock } from "fs-native-extensions";
