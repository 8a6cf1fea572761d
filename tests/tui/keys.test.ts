import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import {
  decodePrintableKey,
  InputSplitter,
  isKeyRelease,
  isKeyRepeat,
  KEYBINDINGS,
  Key,
  KeybindingsManager,
  matchesKey,
  parseKey,
} from "../../src/tui.ts";

afterEach(() => vi.useRealTimers());

test.each([
  ["ctrl+c", ["\x03", "\x1b[99;5u", "\x1b[27;5;99~", "\x1b[99;69u", "\x1b[1089::99;5u"]],
  ["enter", ["\r", "\x1bOM", "\x1b[13u", "\x1b[57414u"]],
  ["shift+enter", ["\x1b[13;2u", "\x1b[27;2;13~"]],
  ["alt+enter", ["\x1b\r", "\x1b[13;3u"]],
  ["ctrl+j", ["\n"]],
  ["escape", ["\x1b", "\x1b[27u"]],
  ["backspace", ["\x7f", "\b", "\x1b[127u"]],
  ["shift+tab", ["\x1b[Z", "\x1b[9;2u"]],
  ["up", ["\x1b[A", "\x1bOA", "\x1b[1;1:1A"]],
  ["alt+up", ["\x1b[1;3A", "\x1b\x1b[A"]],
  ["ctrl+left", ["\x1b[1;5D", "\x1bOd"]],
  ["shift+ctrl+p", ["\x1b[112:80;6u", "\x1b[27;6;80~"]],
  ["ctrl+-", ["\x1f", "\x1b[45;5u"]],
  ["ctrl++", ["\x1b[43;5u"]],
  ["ctrl+alt+]", ["\x1b\x1d"]],
  ["pageDown", ["\x1b[6~"]],
  ["f1", ["\x1bOP", "\x1b[11~", "\x1b[[A"]],
])("%s is known in every encoding", (id, encodings) => {
  for (const data of encodings)
    expect([parseKey(data), matchesKey(data, id), matchesKey(data, "x")]).toEqual([id, true, false]);
});

test("modifiers match in any order, and exactly", () => {
  expect(matchesKey("\x1b[112;6u", Key.ctrlShift("p"))).toBe(true);
  expect(matchesKey("\x1b[112;6u", "ctrl+p")).toBe(false);
  expect([matchesKey("L", "shift+l"), matchesKey("L", "l")]).toEqual([true, false]);
});

test("Option with an arrow on macOS is both the arrow and the letter", () => {
  expect([matchesKey("\x1bb", "alt+left"), matchesKey("\x1bb", "alt+b")]).toEqual([true, true]);
});

test("releases and repeats are distinguished from presses, and from a paste that looks like one", () => {
  expect(["\x1b[97;1:3u", "\x1b[1;1:3A", "a", "\x1b[200~1:3u\x1b[201~"].map(isKeyRelease)).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(["\x1b[97;1:2u", "\x1b[97u"].map(isKeyRepeat)).toEqual([true, false]);
});

test("an encoded key gives the text that it types", () => {
  const keys = [
    "\x1b[97u",
    "\x1b[49:33;2u",
    "\x1b[27;2;65~",
    "\x1b[32;2u",
    "\x1b[57400u",
    "\x1b[97;5u",
    "\x1b[13u",
    "\x1b[9999999u",
  ];
  expect(keys.map(decodePrintableKey)).toEqual(["a", "!", "A", " ", "1", undefined, undefined, undefined]);
});

test("a user's keys replace the defaults, and clashes are listed", () => {
  const keys = new KeybindingsManager(KEYBINDINGS, {
    "app.exit": "Ctrl+Q",
    "app.clear": ["ctrl+q"],
    "app.suspend": [],
  });
  expect([
    keys.matches("\x11", "app.exit"),
    keys.matches("\x04", "app.exit"),
    keys.matches("\x1a", "app.suspend"),
  ]).toEqual([true, false, false]);
  expect(keys.getConflicts()).toEqual([{ key: "Ctrl+Q", keybindings: ["app.exit", "app.clear"] }]);
  keys.setUserBindings({});
  expect(keys.matches("\x04", "app.exit")).toBe(true);
});

function split(characters: string[], sizes: number[]) {
  const pieces = [];
  const splitter = new InputSplitter((piece) => pieces.push(piece));
  for (let at = 0, turn = 0; at < characters.length; turn++) {
    const size = sizes[turn % sizes.length];
    splitter.push(characters.slice(at, at + size).join(""));
    at += size;
  }
  splitter.flush();
  return pieces;
}
const readSizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });

test("keys and pastes come out whole, wherever the reads end", () => {
  const key = fc.constantFrom(
    "a",
    "😀",
    "\r",
    "\x1bb",
    "\x1b[A",
    "\x1bOP",
    "\x1b\x1b[A",
    "\x1b[97;1:3u",
    "\x1b]11;rgb:0/0/0\x1b\\",
    "\x1b[200~\x1b[201~",
    "\x1b[200~x\r\x1b[A\x1b[201\x1b[201~",
  );
  fc.assert(
    fc.property(fc.array(key), readSizes, (keys, sizes) => void expect(split([...keys.join("")], sizes)).toEqual(keys)),
    { seed: 1, numRuns: 500 },
  );
});

test("any noise is cut the same way in any reads, and none of it is lost", () => {
  const noise = fc.array(fc.constantFrom(..."\x1b\x1b\x1b[[]O1;A~$\\\x07\r"), { maxLength: 30 });
  const holds = fc.property(noise, readSizes, (characters, sizes) => {
    const pieces = split(characters, sizes);
    expect(pieces).toEqual(split(characters, [99]));
    expect(pieces.join("")).toBe(characters.join(""));
  });
  fc.assert(holds, { seed: 1, numRuns: 2000 });
});

test("a lone Escape is a key after a moment, and a paste that never ends does not swallow the keyboard", () => {
  vi.useFakeTimers();
  const pieces = [];
  const splitter = new InputSplitter((piece) => pieces.push(piece));
  splitter.push("\x1b");
  expect(pieces).toEqual([]);
  vi.advanceTimersByTime(20);
  splitter.push("\x1b[200~half");
  vi.runAllTimers();
  splitter.push("a");
  expect(pieces).toEqual(["\x1b", "\x1b[200~half\x1b[201~", "a"]);
});

test("a sequence that a slow link cuts after its bracket is still one key", () => {
  vi.useFakeTimers();
  const pieces = [];
  const splitter = new InputSplitter((piece) => pieces.push(piece));
  splitter.push("\x1b[");
  vi.advanceTimersByTime(100);
  splitter.push("A");
  expect(pieces).toEqual(["\x1b[A"]);
});
