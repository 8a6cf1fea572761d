import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { PinionError } from "../base/errors.ts";

const SNIFF_BYTES = 8000;

export const ENCODING_PARAMETER = {
  type: "string",
  description: "Only for a file that is not UTF-8, e.g. gbk, shift_jis, windows-1252",
} as const;

/** Keeps a byte order mark as U+FEFF, so that text and bytes stay in step. */
export interface Codec {
  name: string;
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
  decoder(): { write(bytes: Buffer): string; end(): string | undefined };
}

/** The encoding that a file is known to have, other than by default. A byte order mark outranks the caller. */
export function declaredEncoding(start: Uint8Array, named: string | undefined): string | undefined {
  const marked = getBOMEncoding(start);
  if (marked === "utf-8" && !named) return undefined;
  return marked ?? (named || undefined);
}

export async function loadCodec(name: string): Promise<Codec> {
  const { default: iconv } = await import("iconv-lite");
  if (!iconv.encodingExists(name)) {
    throw new PinionError(`Unknown encoding "${name}". Use a name such as utf-8, gbk, shift_jis or windows-1252.`);
  }
  return {
    name,
    encode: (text) => iconv.encode(text, name, { addBOM: false }),
    decode: (bytes) => iconv.decode(bytes, name, { stripBOM: false }),
    decoder: () => iconv.getDecoder(name, { stripBOM: false }),
  };
}

export function looksBinary(start: Uint8Array): boolean {
  return start.subarray(0, SNIFF_BYTES).includes(0);
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
