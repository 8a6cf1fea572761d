import { expect, test } from "vitest";
import { createBuiltInToolDefinitions } from "../../src/tools/built-in.ts";
import { createCodingTools, createReadOnlyTools, localWorkspace } from "../../src/tools/index.ts";
import { project } from "./support.ts";
import { workspaceContract } from "./workspace-contract.ts";

workspaceContract("this machine", (cwd) => ({ workspace: localWorkspace, cwd }));

test("every tool works through the workspace", async () => {
  const refuse = () => {
    throw new Error("sealed");
  };
  const { call, write } = project({
    workspace: { ...localWorkspace, read: refuse, writeFile: refuse, readdir: refuse, spawn: refuse },
  });
  write("a", "x");
  const args = { path: "a", content: "y", command: "true", pattern: "x", oldText: "x", newText: "y" };
  for (const name of ["read", "write", "edit", "bash", "grep"])
    await expect(call(name, args)).rejects.toThrow("sealed");
  for (const name of ["find", "ls"]) await expect(call(name, { pattern: "*" })).rejects.toThrow("sealed");
});

test("the session's folder outranks the one that a tool was made for", async () => {
  const { call, write, path } = project();
  write("sub/a", "");
  const session = { ctx: { cwd: path("sub") } };
  await call("write", { path: "b", content: "1" }, session);
  await call("edit", { path: "b", oldText: "1", newText: "2" }, session);
  const args = {
    read: { path: "b" },
    bash: { command: "cat b" },
    grep: { pattern: "2" },
    find: { pattern: "b" },
    ls: {},
  };
  const results = await Promise.all(Object.entries(args).map(([name, each]) => call(name, each, session)));
  expect(results.map(({ text }) => text)).toEqual(["2", "2", "b:1: 2", "b", "a\nb"]);
});

test("operations replace the workspace", async () => {
  const files = new Map();
  const operations = {
    access: async () => {},
    mkdir: async () => {},
    readFile: async (path) => Buffer.from(files.get(path)),
    writeFile: async (path, text) => void files.set(path, text),
  };
  const { call, edit, read } = project({ read: { operations }, edit: { operations }, write: { operations } });
  await call("write", { path: "a", content: "one" });
  await edit("a", "one", "二");
  expect((await call("read", { path: "a" })).text).toBe("二");
  expect(() => read("a")).toThrow("ENOENT");
});

test("the sets of tools, and the size of the default one", () => {
  const names = (tools) => tools.map(({ name }) => name).join();
  expect(names(createBuiltInToolDefinitions("."))).toBe("read,bash,edit,write,grep,find,ls");
  expect(names(createReadOnlyTools("."))).toBe("read,grep,find,ls");
  const declared = createCodingTools(".").map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  expect(JSON.stringify(declared).length).toBeLessThanOrEqual(2900);
});
