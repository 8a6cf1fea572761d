import { applyPatch } from "diff";
import fc from "fast-check";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { generateDiffString, generateUnifiedPatch } from "../../src/tools/index.ts";
import { project } from "./support.ts";

test.each([
  ["dollars are literal", "a b", "a", "$& $1 $$", "$& $1 $$ b"],
  ["a BOM stays", "\ufeffa\n", "a", "b", "\ufeffb\n"],
  ["new lines follow CRLF", "a\r\nb\r\n", "a", "x\ny", "x\r\ny\r\nb\r\n"],
  ["also on a last line without an end", "a\r\nb", "b", "x\ny", "a\r\nx\r\ny"],
  ["new lines follow LF", "a\nb\n", "a", "x\r\ny", "x\ny\nb\n"],
  ["new lines follow CR", "a\rb\r", "a\nb", "x\ny", "x\ry\r"],
  ["mixed ends stay with their lines", "a\r\nb\nc\r\nd", "a\nb\nc\nd", "a\nx\nb\nc\nD", "a\r\nx\nb\nc\r\nD"],
  ["a CRLF is never split", "a\r\nb\r\n", "\nb", "", "a\r\n"],
  ["line ends can be changed on purpose", "a\r\nb", "a\r\nb", "a\nb", "a\nb"],
  ["an exact match wins", '“a” "a"', '"a"', "b", "“a” b"],
  ["a loose match touches only its span", "f(“a”)  # 一，（二）  \n", 'f("a")', "g()", "g()  # 一，（二）  \n"],
  ["trailing blanks are forgiven", "a  \r\nb \r\nc", "a\nb", "x\ny", "x\r\ny \r\nc"],
  [
    "a repeated line keeps its quotes",
    's = "“a”";\nn = 1;',
    's = ""a"";\nn = 1',
    's = ""a"";\nn = 2',
    's = "“a”";\nn = 2;',
  ],
  ["and its trailing blanks and line end", "a  \r\na\nb", "a\na\nb", "a\na\nc", "a  \r\na\nc"],
  ["also when lines are added after it", "一，二\n", "一,二", "一,二\n三", "一，二\n三\n"],
  ["an edit that only repeats its text makes it plain", "a\u00a0= 1", "a = 1", "a = 1", "a = 1"],
  ["accents match in either form", "cafe\u0301 e\u0301", "café", "tea", "tea e\u0301"],
])("%s", async (_name, before, oldText, newText, after) => {
  const { edit, write, read } = project();
  write("f", before);
  await edit("f", oldText, newText);
  expect(read("f")).toBe(after);
});

test.each([
  [[["total = 2;", "x"]], /nearest lines are:\n1: one\n2: total = 1;/],
  [[["one", "x"]], /occurs 2 times in f \(line 1, 3\)/],
  [
    [
      ["total", "x"],
      ["al =", "y"],
    ],
    /overlap/,
  ],
  [
    [
      ["total", "x"],
      ["absent", "y"],
    ],
    /edits\[1\].oldText was not found/,
  ],
  [[["", "x"]], /empty/],
  [[["total", "total"]], /as it is/],
  [[["total", null]], /must be a string/],
])("%j is refused and changes nothing", async (pairs, message) => {
  const { call, write, read } = project();
  write("f", "one\ntotal = 1;\none\n");
  const edits = pairs.map(([oldText, newText]) => ({ oldText, newText }));
  await expect(call("edit", { path: "f", edits })).rejects.toThrow(message);
  expect(read("f")).toBe("one\ntotal = 1;\none\n");
});

test("a loose match never takes part of a character", async () => {
  const { edit, write } = project();
  write("f", "a…b");
  await expect(edit("f", "..b", "x")).rejects.toThrow("not found");
});

const change = { oldText: "a", newText: "b" };
test.each([
  change,
  { old_str: "a", new_str: "b" },
  { oldString: "a", newString: "b" },
  { old_text: "a", new_text: "b" },
  { edits: change },
  { edits: JSON.stringify([change]) },
  { edits: [change], ...change },
])("the arguments %j are understood", async (args) => {
  const { call, write, read } = project();
  write("f", "a");
  await call("edit", { path: "@f", ...args });
  expect(read("f")).toBe("b");
});

test("an unknown encoding takes ASCII edits, and is never guessed", async () => {
  const { edit, write, bytes } = project();
  write("f", iconv.encode("// 表\r\nx = 1\r\n", "shift_jis"));
  await edit("f", "x = 1", "x = 2");
  await expect(edit("f", "x = 2", "日本")).rejects.toThrow('"encoding"');
  await expect(edit("f", "\\", "/")).rejects.toThrow("inside a character");
  await expect(edit("f", "表", "😀", "shift_jis")).rejects.toThrow("cannot be stored");
  await expect(edit("f", "表", "a", "klingon")).rejects.toThrow("Unknown encoding");
  expect(bytes("f")).toEqual(iconv.encode("// 表\r\nx = 2\r\n", "shift_jis"));
});

test("invalid bytes next to a match survive", async () => {
  const { edit, write, bytes } = project();
  const file = (text) => Buffer.concat([Buffer.from([0xe4]), Buffer.from(text), Buffer.from([0xff])]);
  write("f", file("a好"));
  await edit("f", "a好", "é", "utf-8");
  expect(bytes("f")).toEqual(file("é"));
});

