import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { type SafeWriteOptions, writeFileSafely, writeFileSafelySync } from "../base/fs/safe-write.ts";
import { isRecord } from "../base/json/json.ts";
import { expectObject, MAX_JSON_FILE_BYTES, parseJsonc } from "../base/json/jsonc.ts";
import { decodeInput } from "../base/text/decode.ts";
import { lockFile, lockFileSync } from "./file-lock.ts";
import { rewriteJsonc } from "./jsonc-edit.ts";
import { readSmallFile } from "./small-file.ts";

/** Changes the object in place, or returns another to store instead. */
export type JsonChange = (current: Record<string, unknown>) => unknown;

interface JsonEdit {
  value: Record<string, unknown>;
  /** The file's new bytes, given what a change returned. Undefined when nothing changed. */
  finish(returned: unknown): Buffer | undefined;
}

export async function updateUnderLock(path: string, change: JsonChange, options: SafeWriteOptions): Promise<void> {
  const lock = await lockFile(path);
  try {
    const edit = beginEdit(path);
    const bytes = edit.finish(await change(edit.value));
    lock.assertHeld();
    if (bytes) await writeFileSafely(path, bytes, options);
  } finally {
    lock.release();
  }
}

/** For the few calls that are synchronous in Pi's SDK. Everything else uses `updateJsonFile`. */
export function updateJsonFileSync(path: string, change: JsonChange): void {
  const lock = lockFileSync(path);
  try {
    const edit = beginEdit(path);
    const bytes = edit.finish(change(edit.value));
    if (bytes) writeFileSafelySync(path, bytes);
  } finally {
    lock.release();
  }
}

function beginEdit(path: string): JsonEdit {
  const bytes = readSmallFile(path, MAX_JSON_FILE_BYTES) ?? Buffer.alloc(0);
  const text = decodeInput(bytes, path);
  const value = expectObject(parseJsonc(text, path), path);
  const before = JSON.stringify(value);
  return {
    value,
    finish(returned): Buffer | undefined {
      const next = isRecord(returned) ? returned : value;
      return JSON.stringify(next) === before ? undefined : encodeLike(bytes, rewriteJsonc(text, next, path));
    },
  };
}

function encodeLike(original: Buffer, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  if (!encoding) return Buffer.from(text);
  const marked = Buffer.from(`\ufeff${text}`, encoding === "utf-8" ? "utf8" : "utf16le");
  return encoding === "utf-16be" ? marked.swap16() : marked;
}
