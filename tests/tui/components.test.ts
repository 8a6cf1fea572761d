import { expect, onTestFinished, test, vi } from "vitest";
import {
  BorderedLoader,
  Box,
  HStack,
  Image,
  Spacer,
  stripTerminalSequences,
  Text,
  TruncatedText,
  theme,
  VStack,
} from "../../src/tui.ts";

const bare = (text) => new Text(text, 0, 0);

test("text wraps inside its padding, and blank text takes no rows", () => {
  const text = new Text("one two", 1, 1);
  expect(text.render(6)).toEqual(["      ", " one  ", " two  ", "      "]);
  text.setText(" ");
  expect(text.render(6)).toEqual([]);
  expect(new TruncatedText("a long line\nmore").render(7)).toEqual(["a lo..."]);
});

test("a box follows its children, and its background outlasts a reset", () => {
  const box = new Box(1, 0, (text) => `\x1b[44m${text}\x1b[49m`);
  const text = bare("old");
  box.addChild(text);
  box.render(5);
  text.setText("a\x1b[0mb");
  expect(box.render(5)).toEqual(["\x1b[44m a\x1b[0m\x1b[44mb  \x1b[49m"]);
});

test("stacks share out their room", () => {
  const columns = [
    { component: bare("a b"), basis: 2 },
    { component: bare("c"), basis: 0, grow: 1 },
  ];
  expect(new HStack(columns, { gap: 1, align: "end" }).render(6)).toEqual(["a     ", "b  c  "]);
  const rows = [
    bare("a"),
    { component: bare("b"), visible: () => false },
    new Spacer(),
    { component: bare("c d"), maxSize: 1 },
  ];
  expect(new VStack(rows).render(1)).toEqual(["a", "", "c"]);
});

test("an image is a line that names it", () => {
  expect(new Image("", "image/png", { fallbackColor: String }, { filename: "a.png" }).render(40)).toEqual([
    "[Image: a.png [image/png]]",
  ]);
});

test("a loader turns until it is disposed of, and Escape aborts it", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const loader = new BorderedLoader({ requestRender() {} }, theme, "Working");
  const shown = () => stripTerminalSequences(loader.render(30).join("\n"));
  expect(shown()).toMatch(/⠋ Working.*escape\/ctrl\+c cancel/s);
  vi.advanceTimersByTime(80);
  expect(shown()).toContain("⠙ Working");
  loader.handleInput("\x1b");
  loader.dispose();
  expect([loader.signal.aborted, vi.getTimerCount()]).toEqual([true, 0]);
});
