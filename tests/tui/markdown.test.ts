import fc from "fast-check";
import { expect, test } from "vitest";
import { visibleWidth } from "../../src/tui/text/width.ts";
import { getLanguageFromPath, highlightCode, Markdown, renderDiff } from "../../src/tui.ts";

const same = (text) => text;
const styles =
  "heading link linkUrl code codeBlock codeBlockBorder quote quoteBorder hr listBullet bold italic strikethrough underline".split(
    " ",
  );
const plain = Object.fromEntries(styles.map((name) => [name, same]));
const palette = { fg: (color, text) => `\x1b[38;5;${color.length}m${text}\x1b[39m` };
const colored = {
  ...Object.fromEntries(styles.map((name) => [name, (text) => palette.fg(name, text)])),
  highlightCode: (code, lang) => highlightCode(code, lang, palette),
};
const tags = { fg: (color, text) => `<${color}>${text}</>`, inverse: (text) => `[${text}]` };
const draw = (text, width = 40, theme = plain) =>
  new Markdown(text, 0, 0, theme).render(width).map((line) => line.trimEnd());

const pieces =
  "\n,\n,\n\n,\r\n,- ,  ,    ,1. ,> ,# ,```,```js\n,~~~,/*,*/,**,*,`,~~,---,===,|a|b|\n|-|-:|\n,|,[x] ,[a](http://b),word ,日本語,👩‍👩‍👧,\t,\x1b[2J,\x9b,&#27;,<b>,\\".split(
    ",",
  );
const documents = fc.array(fc.constantFrom(...pieces), { maxLength: 50, size: "max" }).map((parts) => parts.join(""));

test.each([
  ["headings", "# One\ntext\n\nTwo\n---\n### Three", ["One", "", "text", "", "Two", "### Three"]],
  ["inline markup", "**a** *b* ~~c~~ `<d>` \\* &amp; <e> ~5 to 6~", ["a b c <d> * & <e> ~5 to 6~"]],
  ["links", "[a](http://b) http://c.de", ["a (http://b) http://c.de"]],
  [
    "lists",
    "1. a\n   * b\n     c\n1. d\n\n- [x] e\n- [ ] f",
    ["1. a", "   - b", "     c", "2. d", "", "- [x] e", "- [ ] f"],
  ],
  ["a bullet nested with two spaces", "1. a\n  - b\n2. c", ["1. a", "   - b", "2. c"]],
  ["quotes", "> a\nb\n>\n> - c\n\nd", ["│ a", "│ b", "│", "│ - c", "", "d"]],
  [
    "code in a list",
    "- a\n  ```sh\n  # b\n\n    c\n  ```\n- d",
    ["- a", "  ```sh", "    # b", "", "      c", "  ```", "- d"],
  ],
  ["a fence in a longer fence", "````\n```\n````\na", ["````", "  ```", "````", "a"]],
  ["CRLF and control codes", "a\x1b[2J\x07\r\n\r\nb\x1b]0;title\x07\r\n", ["a", "", "b"]],
  [
    "a table",
    "|名前|n|\n|-|-:|\n|😀|10|",
    ["┌──────┬────┐", "│ 名前 │  n │", "├──────┼────┤", "│ 😀   │ 10 │", "└──────┴────┘"],
  ],
])("draws %s", (_, source, lines) => {
  expect(draw(source)).toEqual(lines);
});

test("a table wraps its cells, and becomes records where that is not enough", () => {
  const table = "|id|text|\n|-|-|\n|1|one two three|";
  expect(draw(table, 16).slice(3, 5)).toEqual(["│ 1  │ one two │", "│    │ three   │"]);
  expect(draw(table, 10)).toEqual(["id: 1", "text: one", "two three"]);
});

test("a long table keeps every row", () => {
  const lines = draw(`|n|\n|-|\n${Array.from({ length: 150 }, (_, n) => `|${n}|\n`).join("")}`);
  expect(lines.filter((line) => /^│ \d+ +│$/.test(line))).toHaveLength(150);
});

test("no line is too wide or holds a control code", () => {
  const fits = (source, width) => {
    for (const line of new Markdown(source, 1, 1, colored).render(width)) {
      expect(visibleWidth(line)).toBeLessThanOrEqual(width);
      expect(line.replace(/\p{Cc}\[[\d;]*m/gu, "")).not.toMatch(/\p{Cc}/u);
    }
  };
  fc.assert(fc.property(documents, fc.integer({ min: 1, max: 30 }), fits), { seed: 1, numRuns: 400 });
});

test("streamed text, with its finished lines taken on the way, equals the whole", () => {
  const agrees = (source, step) => {
    const streamed = new Markdown("", 1, 1, colored);
    const printed = [];
    for (let end = 0; end < source.length + step; end += step) {
      streamed.setText(source.slice(0, end));
      if (end % 2) printed.push(...streamed.takeFinished(24));
      if (end % 5 === 0) streamed.invalidate();
      expect([...printed, ...streamed.render(24)]).toEqual(
        new Markdown(source.slice(0, end), 1, 1, colored).render(24),
      );
    }
  };
  fc.assert(fc.property(documents, fc.integer({ min: 3, max: 15 }), agrees), { seed: 2, numRuns: 100 });
});

test.each([
  ["fence", "- a\n  ```js\n", "  let a = 1;\n"],
  ["list", "- a\n", "  - item\n"],
])("the live tail of a long %s stays short", (_, start, line) => {
  const markdown = new Markdown(start + line.repeat(2000), 0, 0, colored);
  expect(markdown.takeFinished(40).length).toBeGreaterThanOrEqual(2000);
  expect(markdown.render(40)).toHaveLength(1);
});

test("replaced text and a new width are drawn from scratch", () => {
  const markdown = new Markdown("a\n\nb\n\nc", 0, 0, plain);
  markdown.takeFinished(9);
  markdown.setText("x y\n\nz");
  expect(markdown.render(3)).toEqual(["x y", "   ", "z  "]);
  expect(markdown.render(1)).toEqual(["x", "y", " ", "z"]);
});

test("a comment keeps its colour across lines", () => {
  const theme = { ...plain, highlightCode: (code, lang) => highlightCode(code, lang, tags) };
  expect(draw("```ts\n/* a\nlet\n*/\nlet\n```", 80, theme).slice(2, 5)).toEqual([
    "  <syntaxComment>let</>",
    "  <syntaxComment>*/</>",
    "  <syntaxKeyword>let</>",
  ]);
});

test.each(["> ".repeat(5000), "*a ".repeat(10_000), "[".repeat(20_000)].map((source, n) => [n, source]))(
  "runaway markup is still shown (%i)",
  (_, source) => {
    expect(draw(`${source} end`, 80).at(-1)).toMatch(/end$/);
  },
);

test("a path gives its language", () => {
  expect(["a/b.TSX", "x/Dockerfile", "c.rs", "notes.txt"].map(getLanguageFromPath)).toEqual([
    "typescript",
    "dockerfile",
    "rust",
    undefined,
  ]);
});

test("a diff marks the words that changed", () => {
  expect(renderDiff(" 1 a\x1b[2J\n-2 let b\n+2 let c", { palette: tags }).split("\n")).toEqual([
    "<toolDiffContext> 1 a</>",
    "<toolDiffRemoved>-2 let [b]</>",
    "<toolDiffAdded>+2 let [c]</>",
  ]);
});
