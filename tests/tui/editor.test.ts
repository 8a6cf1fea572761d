import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { CURSOR_MARKER } from "../../src/tui/component.ts";
import { KeybindingsManager } from "../../src/tui/keys/keybindings.ts";
import { stripTerminalSequences } from "../../src/tui/text/escapes.ts";
import { visibleWidth } from "../../src/tui/text/width.ts";
import { CombinedAutocompleteProvider, CustomEditor, Input, SelectList, SettingsList } from "../../src/tui.ts";
import { scratch } from "../support/scratch.ts";

const KEYS = {
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  left: "\x1b[D",
  home: "\x01",
  end: "\x05",
  enter: "\r",
  newLine: "\n",
  tab: "\t",
  escape: "\x1b",
  backspace: "\x7f",
  ctrlD: "\x04",
  killWord: "\x17",
  killRest: "\x0b",
  killStart: "\x15",
  wordLeft: "\x1bb",
  wordRight: "\x1bf",
  yank: "\x19",
  yankPop: "\x1by",
  undo: "\x1f",
  jump: "\x1d",
  pageUp: "\x1b[5~",
};
const same = (text) => text;
const listTheme = { selectedPrefix: same, selectedText: same, description: same, scrollInfo: same, noMatch: same };
const paste = (text) => `\x1b[200~${text}\x1b[201~`;
const shown = (component, width = 40) => component.render(width).map((line) => stripTerminalSequences(line).trimEnd());
const settle = () => new Promise(setImmediate);

function press(component, ...keys) {
  for (const key of keys) component.handleInput(KEYS[key] ?? key);
  return component;
}

function open(provider?) {
  const tui = { requestRender() {}, terminal: { rows: 10 } };
  const editor = new CustomEditor(tui, { borderColor: same, selectList: listTheme }, new KeybindingsManager());
  editor.focused = true;
  editor.onSubmit = vi.fn();
  if (provider) editor.setAutocompleteProvider(provider);
  return editor;
}

describe("editing", () => {
  test.each([
    [["a👩‍👩‍👧e\u0301", "left", "backspace"], "ae\u0301"],
    [["🇯🇵🇫🇷", "backspace"], "🇯🇵"],
    [["one two.x", "wordLeft", "wordLeft", "wordLeft", "_", "wordRight", "!"], "one _two!.x"],
    [["a b c", "killWord", "killWord", "home", "yank"], "b ca "],
    [["a", "killStart", "b", "killStart", "yank", "yankPop"], "a"],
    [["a", "newLine", "b", "up", "killRest"], "ab"],
    [[..."one two", "undo"], "one"],
    [["a\\", "enter", "b"], "a\nb"],
    [["abcd", "newLine", "a", "newLine", "日本語", "left", "up", "up", "!"], "abcd!\na\n日本語"],
    [["a,b", "home", "jump", "b", "!"], "a,!b"],
    [["\x1b[200~a\x1b[31m\x07\r", "\r", "\tb\x1b[20", "1~c"], "a\n\n\tbc"],
  ])("%j", (keys, text) => {
    expect(press(open(), ...keys).getText()).toBe(text);
  });

  test("the history gives the draft back", () => {
    const editor = open();
    editor.addToHistory("old");
    editor.addToHistory("new");
    expect(press(editor, "draft", "up", "up").getText()).toBe("old");
    expect(press(editor, "down", "down").getText()).toBe("draft");
  });

  test("a large paste is one marker, and is submitted whole", () => {
    const text = `${"$& line\n".repeat(130_000)}end`;
    const editor = press(open(), paste(text), "left", "a");
    expect(editor.getText()).toBe("a[paste #1 +130001 lines]");
    expect(press(editor, "end", "backspace").getText()).toBe("a");
    press(editor, "undo", "enter");
    expect(editor.onSubmit).toHaveBeenCalledWith(`a${text}`);
    expect(editor.getText()).toBe("");
  });

  test("text wraps at words and scrolls between two rules", () => {
    const editor = press(open(), "one two three four");
    expect(shown(editor, 12)).toEqual(["─".repeat(12), "one two", "three four", "─".repeat(12)]);
    expect(editor.render(12)[2]).toContain(`four${CURSOR_MARKER}`);
    editor.setText("1\n2\n3\n4\n5\n6\n7");
    expect(shown(editor, 12).slice(0, 2)).toEqual(["─ ↑ 2 more ─", "3"]);
  });

  test("Ctrl+D quits only from an empty editor", () => {
    const editor = open();
    editor.onCtrlD = vi.fn();
    press(editor, "a", "home", "ctrlD");
    expect(editor.onCtrlD).not.toHaveBeenCalled();
    press(editor, "ctrlD");
    expect(editor.onCtrlD).toHaveBeenCalledOnce();
  });

  test("any keys leave whole characters, one cursor and lines that fit", () => {
    const key = fc.constantFrom(
      ...Object.keys(KEYS),
      "a",
      " ",
      "word",
      "語",
      "👩‍👩‍👧",
      "\u0301",
      "\x1b[99~",
      paste("a\tb"),
      paste("x\n".repeat(20)),
    );
    const holds = (keys, width) => {
      for (const component of [open(), Object.assign(new Input(), { focused: true })]) {
        for (const next of keys) {
          const lines = press(component, next).render(width);
          expect(Math.max(...lines.map(visibleWidth))).toBeLessThanOrEqual(width);
          expect(lines.join("").isWellFormed()).toBe(true);
          if (width > 3) expect(lines.join("").split(CURSOR_MARKER)).toHaveLength(2);
        }
      }
    };
    fc.assert(fc.property(fc.array(key, { maxLength: 40, size: "max" }), fc.integer({ min: 1, max: 20 }), holds), {
      seed: 3,
      numRuns: 200,
    });
  });
});

