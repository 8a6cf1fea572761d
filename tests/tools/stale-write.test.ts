import { symlinkSync, utimesSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { createCodingTools, createReadTool, createWriteTool, SessionManager } from "../../src/index.ts";
import { scratch } from "../support/scratch.ts";
import { calling, scriptedSession } from "../support/sdk.ts";
import { project } from "./support.ts";

const path = "plan.md";
const OLD = "one\ntwo\nthree\n";
const CHANGED = "one\ntwo\nthree\nthe user's\n";
const rewrite = { path, content: "mine\n" };
const LOOKS = [
  ["read", { path }],
  ["read", { path, limit: 1 }],
  ["write", { path, content: OLD }],
  ["edit", { path, edits: [{ oldText: "one", newText: "1" }] }],
  ["bash", { command: "cat plan.md" }],
  ["bash", { command: "cat -n ./plan.md | head -2" }],
];

describe.each(LOOKS)("after %s %j", (name, args) => {
  test("a change is kept until it is read, and a touch costs nothing", async () => {
    const w = project();
    w.write(path, OLD);
    await w.call(name, args);
    w.write(path, CHANGED);
    await expect(w.call("write", rewrite)).rejects.toThrow("has changed since");
    expect(w.read(path)).toBe(CHANGED);
    await w.call("read", { path });
    utimesSync(w.path(path), 1, 1);
    for (const content of ["first", "second"]) await w.call("write", { path, content });
    expect(w.read(path)).toBe("second");
  });

  test.each([true, false])("a continued session knows whether it changed: %s", async (changes) => {
    const w = scratch();
    w.write(path, OLD);
    const sessionManager = SessionManager.create(w.cwd, w.path("../sessions"));
    const first = await scriptedSession([calling(name, args), "ok"], { cwd: w.cwd, sessionManager });
    await first.session.prompt("look");
    await first.session[Symbol.asyncDispose]();
    // File times advance in steps.
    await sleep(20);
    if (changes) w.write(path, CHANGED);
    const options = { cwd: w.cwd, sessionManager: SessionManager.open(sessionManager.getSessionFile()) };
    const peek = calling("read", { path, limit: 1 });
    await (await scriptedSession([peek, calling("write", rewrite), "ok"], options)).session.prompt("write");
    expect(w.read(path)).toBe(changes ? CHANGED : "mine\n");
  });
});

test.each([
  ["bash", { command: "cat *.md" }, CHANGED],
  ["bash", { command: "ls *.md" }, "mine\n"],
  ["read", { file_path: `@${path}` }, CHANGED],
])("the conversation shows whether %s %j saw the file", async (name, args, kept) => {
  const w = scratch();
  w.write(path, OLD);
  const options = { cwd: w.cwd, sessionManager: SessionManager.create(w.cwd, w.path("../sessions")) };
  const first = await scriptedSession([calling(name, args), "ok"], options);
  await first.session.prompt("look");
  await first.session[Symbol.asyncDispose]();
  await sleep(20);
  w.write(path, CHANGED);
  options.sessionManager = SessionManager.open(options.sessionManager.getSessionFile());
  await (await scriptedSession([calling("write", rewrite), "ok"], options)).session.prompt("write");
  expect(w.read(path)).toBe(kept);
});

test("a page, an edit or a mention does not show a change; all the pages, or cat, do", async () => {
  const w = project();
  w.write(path, OLD);
  symlinkSync(path, w.path("link"));
  await w.call("read", { path: "link" });
  w.write(path, CHANGED);
  await w.edit(path, "one", "1");
  await w.call("bash", { command: "wc -l plan.md; head -1 plan.md" });
  await w.call("read", { path, offset: 4 });
  await w.call("read", { path, limit: 2 });
  await expect(w.call("write", rewrite)).rejects.toThrow("has changed since");
  await w.call("read", { path, offset: 3 });
  await w.call("write", rewrite);
  w.write(path, CHANGED);
  await w.call("bash", { command: "cat -n plan.md" });
  await w.call("write", rewrite);
  await w.call("bash", { command: "cat > plan.md <<END\nby\nshell\nEND" });
  await w.call("write", rewrite);
  expect(w.read(path)).toBe("mine\n");
});

test.each([OLD, CHANGED, "one\n"])("an attached file counts as seen: %j", async (now) => {
  const w = await scriptedSession([calling("write", rewrite), "ok"]);
  await w.session.prompt(`<file name=${JSON.stringify(w.write(path, now))}>\n${OLD}\n</file>\n\nRewrite it`);
  expect(w.read(path)).toBe(now === OLD ? "mine\n" : now);
});

test("one set of tools does not see for another, and single tools work together", async () => {
  const w = scratch();
  w.write(path, OLD);
  const [mine, theirs] = [createCodingTools(w.cwd), createCodingTools(w.cwd)];
  const use = (tools, name, args) => tools.find((tool) => tool.name === name).execute("id", args);
  const single = [createReadTool(w.cwd), createWriteTool(w.cwd)];
  for (const tools of [mine, single]) await use(tools, "read", { path });
  await use(theirs, "write", { path, content: CHANGED });
  for (const tools of [mine, single]) await expect(use(tools, "write", rewrite)).rejects.toThrow("has changed since");
});

test.each([
  ["CRLF", "a\r\nb\r\n", "x\ny\nz\n", "x\r\ny\r\nz\r\n", "utf8"],
  ["LF", "a\n", "x\r\ny\r\n", "x\ny\n", "utf8"],
  ["mixed ends", "a\r\nb\nc\r\n", "b\nc\n", "b\nc\r\n", "utf8"],
  ["no line end", "a", "x\r\ny", "x\r\ny", "utf8"],
  ["a BOM", "\ufeffa\r\n", "é\n", "\ufeffé\r\n", "utf8"],
  ["one BOM", "\ufeffa", "\ufeffb", "\ufeffb", "utf8"],
  ["UTF-16", "\ufeffa\r\n", "你\n", "\ufeff你\r\n", "utf16-be"],
])("a write keeps %s", async (_name, before, content, after, encoding) => {
  const w = project();
  w.write("f", iconv.encode(before, encoding));
  await w.call("write", { path: "f", content });
  expect(w.bytes("f")).toEqual(iconv.encode(after, encoding));
});

test("another encoding is kept once it is named, and never guessed", async () => {
  const w = project();
  w.write("f", iconv.encode("你好\r\n", "gbk"));
  await expect(w.call("write", { path: "f", content: "再见\n" })).rejects.toThrow("encoding is not known");
  await w.call("read", { path: "f", encoding: "gbk" });
  await expect(w.call("write", { path: "f", content: "😀" })).rejects.toThrow("cannot be stored as gbk");
  for (const content of ["plain\n", "再见\n"]) await w.call("write", { path: "f", content });
  expect(w.bytes("f")).toEqual(iconv.encode("再见\r\n", "gbk"));
});

test("a read in the same reply as the write comes too late for it", async () => {
  const [read, write] = [calling("read", { path }), calling("write", rewrite)];
  const both = { toolCalls: [...read.toolCalls, ...write.toolCalls] };
  const w = await scriptedSession([read, "ok", both, "ok", write, "ok"]);
  w.write(path, OLD);
  await w.session.prompt("look");
  w.write(path, CHANGED);
  await w.session.prompt("write");
  expect(w.read(path)).toBe(CHANGED);
  await w.session.prompt("again");
  expect(w.read(path)).toBe("mine\n");
});
