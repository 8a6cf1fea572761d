import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json.ts";
import { MEGABYTE } from "../base/limits.ts";
import { decodeInput } from "../base/text.ts";
import { parseJsonc } from "./jsonc.ts";
import { readSmallFile, statIfPresent } from "./small-file.ts";

const MAX_JSON_FILE_BYTES = 16 * MEGABYTE;

type Fields = Record<string, unknown>;

/** Changes the object in place, or returns another to store instead. */
export type JsonChange = (current: Fields) => unknown;

export interface UpdateJsonOptions {
  /** The file's permissions, such as 0o600 for credentials. */
  mode?: number;
}

/** Undefined when the file is missing or blank. Comments, trailing commas and a byte order mark are accepted. */
export function readJsonFile(path: string): unknown {
  const bytes = readJsonBytes(path);
  return bytes && parseJsonc(decodeInput(bytes, path), path);
}

/**
 * Changes a file that holds an object, under the lock that Pi takes too. `change` sees what the file holds at that
 * moment and may be async. All that it leaves alone stays byte for byte, and a broken file is never overwritten.
 */
export async function updateJsonFile(path: string, change: JsonChange, options: UpdateJsonOptions = {}): Promise<void> {
  const [{ replaceUnderLock }, { rewriteJsonc }] = await Promise.all([
    import("./file-lock.ts"),
    import("./jsonc-edit.ts"),
  ]);
  await replaceUnderLock(path, options, async () => {
    const bytes = readJsonBytes(path) ?? Buffer.alloc(0);
    const text = decodeInput(bytes, path);
    const current = expectObject(parseJsonc(text, path), path);
    const before = JSON.stringify(current);
    const returned = await change(current);
    const next = isRecord(returned) ? returned : current;
    return JSON.stringify(next) === before ? undefined : encodeLike(bytes, rewriteJsonc(text, next, path));
  });
}

/** The object that a file must hold. A missing or blank file counts as an empty one. */
export function expectObject(value: unknown, source: string): Fields {
  if (value === undefined) return {};
  if (!isRecord(value)) throw new UsageError(`${source} must hold one JSON object, between { and }.`);
  return value;
}

function encodeLike(original: Buffer, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  if (!encoding) return Buffer.from(text);
  const marked = Buffer.from(`\ufeff${text}`, encoding === "utf-8" ? "utf8" : "utf16le");
  return encoding === "utf-16be" ? marked.swap16() : marked;
}

function readJsonBytes(path: string): Buffer | undefined {
  const stats = statIfPresent(path);
  return stats && readSmallFile(path, stats, MAX_JSON_FILE_BYTES);
}