test("in any encoding only the matched bytes change", async () => {
  const { edit, write, bytes } = project();
  const text = fc.string({ unit: fc.constantFrom("a", " ", "日", "表", "\n", "\r\n"), maxLength: 40 });
  const encodings = fc.constantFrom("utf-8", "utf-16le", "utf-16be", "gbk", "gb18030", "big5", "shift_jis");
  const property = fc.asyncProperty(text, text, encodings, async (head, tail, encoding) => {
    const marked = encoding.startsWith("utf");
    const file = (middle) => Buffer.from(iconv.encode(head + middle + tail, encoding, { addBOM: marked }));
    write("f", file("<本>"));
    await edit("f", "<本>", "中文!", marked ? undefined : encoding);
    expect(bytes("f")).toEqual(file("中文!"));
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("the diff for display numbers its lines", () => {
  expect(generateDiffString("a\nb\nc\nd\ne\n", "a\nb\nX\nd\ne\n", 1)).toEqual({
    diff: "   ...\n 2 b\n-3 c\n+3 X\n 4 d\n   ...",
    firstChangedLine: 3,
  });
});

test("patches apply, those of huge rewrites too", () => {
  const applies = (before, after) => expect(applyPatch(before, generateUnifiedPatch("f", before, after))).toBe(after);
  const text = fc.string({ unit: fc.constantFrom("a", "b", "\n"), maxLength: 30 });
  fc.assert(
    fc.property(text, text, (before, after) => void applies(before, after)),
    { seed: 1 },
  );
  const padding = "same\n".repeat(9);
  applies(padding + "a\n".repeat(900) + padding, padding + "b\n".repeat(800) + padding);
  applies(`${"a\n".repeat(900)}x`, "b\n".repeat(800));
});

test("a patch that moves many blocks of a long text applies, and leaves the other lines alone", () => {
  const lines = Array.from({ length: 6000 }, (_, n) => (n % 3 ? `line ${n}\n` : "}\n"));
  const move = fc.tuple(fc.nat(lines.length), fc.nat(6), fc.nat(lines.length));
  const property = fc.property(fc.array(move, { minLength: 200, maxLength: 300 }), (moves) => {
    const moved = [...lines];
    for (const [from, length, to] of moves) moved.splice(to, 0, ...moved.splice(from, length));
    const patch = generateUnifiedPatch("f", lines.join(""), moved.join(""));
    expect(applyPatch(lines.join(""), patch) === moved.join("")).toBe(true);
    const movedLines = moves.reduce((sum, [, length]) => sum + length, 0);
    expect(patch.match(/^-[l}]/gm)?.length).toBeLessThanOrEqual(movedLines);
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

test("half of a character is not written", async () => {
  const { edit, write, read } = project();
  write("a", "abc");
  await expect(edit("a", "b", "\ud83d")).rejects.toThrow("newText holds half");
  expect(read("a")).toBe("abc");
});

test("a patch for the middle of a long text applies, and names the right line", () => {
  const lines = fc.array(fc.constantFrom("a\n", "b\r\n", "\n", "c"), { maxLength: 40, size: "max" });
  const text = lines.map((parts) => parts.join(""));
  fc.assert(
    fc.property(text, text, text, (head, added, tail) => {
      const [before, after] = [`${head}old${tail}`, `${head}new${added}${tail}`];
      const patch = generateUnifiedPatch("f", before, after);
      expect(applyPatch(before, patch, { autoConvertLineEndings: false })).toBe(after);
      expect(generateDiffString(before, after).firstChangedLine).toBe(head.split("\n").length);
    }),
    { seed: 1 },
  );
});

test("edits anywhere in a long file land in their places, and their patch applies", async () => {
  const { call, write, read } = project();
  const lines = Array.from({ length: 6000 }, (_, n) => `“${n}”  \r\n`);
  const places = fc.uniqueArray(fc.nat(599), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(places, async (tens) => {
    write("f", lines.join(""));
    const quoted = (first) => Array.from({ length: 10 }, (_, n) => `"${first + n}"\n`).join("");
    const edits = tens.map((ten) => ({ oldText: quoted(10 * ten), newText: "new\n" }));
    const { details } = await call("edit", { path: "f", edits });
    const after = lines
      .map((line, n) => (tens.includes(Math.floor(n / 10)) ? "new\r\n".repeat(Number(n % 10 === 0)) : line))
      .join("");
    expect(read("f") === after).toBe(true);
    expect(details.patch).toBe(generateUnifiedPatch("f", lines.join(""), after));
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a loose match may start or end at any line of a long file", async () => {
  const { edit, write, read } = project();
  // The text is folded in blocks, and these lines stand around the end of the first.
  for (let filler = 16_370; filler < 16_390; filler++) {
    const head = `${"x".repeat(filler)}\r\n`;
    write("f", `${head}“a” \r\n \r\n“b”\r\nz`);
    await edit("f", '"a"\n', "1\n");
    await edit("f", '"b"', "2");
    expect(read("f").slice(head.length)).toBe("1\r\n \r\n2\r\nz");
  }
});
