import { isUtf8 } from "node:buffer";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { UsageError } from "../errors.ts";

/** UTF-8, unless a byte order mark says otherwise. Bytes that are neither become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** Whether `decodeText` reads these bytes as they were meant. */
export function isUnicode(bytes: Uint8Array): boolean {
  return getBOMEncoding(bytes)?.startsWith("utf-16") || isUtf8(bytes);
}

/** Decodes text that a user supplied. Another encoding is refused, since a guess would garble it in silence. */
export function decodeInput(bytes: Uint8Array, source: string): string {
  if (!isUnicode(bytes)) throw new UsageError(`${source} is not UTF-8 or UTF-16 text. Save it as UTF-8.`);
  return decodeText(bytes);
}
