import { closeSync, constants, openSync } from "node:fs";
import { nativeFiles } from "./native-files.ts";
import { REGULAR_FILE_FLAGS, type TempFile } from "./temp-file.ts";

const ACCESS_LIST = "system.posix_acl_access";

/**
 * Gives a temporary file the access list and the user's attributes of the file that it replaces. Without the list, the group
 * would gain the rights of everyone who was on it.
 */
export function copyAttributes(path: string, temp: TempFile): void {
  if (process.platform !== "linux") return;
  const source = openSync(path, constants.O_RDONLY | REGULAR_FILE_FLAGS);
  try {
    // This one came from the folder.
    if (attributesOf(temp.fd).includes(ACCESS_LIST)) nativeFiles().removeAttrSync(temp.fd, ACCESS_LIST);
    for (const name of attributesOf(source)) {
      const value = (name === ACCESS_LIST || name.startsWith("user.")) && nativeFiles().getAttrSync(source, name);
      if (value) nativeFiles().setAttrSync(temp.fd, name, value);
    }
  } finally {
    closeSync(source);
  }
}

function attributesOf(descriptor: number): string[] {
  try {
    return nativeFiles().listAttrsSync(descriptor);
  } catch {
    return []; // Not every file system has them.
  }
}
