import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, statSync, symlinkSync, truncateSync, utimesSync } from "node:fs";
import { promisify } from "node:util";
import fc from "fast-check";
import { build } from "rolldown";
import { describe, expect, test } from "vitest";
import { parseJsonc } from "../../src/base/json/jsonc.ts";
import { readJsonFile, updateJsonFile } from "../../src/config/json-file.ts";
import { rewriteJsonc } from "../../src/config/jsonc-edit.ts";
import { scratch } from "../support/scratch.ts";

const encodings = {
  "UTF-8": (text) => Buffer.from(text),
  "UTF-8 with a BOM": (text) => Buffer.from(`\ufeff${text}`),
  "UTF-16LE": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

describe("reading", () => {
  test.each(Object.entries(encodings))("comments, trailing commas and CRLF in %s", (_, encode) => {
    const path = scratch().write("a.json", encode('// top\r\n{\r\n  "url": "http://x/模型", /* b */\r\n}\r\n'));
    expect(readJsonFile(path)).toStrictEqual({ url: "http://x/模型" });
  });

  test("a missing, blank, commented-out or /dev/null file holds nothing", () => {
    const w = scratch();
    symlinkSync("/dev/null", w.path("off"));
    const paths = [w.path("no"), w.write("a", " \n"), w.write("b", "// {}"), w.path("a/below"), w.path("off")];
    for (const path of paths) expect(readJsonFile(path)).toBeUndefined();
  });

  test.each([
    ['{\n  "a": 1\n  "b": 2\n}', /a\.json is not valid JSON at line 3, column 3: a comma is missing/],
    ['{\r\n  "a": "C:\\Users"\r\n}', /line 2.*(backslash|escape)/],
    ["{ 'a': 1 }", /line 1.*double quotes/],
    ['{ "a": 1', /closing } is missing/],
    ["[".repeat(100_000), /limit of 256 levels/],
    [`// "\n${"[".repeat(100_000)}`, /limit of 256 levels/],
    [Buffer.from('{"a":"é"}', "latin1"), /not UTF-8/],
  ])("broken file %# is named with its cause", (content, message) => {
    const path = scratch().write("a.json", content);
    expect(() => readJsonFile(path)).toThrow(message);
    expect(() => readJsonFile(path)).toThrow(expect.objectContaining({ exitCode: 2 }));
  });

  test("a folder, a pipe and a huge file are refused unopened", () => {
    const w = scratch();
    execFileSync("mkfifo", [w.path("pipe")]);
    truncateSync(w.write("huge", ""), 2 ** 30);
    expect(() => readJsonFile(w.cwd)).toThrow(/is a folder/);
    expect(() => readJsonFile(w.path("pipe"))).toThrow(/is a pipe/);
    expect(() => readJsonFile(w.path("huge"))).toThrow(/limit of 16 MB/);
  });

  test("__proto__ is a key like any other", () => {
    const value = readJsonFile(scratch().write("a.json", '{ "__proto__": { "a": 1 }, }'));
    expect(Object.keys(value)).toEqual(["__proto__"]);
    expect(value.a).toBeUndefined();
  });
});

