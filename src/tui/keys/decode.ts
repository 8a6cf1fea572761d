// biome-ignore-all lint/suspicious/noControlCharactersInRegex: escape sequences are made of them
import { type Chord, formatChord, type KeyId, MODIFIERS, parseKeyId } from "./key.ts";

export type KeyEventType = "press" | "repeat" | "release";

export interface KeyEvent {
  /** What the bytes can mean, likeliest first. Older encodings give several keys the same bytes. */
  chords: Chord[];
  type: KeyEventType;
  /** The character that an encoded key types. */
  text?: string;
}

const { shift, alt, ctrl } = MODIFIERS;
const CAPS_AND_NUM_LOCK = 64 | 128;
const KITTY = /^\x1b\[(\d{1,7})(?::(\d{0,7}))?(?::(\d{1,7}))?(?:;(\d*)(?::(\d))?)?(?:;[\d:]*)?u$/;
const MODIFY_OTHER_KEYS = /^\x1b\[27;(\d+);(\d{1,7})~$/;
const FUNCTIONAL = /^\x1b[[O](\d*)(?:;(\d+)(?::(\d))?)?([A-Za-d~$^])$/;
const LINUX_CONSOLE = /^\x1b\[\[([A-E])$/;

const BY_LETTER: Record<string, string> = {
  A: "up",
  B: "down",
  C: "right",
  D: "left",
  E: "clear",
  F: "end",
  H: "home",
  M: "enter",
  P: "f1",
  Q: "f2",
  R: "f3",
  S: "f4",
  Z: "tab",
};
const BY_NUMBER: Record<string, string> = {
  1: "home",
  2: "insert",
  3: "delete",
  4: "end",
  5: "pageUp",
  6: "pageDown",
  7: "home",
  8: "end",
  11: "f1",
  12: "f2",
  13: "f3",
  14: "f4",
  15: "f5",
  17: "f6",
  18: "f7",
  19: "f8",
  20: "f9",
  21: "f10",
  23: "f11",
  24: "f12",
};
const BY_CODE: Record<number, string> = {
  8: "backspace",
  9: "tab",
  13: "enter",
  27: "escape",
  32: "space",
  127: "backspace",
};
/** rxvt puts the modifier in the last byte. */
const BY_SUFFIX: Record<string, number> = { "~": 0, $: shift, "^": ctrl };
/** Terminals on macOS send Option with an arrow as Emacs's word motions. */
const OPTION_ARROWS = new Map<string, Chord[]>([
  ["\x1bb", [{ key: "left", modifiers: alt }]],
  ["\x1bf", [{ key: "right", modifiers: alt }]],
]);
const PRIVATE_USE = { first: 0xe000, last: 0xf8ff };
const FIRST_KEYPAD_CODE = 57399;
const KEYPAD =
  "0 1 2 3 4 5 6 7 8 9 . / * - + enter = , left right up down pageUp pageDown home end insert delete".split(" ");

/** Reads one key in the legacy, xterm modifyOtherKeys or kitty encoding. Undefined for anything else, such as a paste. */
export function decodeKey(data: string): KeyEvent | undefined {
  if (data.length <= 2) return pressOf([...legacyChords(data), ...(OPTION_ARROWS.get(data) ?? [])]);
  const kitty = KITTY.exec(data);
  if (kitty) return decodeCode(kitty.slice(1));
  const other = MODIFY_OTHER_KEYS.exec(data);
  if (other) return decodeCode([other[2], undefined, undefined, other[1]]);
  // Some terminals report Alt as an Escape before the key's usual sequence.
  if (data.startsWith("\x1b\x1b")) return pressOf(withAlt(decodeFunctional(data.slice(1))?.chords ?? []));
  return decodeFunctional(data);
}

function pressOf(chords: Chord[]): KeyEvent | undefined {
  return chords.length ? { chords, type: "press" } : undefined;
}

function withAlt(chords: Chord[]): Chord[] {
  return chords.map(({ key, modifiers }) => ({ key, modifiers: modifiers | alt }));
}

function modifiersOf(field: string | undefined): number {
  return (Number(field || 1) - 1) & ~CAPS_AND_NUM_LOCK;
}

function typeOf(field: string | undefined): KeyEventType {
  if (field === "3") return "release";
  return field === "2" ? "repeat" : "press";
}

function legacyChords(data: string): Chord[] {
  if (data.length === 2) return data[0] === "\x1b" ? withAlt(legacyChords(data.slice(1))) : [];
  const code = data.charCodeAt(0);
  const chords: Chord[] = [];
  const named = BY_CODE[code];
  if (named) chords.push({ key: named, modifiers: 0 });
  if (code === 0) chords.push({ key: "space", modifiers: ctrl });
  if (code === 0x1f) chords.push({ key: "-", modifiers: ctrl });
  if (code < 0x20) chords.push({ key: String.fromCharCode(code + 0x40).toLowerCase(), modifiers: ctrl });
  else if (/[A-Z]/.test(data)) chords.push({ key: data.toLowerCase(), modifiers: shift });
  else if (/[!-~]/.test(data)) chords.push({ key: data, modifiers: 0 });
  return chords;
}

function decodeFunctional(data: string): KeyEvent | undefined {
  const consoleKey = LINUX_CONSOLE.exec(data)?.[1];
  if (consoleKey) return pressOf([{ key: `f${"ABCDE".indexOf(consoleKey) + 1}`, modifiers: 0 }]);
  const [, number = "", held, type, last = ""] = FUNCTIONAL.exec(data) ?? [];
  const key = last in BY_SUFFIX ? BY_NUMBER[number] : BY_LETTER[last.toUpperCase()];
  if (!key) return undefined;
  let modifiers = modifiersOf(held) | (BY_SUFFIX[last] ?? 0);
  if (last === "Z") modifiers |= shift;
  if (/[a-d]/.test(last)) modifiers |= data[1] === "O" ? ctrl : shift;
  return { chords: [{ key, modifiers }], type: typeOf(type) };
}

function keyOfCode(field: string | undefined): string | undefined {
  const code = Number(field);
  if (code >= PRIVATE_USE.first && code <= PRIVATE_USE.last) return KEYPAD[code - FIRST_KEYPAD_CODE];
  const isPrintable = code > 0x20 && code <= 0x10ffff && (code < 0x7f || code > 0x9f);
  return isPrintable ? String.fromCodePoint(code) : BY_CODE[code];
}

function isCharacter(key: string): boolean {
  return [...key].length === 1;
}

function decodeCode([code, shiftedCode, layoutCode, held, type]: (string | undefined)[]): KeyEvent {
  const key = keyOfCode(code);
  const event: KeyEvent = { chords: [], type: typeOf(type) };
  if (!key) return event;
  const modifiers = modifiersOf(held);
  event.chords.push({ key: isCharacter(key) ? key.toLowerCase() : key, modifiers });
  const typed = modifiers & shift ? (keyOfCode(shiftedCode) ?? key) : key;
  // "?" is a key of its own, though it takes Shift to type.
  if (modifiers & shift && /^[^\p{L}\d]$/u.test(typed))
    event.chords.push({ key: typed, modifiers: modifiers & ~shift });
  // Ctrl+С on a Cyrillic layout is Ctrl+C. A Latin layout such as Dvorak means the letter that it shows.
  const onStandardLayout = keyOfCode(layoutCode);
  if (onStandardLayout && modifiers & ~shift && key > "~") event.chords.unshift({ key: onStandardLayout, modifiers });
  if ((modifiers & ~shift) !== 0) return event;
  if (typed === "space") event.text = " ";
  else if (isCharacter(typed)) event.text = modifiers & shift ? typed.toUpperCase() : typed;
  return event;
}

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
