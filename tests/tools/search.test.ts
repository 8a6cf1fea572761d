import { symlinkSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { createGrepTool } from "../../src/tools/search/grep.ts";
import { localWorkspace } from "../../src/workspace/local/local-workspace.ts";
import { project } from "./support.ts";

function repository() {
  const folder = project();
  const files = { ".gitignore": "out.ts\n", "out.ts": "hit", ".git/x": "hit", "B.md": "--hit(\n" };
  for (const [name, text] of Object.entries(files)) folder.write(name, text);
  folder.write("src/a.ts", "\ufeffone\r\nhit\r\nthree\r\n");
  return { ...folder, text: async (name, args) => (await folder.call(name, args)).text };
}

test("grep finds lines, and skips what is ignored", async () => {
  const { text } = repository();
  expect(await text("grep", { pattern: "hit" })).toBe("B.md:1: --hit(\nsrc/a.ts:2: hit");
  expect(await text("grep", { pattern: "HIT$", ignoreCase: true, glob: "*.ts", context: 1 })).toBe(
    "src/a.ts-1- one\nsrc/a.ts:2: hit\nsrc/a.ts-3- three",
  );
  expect(await text("grep", { pattern: "hit", glob: "!src" })).toBe("B.md:1: --hit(");
  expect(await text("grep", { pattern: "--hit(", literal: true, path: "B.md" })).toBe("B.md:1: --hit(");
  expect(await text("grep", { pattern: "absent" })).toBe("No matches found");
  await expect(text("grep", { pattern: "(" })).rejects.toThrow("unclosed group");
});

test("a .gitignore above a repository hides nothing in it", async () => {
  const { text, write } = repository();
  write(".gitignore", "*\n");
  write("app/.git/HEAD", "");
  write("app/.gitignore", "out.ts\n");
  for (const name of ["app/src/a.ts", "app/src/out.ts"]) write(name, "hit");
  expect(await text("grep", { pattern: "hit", path: "app" })).toBe("src/a.ts:1: hit");
  expect(await text("find", { pattern: "*.ts", path: "app/src" })).toBe("a.ts");
});

test("grep bounds its answer", async () => {
  const { call, write } = project();
  write("long", `${"x".repeat(1_000_000)}\nx\nx\n`);
  write("binary", "x\0");
  const { text, details } = await call("grep", { pattern: "x", limit: 2 });
  expect(details).toEqual({ matchLimitReached: 2, linesTruncated: true });
  expect(text.length).toBeLessThan(800);
  expect((await call("grep", { pattern: "x", path: "binary" })).text).toContain("binary file");
});

test("find matches files and folders at any depth", async () => {
  const { text, call } = repository();
  expect(await text("find", { pattern: "*.ts" })).toBe("src/a.ts");
  expect(await text("find", { pattern: "src/**/*.ts" })).toBe("src/a.ts");
  expect(await text("find", { pattern: "./*.ts" })).toBe("No files found");
  expect(await text("find", { pattern: "**/*" })).toBe(".gitignore\nB.md\nsrc/\nsrc/a.ts");
  expect(await text("find", { pattern: "*/" })).toBe("src/");
  expect((await call("find", { pattern: "*", limit: 1 })).details).toEqual({ resultLimitReached: 1 });
});

test("ls sorts without regard to case, and lists broken links", async () => {
  const { text, call, path } = repository();
  symlinkSync("nowhere", path("a-link"));
  expect(await text("ls", {})).toBe(".git/\n.gitignore\na-link\nB.md\nout.ts\nsrc/");
  expect((await call("ls", { limit: 2 })).details).toEqual({ entryLimitReached: 2 });
  await expect(text("ls", { path: "B.md" })).rejects.toThrow("not a directory");
});

test.each([1, 400])("grep gives the same order for few matches and for many (%i lines a file)", async (lines) => {
  const { call, write } = project();
  const names = ["B", "a/b/c", "a/b.c", "a/z", "a-b", "a.b/c", ...Array.from({ length: 40 }, (_, n) => `z/${n + 10}`)];
  for (const name of names.toReversed())
    write(name, name.startsWith("z/") ? "hit, in a long line\n".repeat(lines) : "hit\n");
  const { text } = await call("grep", { pattern: "hit", limit: 7 });
  expect(text.match(/^[^:\n]+(?=:1:)/gm)).toEqual(names.slice(0, 7));
});

test.each([
  ["*.ts", "a.ts src/b.ts src/deep/c.test.ts"],
  ["src/**/*.{ts,md}", "src/b.ts src/deep/c.test.ts src/é.md"],
  ["./*.ts", "a.ts"],
  ["{a.ts,src/b.ts}", "a.ts src/b.ts"],
  ["src/**", "src/b.ts src/deep/c.test.ts src/é.md"],
  ["?.md", "src/é.md"],
  ["*.test.*", "src/deep/c.test.ts"],
  ["out.ts", ""],
  ["*.{md}", "src/é.md"],
  ["[!a]*.ts", "src/b.ts src/deep/c.test.ts"],
  ["deep/", "src/deep/c.test.ts"],
  ["!src/", "a.ts"],
])("grep with the glob %s searches only %j", async (glob, expected) => {
  const { call, write } = project();
  write(".gitignore", "out.ts\n");
  for (const name of ["a.ts", "out.ts", "src/b.ts", "src/deep/c.test.ts", "src/é.md"]) write(name, "hit");
  const { text } = await call("grep", { pattern: "hit", glob });
  expect(text.match(/^.+(?=:1:)/gm)?.join(" ") ?? "").toBe(expected);
});

test("a glob may start with the folder that is searched, and name a folder with brackets", async () => {
  const { text, write } = repository();
  write("src/[...slug]/b.ts", "hit");
  expect(await text("grep", { pattern: "hit", path: "src", glob: "src/*.ts" })).toBe("a.ts:2: hit");
  expect(await text("grep", { pattern: "hit", path: "src/a.ts", glob: "./src/*.ts" })).toBe("a.ts:2: hit");
  expect(await text("grep", { pattern: "hit", path: "src", glob: "!src/*.ts" })).toBe("[...slug]/b.ts:1: hit");
  expect(await text("find", { pattern: "src/**/*.ts", path: "src" })).toBe("[...slug]/b.ts\na.ts");
  expect(await text("find", { pattern: "[...slug]/*" })).toBe("src/[...slug]/b.ts");
});

test("grep does not search a file past the limit, and so needs only one pass", async () => {
  const { cwd, write } = project();
  write("big.log", "hit\n".repeat(100_000));
  const spawn = vi.spyOn(localWorkspace, "spawn");
  onTestFinished(() => spawn.mockRestore());
  const { details } = await createGrepTool(cwd).execute("1", { pattern: "hit", limit: 2 });
  expect([details, spawn.mock.calls.length]).toEqual([{ matchLimitReached: 2 }, 1]);
});

test.skipIf(process.platform === "win32")("a line break in a name does not cut a listing short", async () => {
  const { call, write } = project();
  for (const name of ["a\nb", "c"]) write(name, "");
  expect((await call("find", { pattern: "*" })).text).toBe("a\nb\nc");
  expect((await call("ls", {})).text).toBe("a\nb\nc");
});
