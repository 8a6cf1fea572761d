const SPECIAL = {
  escape: "escape",
  esc: "esc",
  enter: "enter",
  return: "return",
  tab: "tab",
  space: "space",
  backspace: "backspace",
  delete: "delete",
  insert: "insert",
  clear: "clear",
  home: "home",
  end: "end",
  pageUp: "pageUp",
  pageDown: "pageDown",
  up: "up",
  down: "down",
  left: "left",
  right: "right",
  f1: "f1",
  f2: "f2",
  f3: "f3",
  f4: "f4",
  f5: "f5",
  f6: "f6",
  f7: "f7",
  f8: "f8",
  f9: "f9",
  f10: "f10",
  f11: "f11",
  f12: "f12",
} as const;

const SYMBOLS = {
  backtick: "`",
  hyphen: "-",
  equals: "=",
  leftbracket: "[",
  rightbracket: "]",
  backslash: "\\",
  semicolon: ";",
  quote: "'",
  comma: ",",
  period: ".",
  slash: "/",
  exclamation: "!",
  at: "@",
  hash: "#",
  dollar: "$",
  percent: "%",
  caret: "^",
  ampersand: "&",
  asterisk: "*",
  leftparen: "(",
  rightparen: ")",
  underscore: "_",
  plus: "+",
  pipe: "|",
  tilde: "~",
  leftbrace: "{",
  rightbrace: "}",
  colon: ":",
  lessthan: "<",
  greaterthan: ">",
  question: "?",
} as const;

type CharactersOf<Text> = Text extends `${infer First}${infer Rest}` ? First | CharactersOf<Rest> : never;
type BaseKey =
  CharactersOf<"abcdefghijklmnopqrstuvwxyz0123456789"> | keyof typeof SPECIAL | (typeof SYMBOLS)[keyof typeof SYMBOLS];
type Modifier = "ctrl" | "shift" | "alt" | "super";
type Prefix<Unused extends Modifier> = "" | { [M in Unused]: `${M}+${Prefix<Exclude<Unused, M>>}` }[Unused];

/** A key and its modifiers, in any order: "enter", "ctrl+c", "shift+ctrl+p". */
export type KeyId = `${Prefix<Modifier>}${BaseKey}`;

function holding<Held extends string>(held: Held): <K extends BaseKey>(key: K) => `${Held}+${K}` {
  return (key) => `${held}+${key}`;
}

/** Key ids that the compiler checks: `Key.enter`, `Key.ctrl("c")`. */
export const Key = {
  ...SPECIAL,
  ...SYMBOLS,
  ctrl: holding("ctrl"),
  shift: holding("shift"),
  alt: holding("alt"),
  super: holding("super"),
  ctrlShift: holding("ctrl+shift"),
  shiftCtrl: holding("shift+ctrl"),
  ctrlAlt: holding("ctrl+alt"),
  altCtrl: holding("alt+ctrl"),
  shiftAlt: holding("shift+alt"),
  altShift: holding("alt+shift"),
  ctrlSuper: holding("ctrl+super"),
  superCtrl: holding("super+ctrl"),
  shiftSuper: holding("shift+super"),
  superShift: holding("super+shift"),
  altSuper: holding("alt+super"),
  superAlt: holding("super+alt"),
  ctrlShiftAlt: holding("ctrl+shift+alt"),
  ctrlShiftSuper: holding("ctrl+shift+super"),
} as const;

/** The bits that xterm and kitty use. */
export const MODIFIERS = { shift: 1, ctrl: 4, alt: 2, super: 8 } as const;

export interface Chord {
  key: string;
  modifiers: number;
}

const BITS = new Map<string, number>(Object.entries(MODIFIERS));
const NAMES = new Map<string, string>([
  ...Object.keys(SPECIAL).map((name) => [name.toLowerCase(), name] as const),
  ["esc", "escape"],
  ["return", "enter"],
]);

/** Reads a key id in any letter case. Undefined when it names no key. */
export function parseKeyId(id: string): Chord | undefined {
  const parts = id
    .toLowerCase()
    .split(/\+(?!$)/)
    .map((part) => part.trim());
  const name = parts.pop() ?? "";
  const key = name.length === 1 ? name : NAMES.get(name);
  if (!key || !parts.every((part) => BITS.has(part))) return undefined;
  return { key, modifiers: parts.reduce((bits, part) => bits | (BITS.get(part) ?? 0), 0) };
}

export function formatChord({ key, modifiers }: Chord): string {
  return [...[...BITS].filter(([, bit]) => modifiers & bit).map(([name]) => name), key].join("+");
}