describe("updating", () => {
  test.each(Object.entries(encodings))("keeps comments, layout and line ends in %s", async (_, encode) => {
    const w = scratch();
    const lines = (...all) => encode(all.join("\r\n"));
    const path = w.write("a.json", lines("{", '\t"a": 1.0, // one', '\t"gone": 2,', '\t"b": "é" // two', "}", ""));
    await updateJsonFile(path, (value) => {
      delete value.gone;
      value.c = { d: true };
    });
    expect(w.bytes("a.json")).toEqual(
      lines("{", '\t"a": 1.0, // one', '\t"b": "é", // two', '\t"c": {', '\t\t"d": true', "\t}", "}", ""),
    );
  });

  test("a list keeps the comments beside the items that stay", async () => {
    const w = scratch();
    const path = w.write("a.json", '{ "list": [\n  "a",\n  "b", // why b\n] }');
    await updateJsonFile(path, () => ({ list: ["b"] }));
    await updateJsonFile(path, () => ({ list: ["b", "c"] }));
    expect(w.read("a.json")).toBe('{ "list": [\n  "b", // why b\n  "c",\n] }');
  });

  test("makes the file and its folder, with the mode asked for", async () => {
    const w = scratch();
    await updateJsonFile(w.path("new/auth.json"), async () => ({ key: "k" }), { mode: 0o600 });
    expect(w.read("new/auth.json")).toBe('{\n  "key": "k"\n}\n');
    expect(statSync(w.path("new/auth.json")).mode & 0o777).toBe(0o600);
  });

  test.each(['{ "a": ', "[1]", "null"])("never overwrites %s, and frees the lock", async (content) => {
    const w = scratch();
    const path = w.write("a.json", content);
    await expect(updateJsonFile(path, () => ({ b: 1 }))).rejects.toThrow(path);
    expect(w.read("a.json")).toBe(content);
    expect(existsSync(`${path}.lock`)).toBe(false);
  });

  test("takes over the lock of a writer that was killed", async () => {
    const path = scratch().path("a.json");
    mkdirSync(`${path}.lock`);
    utimesSync(`${path}.lock`, 0, 0);
    await updateJsonFile(path, () => ({ a: 1 }));
    expect(readJsonFile(path)).toEqual({ a: 1 });
  });

  test("many processes at once lose nothing", async () => {
    const w = scratch();
    const input = w.write(
      "count.mjs",
      `import { updateJsonFile } from ${JSON.stringify(`${import.meta.dirname}/../../src/config/json-file.ts`)};
      for (let i = 0; i < 5; i++) updateJsonFile(process.argv[2], (value) => void value.count++);`,
    );
    const output = { dir: w.path("out"), entryFileNames: "count.mjs", chunkFileNames: "[name]-[hash].mjs" };
    await build({ input, platform: "node", resolve: { mainFields: ["module", "main"] }, output });
    w.write("package.json", { imports: { "#entry/*": "./dist/*.js" } });
    symlinkSync(`${import.meta.dirname}/../../dist`, w.path("dist"));
    const path = w.write("a.json", '{ "count": 0 /* kept */ }');
    const count = () => promisify(execFile)(process.execPath, [w.path("out/count.mjs"), path]);
    await Promise.all(Array.from({ length: 8 }, count));
    expect(w.read("a.json")).toBe('{ "count": 40 /* kept */ }');
  });

  test("any text, changed to any value, reads back as that value", () => {
    const { object } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(1, null, "//", ","), tie("object"), tie("list")),
      list: fc.array(tie("value"), { maxLength: 3 }),
      object: fc.dictionary(fc.constantFrom("a", "b", "c", "d"), tie("value"), { noNullPrototype: true }),
    }));
    const gaps = fc.infiniteStream(fc.constantFrom("", "", " ", "\n", "\r\n  ", " // , }\n", "/* ,\n] */", "\n// x\n"));
    fc.assert(
      fc.property(object, object, gaps, fc.boolean(), (before, after, gap, trailing) => {
        const tokens = JSON.stringify(before).match(/"[^"]*"|\w+|./g);
        const comma = (token, at) => (trailing && /^[\]}]$/.test(token) && !/^[[{]$/.test(tokens[at - 1]) ? "," : "");
        const text = tokens.map((token, at) => comma(token, at) + gap.next().value + token + gap.next().value).join("");
        expect(rewriteJsonc(text, before, "text")).toBe(text);
        expect(parseJsonc(rewriteJsonc(text, after, "text"), "text")).toEqual(after);
        const grown = rewriteJsonc(text, { ...before, z: 1 }, "text");
        expect(grown.match(/\/[/*]/g)).toEqual(text.match(/\/[/*]/g));
      }),
      { numRuns: 300 },
    );
  });
});
