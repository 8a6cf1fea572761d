import { decodeKey } from "./decode.ts";
import { formatChord, type KeyId, parseKeyId } from "./key.ts";

/** Whether `data`, one key from the terminal in any encoding, is the key `keyId`. */
export function matchesKey(data: string, keyId: KeyId): boolean {
  const wanted = parseKeyId(keyId);
  const chords = decodeKey(data)?.chords ?? [];
  return chords.some(({ key, modifiers }) => key === wanted?.key && modifiers === wanted.modifiers);
}

/** The id of the key in `data`, such as "ctrl+c". */
export function parseKey(data: string): string | undefined {
  if (/^[A-Z]$/.test(data)) return data;
  const chord = decodeKey(data)?.chords[0];
  return chord && formatChord(chord);
}

export function isKeyRelease(data: string): boolean {
  return decodeKey(data)?.type === "release";
}

export function isKeyRepeat(data: string): boolean {
  return decodeKey(data)?.type === "repeat";
}

/** The character typed by a key that came as a kitty or modifyOtherKeys sequence. Undefined for plain text. */
export function decodePrintableKey(data: string): string | undefined {
  return decodeKey(data)?.text;
}

export function decodeKittyPrintable(data: string): string | undefined {
  return data.endsWith("u") ? decodePrintableKey(data) : undefined;
}
