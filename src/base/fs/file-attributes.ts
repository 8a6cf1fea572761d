import { closeSync, constants, openSync } from "node:fs";
import { nativeFiles } from "./native-files.ts";
import { type Draft, ONLY_A_FILE } from "./temp-file.ts";

const ACCESS_LIST = "system.posix_acl_access";

/**
 * Gives a draft the access list and the user's attributes of the file that it replaces. Without the list, the group
 * would gain the rights of everyone who was on it.
 */
export function copyAttributes(path: string, draft: Draft): void {
  if (process.platform !== "linux") return;
  const source = openSync(path, constants.O_RDONLY | ONLY_A_FILE);
  try {
    // This one came from the folder.
    if (attributesOf(draft.fd).includes(ACCESS_LIST)) nativeFiles().removeAttrSync(draft.fd, ACCESS_LIST);
    for (const name of attributesOf(source)) {
      const value = (name === ACCESS_LIST || name.startsWith("user.")) && nativeFiles().getAttrSync(source, name);
      if (value) nativeFiles().setAttrSync(draft.fd, name, value);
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
