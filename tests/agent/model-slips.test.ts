import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { contentText, createBashToolDefinition } from "../../src/index.ts";
import { gate } from "../support/chat-server.ts";
import { calling, scriptedSession } from "../support/sdk.ts";

const batch = (...calls: [string, object][]) => ({
  toolCalls: calls.map(([name, args]) => ({ name, arguments: args })),
});
const text = (value: string) => ({ content: [{ type: "text" as const, text: value }], details: {} });
const tool = (name: string, properties = {}, more = {}, execute = async (_id, args) => text(JSON.stringify(args))) => ({
  name,
  label: name,
  description: name,
  parameters: { type: "object", properties, ...more },
  execute,
});

async function play(replies, options = {}, files = {}) {
  const world = await scriptedSession(replies, options);
  for (const [path, content] of Object.entries(files)) world.write(path, content);
  const result = await world.session.run("go");
  const { messages } = world.session;
  return {
    ...world,
    result,
    results: messages.filter(({ role }) => role === "toolResult").map(({ content }) => contentText(content)),
    notes: messages.filter(({ role }) => role === "custom").map(({ customType }) => customType),
    file: (path: string) => readFileSync(join(world.cwd, path), "utf8"),
  };
}

describe("the order of one reply's calls", () => {
  test("each sees what the ones before it did, and nothing of the later ones", async () => {
    const reply = batch(
      ["bash", { command: "sleep 0.1; echo one > f" }],
      ["read", { path: "f" }],
      ["edit", { path: "f", edits: [{ oldText: "one", newText: "two" }] }],
      ["bash", { command: "cat f" }],
      ["write", { path: "f", content: "three" }],
      ["read", { path: "f" }],
    );
    const { results } = await play([reply, "done"]);
    expect([1, 3, 5].map((at) => results[at].trim())).toEqual(["one", "two", "three"]);
  });

  test("other tools still overlap between two that change files", async () => {
    const second = gate();
    const customTools = [
      tool("first", {}, {}, async () => second.opened.then(() => text("1"))),
      tool("second", {}, {}, async () => Promise.resolve(second.open()).then(() => text("2"))),
    ];
    const reply = batch(
      ["bash", { command: "echo 0" }],
      ["first", {}],
      ["second", {}],
      ["bash", { command: "echo 3" }],
    );
    expect((await play([reply, "done"], { customTools })).results.map((one) => one.trim())).toEqual([..."0123"]);
  });

  test("a tool that replaces bash is ordered too", async () => {
    const customTools = [tool("bash", { command: { type: "string" } })];
    const { events } = await play([batch(["bash", {}], ["bash", {}]), "done"], { customTools });
    const steps = events.flatMap(({ type }) => type.match(/^tool_execution_(.*)/)?.[1] ?? []);
    expect(steps).toEqual(["start", "end", "start", "end"]);
  });

  test("a result can skip the calls after it", async () => {
    const stop = {
      ...tool("stop", {}, {}, async () => ({ ...text("x"), skipLaterCalls: "Not run." })),
      exclusive: true,
    };
    const reply = batch(["stop", {}], ["write", { path: "f", content: "" }]);
    const { results, cwd } = await play([reply, "done"], { customTools: [stop] });
    expect([results, existsSync(join(cwd, "f"))]).toEqual([["x", "Not run."], false]);
  });
});

describe("arguments that a tool lacks", () => {
  test.each([
    ["write", { path: "f", content: "new", append: true }, "append"],
    ["write", { path: "f", content: "new", mode: "a" }, "mode"],
    ["write", { path: "f", content: "new", overwrite: false }, "overwrite"],
    ["write", { path: "f", file_path: "g", content: "new" }, "file_path"],
    ["bash", { command: "rm f", workdir: "web" }, "workdir"],
    ["bash", { command: "rm f", directory: "web" }, "directory"],
    ["edit", { path: "f", edits: [{ oldText: "old", newText: "new", replace_all: true }] }, "replace_all"],
  ])("%s with %j is refused", async (name, args, argument) => {
    const { results, file } = await play([calling(name, args), "done"], {}, { f: "old" });
    expect(results[0]).toContain(`${name} has no argument "${argument}"`);
    expect(file("f")).toBe("old");
  });

  test.each([
    ["bash", { command: "printf new > f", description: "Replace it", cwd: "." }],
    ["bash", { command: "printf new > f", why: "To replace it", goal: "A new file" }],
    ["bash", { cmd: "printf new > f", env: null }],
    ["Write", { file_path: "f", content: "new", append: false }],
    ["functions.edit", { file_path: "f", old_string: "old", new_string: "new", replace_all: false }],
    [" edit\n", { path: "f", edits: '[{"old_text":"old","new_text":"new"}]' }],
  ])("%j with %j costs no turn", async (name, args) => {
    const { file } = await play([calling("read", { path: "f" }), calling(name, args), "done"], {}, { f: "old" });
    expect(file("f")).toBe("new");
  });

  test("another tool gets what it lacks, unless that changes the meaning or its schema is closed", async () => {
    const a = { a: { type: "string" } };
    const customTools = [tool("open", a), tool("closed", a, { additionalProperties: false })];
    const reply = batch(["open", { b: 1 }], ["open", { dry_run: true }], ["closed", { a: "x", description: "why" }]);
    const { results } = await play([reply, "done"], { customTools });
    expect(results).toEqual(['{"b":1}', expect.stringContaining('no argument "dry_run"'), '{"a":"x"}']);
  });

  test("a built-in tool that is given one more parameter takes it", async () => {
    const bash = { ...createBashToolDefinition("/"), ...tool("bash", { command: { type: "string" }, cwd: {} }) };
    const { results } = await play([calling("bash", { command: "x", cwd: "y" }), "done"], { customTools: [bash] });
    expect(results).toEqual(['{"command":"x","cwd":"y"}']);
  });
});