describe("completion", () => {
  const commands = [
    { name: "model", getArgumentCompletions: () => [{ value: "small", label: "small" }] },
    { name: "quit" },
  ];

  function project() {
    const { cwd, write } = scratch();
    write(".gitignore", "\ufeff*.log\r\nout/\r\n");
    write("src/.gitignore", "!kept.log");
    for (const path of ["src/kept.log", "src/main.ts", "a.log", "out/main.js", "my notes.md"]) write(path, "");
    return new CombinedAutocompleteProvider(commands, cwd);
  }

  test("Enter runs the command found, and Tab goes on to its argument", async () => {
    const editor = press(open(project()), "/qt");
    await settle();
    expect(press(editor, "enter").onSubmit).toHaveBeenCalledWith("/quit");
    for (const key of ["/m", "tab", "tab"]) {
      press(editor, key);
      await settle();
    }
    expect(editor.getText()).toBe("/model small");
  });

  test("Enter after a bare command runs it without an argument that nobody chose", async () => {
    const editor = press(open(project()), "/model ");
    await settle();
    expect(press(editor, "enter").onSubmit).toHaveBeenCalledWith("/model");
  });

  test("Escape closes the menu before it interrupts", async () => {
    const editor = press(open(project()), "/");
    editor.onEscape = vi.fn();
    await settle();
    expect(shown(editor).slice(3)).toEqual(["→ model", "  quit"]);
    press(editor, "escape", "escape");
    expect(editor.onEscape).toHaveBeenCalledOnce();
  });

  test("@ skips what git ignores", async () => {
    const { items } = await project().getSuggestions(["@"], 0, 1, { signal: new AbortController().signal });
    expect(items.map((item) => item.value)).toEqual([
      "@.gitignore",
      '@"my notes.md"',
      "@src/",
      "@src/.gitignore",
      "@src/kept.log",
      "@src/main.ts",
    ]);
  });

  test.each([
    ["see @smn", "see @src/main.ts "],
    ["cat my", 'cat "my notes.md"'],
    ["out/m", "out/main.js"],
  ])("Tab completes %s", async (typed, completed) => {
    const editor = press(open(project()), typed, "tab");
    await expect.poll(() => editor.getText()).toBe(completed);
  });

  test("typing on cancels a search, and a failure is only shown", async () => {
    const listFiles = vi.fn().mockRejectedValue(new Error("no disk"));
    const editor = press(open(new CombinedAutocompleteProvider([], ".", { listFiles })), "@", "a");
    await settle();
    expect(listFiles.mock.calls[0][1].aborted).toBe(true);
    expect(shown(editor).at(-1)).toBe("Completion failed: no disk");
    expect(editor.getText()).toBe("@a");
  });
});

test("a masked input never draws its value", () => {
  const input = press(new Input({ masked: true }), paste("secret\n"));
  expect(shown(input)).toEqual(["> ••••••"]);
  expect(input.getValue()).toBe("secret");
});

test("a select list scrolls, wraps round and filters", () => {
  const list = new SelectList(
    ["a", "b", "c\x1b[2J"].map((value) => ({ value, label: value })),
    2,
    listTheme,
  );
  list.onSelect = vi.fn();
  expect(press(list, "up").render(20)).toEqual(["  b", "→ c", "  (3/3)"]);
  list.setFilter("B");
  expect(press(list, "enter").onSelect).toHaveBeenCalledWith({ value: "b", label: "b" });
});

test("a settings list cycles values, searches and opens submenus", () => {
  const onChange = vi.fn();
  const items = [
    { id: "wrap", label: "Wrap", currentValue: "on", values: ["on", "off"] },
    {
      id: "name",
      label: "Name",
      currentValue: "",
      submenu: (_, done) => Object.assign(new Input(), { onSubmit: done }),
    },
  ];
  const theme = { label: same, value: same, description: same, hint: same, cursor: "> " };
  const list = new SettingsList(items, 5, theme, onChange, () => {}, { enableSearch: true });
  press(list, " ", "n", "enter", "Ada", "enter");
  expect(onChange.mock.calls).toEqual([
    ["wrap", "off"],
    ["name", "Ada"],
  ]);
  expect(shown(list)[2]).toBe("> Name  Ada");
});
