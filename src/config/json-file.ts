import type { SafeWriteOptions } from "../base/fs/safe-write.ts";
import { MAX_JSON_FILE_BYTES, parseJsonc } from "../base/json/jsonc.ts";
import { decodeInput } from "../base/text/decode.ts";
import type { JsonChange } from "./json-update.ts";
import { readSmallFile } from "./small-file.ts";

/** Undefined when the file is missing or blank. Comments, trailing commas and a byte order mark are accepted. */
export function readJsonFile(path: string): unknown {
  const bytes = readSmallFile(path, MAX_JSON_FILE_BYTES);
  return bytes && parseJsonc(decodeInput(bytes, path), path);
}

/**
 * Changes a file that holds an object, under the lock that Pi takes too. `change` sees what the file holds at that
 * moment and may be async. All that it leaves alone stays byte for byte, and a broken file is never overwritten.
 */
export async function updateJsonFile(path: string, change: JsonChange, options: SafeWriteOptions = {}): Promise<void> {
  const { updateUnderLock } = await import("./json-update.ts");
  await updateUnderLock(path, change, options);
}
