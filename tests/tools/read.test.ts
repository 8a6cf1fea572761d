import { execFileSync } from "node:child_process";
import { truncateSync } from "node:fs";
import fc from "fast-check";
import iconv from "iconv-lite";
import sharp from "sharp";
import { expect, test } from "vitest";
import { truncateHead, truncateTail } from "../../src/tools/index.ts";
import { project } from "./support.ts";

test("following the pages gives the whole file", async () => {
  const { call, write } = project();
  const lines = Array.from({ length: 9000 }, (_, at) => `${at} ${"好".repeat(at % 30)}`);
  write("f", lines.join("\n"));
  const pages = [];
  for (let offset = 1; offset; ) {
    const [page, note] = (await call("read", { path: "f", offset })).text.split("\n\n[");
    pages.push(page);
    offset = Number(note?.match(/offset=(\d+) to continue.\]$/)[1]);
  }
  expect(pages.join("\n")).toBe(lines.join("\n"));
});

test("offset and limit choose lines", async () => {
  const { call, write } = project();
  write("f", "a\nb\nc\n");
  write("empty", "");
  const { text } = await call("read", { path: "f", offset: 2, limit: 1 });
  expect(text).toBe("b\n\n[Showing lines 2-2 of 3. Use offset=3 to continue.]");
  await expect(call("read", { path: "f", offset: 4 })).rejects.toThrow("has 3 lines");
  expect((await call("read", { path: "empty" })).text).toBe("");
});

test.each(["utf-8", "utf-16le", "utf-16be"])("%s with a BOM reads as the clean text", async (encoding) => {
  const { call, write } = project();
  write("f", iconv.encode("你好\n😀\n", encoding, { addBOM: true }));
  expect((await call("read", { path: "f" })).text).toBe("你好\n😀\n");
});

test("another encoding gets a note, until it is named", async () => {
  const { call, write } = project();
  write("f", iconv.encode("你好", "gbk"));
  expect((await call("read", { path: "f" })).text).toMatch(/not valid UTF-8.*"encoding"/);
  expect((await call("read", { path: "f", encoding: "GBK" })).text).toBe("你好");
});

test("what is not text is refused", async () => {
  const { call, write, path } = project();
  execFileSync("mkfifo", [path("pipe")]);
  write("binary", "a\0b");
  const reasons = { pipe: "pipe", ".": "directory", binary: "binary file", none: "not found" };
  for (const [path, reason] of Object.entries(reasons)) await expect(call("read", { path })).rejects.toThrow(reason);
});

test("a huge file of one line gives its start", async () => {
  const { call, write } = project();
  truncateSync(write("f", "好".repeat(40_000)), 8 * 1024 ** 3);
  const { text } = await call("read", { path: "f" });
  expect(text).toMatch(/^好{17066}\n\n\[Line 1 is longer than 50.0KB/);
});

test("a large image is shrunk, and a damaged one refused", async () => {
  const { call, write } = project();
  const png = await sharp({ create: { width: 4000, height: 40, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  write("a.png", png);
  write("bad.png", png.subarray(0, 12));
  const { content } = await call("read", { path: "a.png" });
  expect(await sharp(Buffer.from(content[1].data, "base64")).metadata()).toMatchObject({ width: 2000, height: 20 });
  await expect(call("read", { path: "bad.png" })).rejects.toThrow("damaged");
});

test("truncation keeps within its limits and cuts between characters", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "好", "😀", "\n") });
  const property = fc.property(text, fc.nat(12), (content, maxBytes) => {
    const head = truncateHead(content, { maxBytes }).content;
    const tail = truncateTail(content, { maxBytes }).content;
    expect(content.startsWith(head) && (content.endsWith(tail) || content.endsWith(`${tail}\n`))).toBe(true);
    expect(Math.max(Buffer.byteLength(head), Buffer.byteLength(tail))).toBeLessThanOrEqual(maxBytes);
  });
  fc.assert(property, { seed: 1 });
});

test("the search for an offset ends, even if the file does not", async () => {
  const block = Buffer.alloc(1 << 20, "x");
  async function* createReadStream() {
    for (;;) yield block;
  }
  const { call } = project({ read: { operations: { access: async () => {}, createReadStream } } });
  await expect(call("read", { path: "a", offset: 2 })).rejects.toThrow("Line 2 is not in the first 512");
});
