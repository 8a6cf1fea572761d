import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { project } from "./support.ts";

test.each([
  ["d/Snímek z\u00a010.txt", "d/Snímek z 10.txt"],
  ["Jo’s cafe\u0301/a\u202fb “c” – d.txt", 'Jo\'s café/a b "c" - d.txt'],
  ["it's é/a b.txt", "it’s e\u0301/a\u00a0b.txt"],
  [`${"한글".normalize("NFD")}/\u200ea.txt`, "한글/a.txt"],
])("%j is found as %j by every file tool", async (real, typed) => {
  const { call, edit, write, read, path, cwd } = project();
  write(real, "one");
  await expect(call("write", { path: typed, content: "blind" })).rejects.toThrow(real);
  expect((await call("read", { path: typed })).text).toBe("one");
  await edit(typed, "one", "two");
  expect((await call("grep", { pattern: "two", path: typed })).text).toContain("two");
  expect((await call("ls", { path: dirname(typed) })).text).toContain(".txt");
  expect((await call("find", { pattern: "*.txt", path: dirname(typed) })).text).toContain(".txt");
  expect((await call("write", { path: typed, content: "three" })).text).toContain(real);
  await call("write", { path: `${dirname(typed)}/new/b`, content: "new" });
  expect([read(real), read(`${dirname(real)}/new/b`)]).toEqual(["three", "new"]);
  expect([readdirSync(cwd).length, readdirSync(path(dirname(real))).length]).toEqual([1, 2]);
});

test("the exact name wins, and among several look-alikes none is chosen", async () => {
  const { call, write } = project();
  write("a\u00a0b", "first");
  write("a\u202fb", "second");
  expect((await call("read", { path: "a\u202fb" })).text).toBe("second");
  await expect(call("read", { path: "a b" })).rejects.toThrow(/a\\u00a0b.*a\\u202fb/);
  await expect(call("write", { path: "a b", content: "" })).rejects.toThrow("several names");
});
