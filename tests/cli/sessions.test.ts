import { existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { eventually, jsonLines, world } from "../support/cli.ts";

test("-c starts a session when there is none, then continues it with its model and level", async () => {
  const w = await world([toolCall("read", { path: "none" }), "one", "two"]);
  await w.run("-c", "-p", "first", "--model", "heron:high", "-n", "Named");
  await w.run("-c", "-p", "second");
  const [, before, after] = w.requests.map(({ body }) => body);
  expect({ ...after, messages: after.messages.slice(0, before.messages.length) }).toEqual(before);
  expect([after.model, after.reasoning_effort]).toEqual(["heron-2", "high"]);
  expect(w.sessionFiles().map(w.read)).toEqual([expect.stringContaining('"name":"Named"')]);
});

test("--session-id creates, then continues; --fork copies and leaves the source alone", async () => {
  const w = await world(["one", "two", "three"]);
  await w.run("--session-id", "job-7", "-p", "first");
  await w.run("--session-id", "job-7", "-p", "second");
  const [source] = w.sessionFiles();
  const before = w.read(source);
  await w.run("--fork", "job", "--session-id", "copy", "-p", "third");
  expect(w.requests[2].text).toMatch(/first.*second.*third/);
  expect([w.read(source), w.sessionFiles().length]).toEqual([before, 2]);
  expect((await w.run("--fork", "job", "--session-id", "copy", "-p", "x")).code).toBe(2);
});

test("--no-session reads a session without writing to it", async () => {
  const w = await world(["one", "two"]);
  await w.run("-p", "first");
  const before = w.sessionFiles().map(w.read);
  await w.run("-c", "--no-session", "-p", "second");
  expect(w.requests[1].text).toMatch(/first.*second/);
  expect(w.sessionFiles().map(w.read)).toEqual(before);
});

test("after its folder is renamed, a session is found by its id once its file has been moved too", async () => {
  const w = await world(["one", toolCall("bash", { command: "pwd" }), "two"]);
  await w.shell("mkdir old; cd old; pinion --session-id moved -p first; cd ..; mv old new");
  const refused = await w.shell("cd new; pinion --session moved -p second");
  expect(refused.stderr).toMatch(/belongs to .*old\. Use --fork to go on with it here\.$/m);
  const folder = dirname(w.sessionFiles()[0]);
  renameSync(folder, folder.replace(/old--$/, "new--"));
  await w.shell("cd new; pinion --session moved -p second");
  expect(w.requests[2].body.messages.at(-1).content).toContain(w.path("new"));
});

test("a session named by its path runs in its own folder", async () => {
  const w = await world(["one", toolCall("bash", { command: "pwd" }), "two"]);
  mkdirSync(w.path("inner"));
  await w.shell("cd inner; pinion --session-id there -p first");
  expect((await w.run("--session", "there", "-p", "x")).stderr).toContain("--fork");
  await w.run("--session", w.sessionFiles()[0], "-p", "second");
  expect(w.requests[2].body.messages.at(-1).content).toBe(`${w.path("inner")}\n`);
});

test("a kill keeps the finished results of an unfinished batch, and frees the session at once", async () => {
  const slow = { name: "bash", arguments: { command: "while kill -0 $PPID; do sleep 0.1; done" } };
  const w = await world([{ toolCalls: [{ name: "bash", arguments: { command: "echo $((6*7))-done" } }, slow] }, "ok"]);
  const { child, done } = w.start("-p", "go");
  child.stdin.end();
  await eventually(() => w.sessionFiles().some((file) => w.read(file).includes("42-done")));

  const intruder = await w.run("-c", "-p", "INTRUDER");
  expect(intruder).toMatchObject({ code: 2, stderr: expect.stringContaining("--fork") });
  child.kill("SIGKILL");
  await done;
  expect((await w.run("-c", "-p", "resume")).code).toBe(0);
  const results = w.requests[1].body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  expect(results).toEqual(["42-done\n", expect.stringMatching(/interrupted/i)]);
  expect(w.requests[1].text).not.toContain("INTRUDER");
});

test("a damaged line is reported by its number, and costs only itself", async () => {
  const w = await world(["ANSWER", "two"]);
  await w.run("-p", "QUESTION");
  const [file] = w.sessionFiles();
  const lines = jsonLines(w.read(file)).length;
  w.write(file, w.read(file).slice(0, -20));
  expect((await w.run("-c", "-p", "again")).stderr).toMatch(new RegExp(`line ${lines}\\b`, "i"));
  expect(w.requests[1].text).toMatch(/QUESTION.*again/);
});

test("a message that cannot be saved stops the run before its tool", async () => {
  const w = await world([{ text: "x".repeat(40_000), ...toolCall("bash", { command: "touch ran" }) }]);
  const { code, stderr } = await w.shell("ulimit -f 16; pinion -p go");
  expect([code, existsSync(w.path("ran")), w.requests.length]).toEqual([1, false, 1]);
  expect(stderr).toContain(".jsonl");
});