describe("values sent as text", () => {
  const list = { type: "array", items: { type: "string" } };
  const $defs = { Point: { type: "object", properties: { x: { type: "number" } } } };
  const send = async (schema, v) =>
    (await play([calling("t", { v }), "done"], { customTools: [tool("t", { v: schema }, { $defs })] })).results[0];

  test.each([
    [list, '["a","b"]', ["a", "b"]],
    [list, ' ["a\nb"] ', ["a\nb"]],
    [{ anyOf: [list, { type: "null" }] }, '["a"]', ["a"]],
    [{ anyOf: [list, { type: "string" }] }, '["a"]', '["a"]'],
    [{ $ref: "#/$defs/Point" }, '{"x":"1"}', { x: 1 }],
    [{ anyOf: [{ type: "array", items: { $ref: "#/$defs/Point" } }, { type: "null" }] }, '[{"x":1}]', [{ x: 1 }]],
  ])("%j reads %j as meant", async (schema, sent, meant) => {
    expect(JSON.parse(await send(schema, sent)).v).toEqual(meant);
  });

  test.each(["a, b", "['a', 'b']", '["a"', "a"])("%j does not become a list of one", async (sent) => {
    expect(await send(list, sent)).toContain("v must be array, but is a string");
  });
});

describe("tool names", () => {
  test("a name that is put right is still asked about", async () => {
    const { results, cwd } = await play([calling(" Bash", { command: "touch f" }), "done"], { ask: ["bash"] });
    expect([results[0], existsSync(join(cwd, "f"))]).toEqual([expect.stringContaining("needs approval"), false]);
  });

  test("another agent's name is answered with the tools that exist", async () => {
    const { results } = await play([calling("str_replace_editor"), "done"]);
    expect(results[0]).toContain("The tools are: read, bash, edit, write.");
  });
});

describe("a call written as text", () => {
  const written = '<tool_call>{"name":"write","arguments":{"path":"f","content":""}}</tool_call>';

  test("is corrected, and neither run nor taken for the answer", async () => {
    const { result, notes, cwd } = await play([written, "done"]);
    expect([result.text, notes, existsSync(join(cwd, "f"))]).toEqual(["done", ["pinion.text-call"], false]);
  });

  test("fails the run at the third in a row", async () => {
    const { result } = await play([written, written, written, "never"]);
    expect(result).toMatchObject({ status: "failed", turns: 3, error: expect.stringContaining("as text") });
  });

  test("is no answer at the turn limit", async () => {
    expect((await play([written], { runDefaults: { maxTurns: 1 } })).result.status).toBe("limit");
  });
});

describe("a failing call that repeats", () => {
  const missing = calling("read", { path: "missing" });
  const times = (count: number, replies: (n: number) => object[]) =>
    Array.from({ length: count }, (_, n) => replies(n)).flat();

  test("is pointed out at the third, and ends the run at the seventh", async () => {
    const { result, requests } = await play(times(9, () => [missing]));
    expect(requests.findIndex((request) => JSON.stringify(request).includes("has failed 3 times"))).toBe(3);
    expect(result).toMatchObject({ status: "limit", limit: "repeats", turns: 7 });
  });

  test.each([
    ["reads", () => calling("read", { path: "f" })],
    ["commands that only look", () => calling("bash", { command: "cat f" })],
    ["other failures", (n) => calling("read", { path: `gone-${n}` })],
    ["the same write", () => calling("write", { path: "g", content: "same" })],
  ])("also with %s in between", async (_what, between) => {
    const { result } = await play(
      times(9, (n) => [missing, between(n)]),
      {},
      { f: "" },
    );
    expect(result.limit).toBe("repeats");
  });

  test("also when its output tells how long it took", async () => {
    const { result } = await play(
      times(9, () => [calling("bash", { command: "echo 1 failed in 0.$RANDOM\\s; false" })]),
    );
    expect(result.limit).toBe("repeats");
  });

  test.each([
    ["a change in between", (n) => [missing, calling("write", { path: "g", content: `${n}` })]],
    ["a redirection in between", () => [missing, calling("bash", { command: "ls >> g" })]],
    ["a wait in between", () => [missing, calling("bash", { command: "sleep 0" })]],
    ["another error each time", () => [calling("bash", { command: "echo >> n; wc -l n; false" })]],
  ])("but not with %s", async (_what, replies) => {
    const { result, notes } = await play([...times(8, replies), "done"]);
    expect([result.status, notes]).toEqual(["completed", []]);
  });
});
