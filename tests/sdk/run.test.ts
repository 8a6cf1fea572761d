import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { contentText } from "../../src/index.ts";
import { never, toolCall } from "../support/chat-server.ts";
import { eventually, world } from "../support/cli.ts";
import { calling, scriptedSession } from "../support/sdk.ts";

const step = calling("bash", { command: "true" });
const overloaded = { error: "busy", failure: { kind: "transient" as const } };
const priced = { traits: { cost: { input: 100_000, output: 0, cacheRead: 0, cacheWrite: 0 } } };
const settledIn = (events) => events.filter(({ type }) => type === "agent_settled");

test("a run's events can be read with for await, and end in its one result", async () => {
  const { session, events } = await scriptedSession([overloaded, step, "done"]);
  const run = session.run("go");
  const read = [];
  for await (const event of run) read.push(event);
  expect(read).toEqual(events);
  expect(settledIn(read)).toEqual([{ type: "agent_settled", aborted: false, result: await run }]);
  expect(await run).toMatchObject({ status: "completed", text: "done", turns: 2 });
});

test("a failure is a result, and the run can be taken up again", async () => {
  const { session } = await scriptedSession([{ text: "half", error: "no" }, "whole"]);
  expect(await session.run("go")).toMatchObject({ status: "failed", text: "", error: "no" });
  expect((await session.continue()).text).toBe("whole");
  await expect(session.continue()).rejects.toThrow("nothing to continue");
});

test.each([
  ["in the same tick", (session) => session.abort()],
  ["by dispose", (session) => session.dispose()],
])("a run that is aborted %s settles once, and keeps its prompt", async (_, stop) => {
  const { session, events, read } = await scriptedSession([never]);
  const run = session.run("KEPT");
  stop(session);
  expect((await run).status).toBe("aborted");
  expect(settledIn(events)).toMatchObject([{ aborted: true }]);
  expect(read(session.sessionFile)).toContain("KEPT");
});

test("a signal aborts the wait before a retry", async () => {
  const { session } = await scriptedSession([{ error: "busy", failure: { kind: "transient", retryAfterMs: 50_000 } }]);
  const controller = new AbortController();
  session.subscribe(({ type }) => type === "auto_retry_start" && controller.abort());
  expect((await session.run("go", { signal: controller.signal })).status).toBe("aborted");
});

test.each([
  ["an empty prompt", " ", {}],
  ["a limit that cannot trip", "go", { maxCost: Number.NaN }],
  ["a part of a turn", "go", { maxTurns: 1.5 }],
  ["a schema with a slip", "go", { outputSchema: { type: "strng" } }],
  ["a reference to nothing", "go", { outputSchema: { $ref: "#/$defs/gone" } }],
])("%s is refused before any event", async (_, text, options) => {
  const { session, events } = await scriptedSession(["ok"]);
  await expect(session.run(text, options)).rejects.toMatchObject({ name: "UsageError" });
  expect(events).toEqual([]);
  expect((await session.run("go")).text).toBe("ok");
});

test("a prompt during a run must say how to queue, and then joins that run", async () => {
  const { session, events } = await scriptedSession(["one", "two"]);
  const run = session.run("go");
  await expect(session.prompt("again")).rejects.toThrow("already running");
  await session.prompt("again", { streamingBehavior: "followUp" });
  expect([(await run).text, settledIn(events).length]).toEqual(["two", 1]);
  expect(events.filter(({ type }) => type === "queue_update").map(({ followUp }) => followUp)).toEqual([["again"], []]);
});

test("the turn limit stops a run that wants more, and only such a run", async () => {
  const { session, requests } = await scriptedSession([step, step, step, "done"], { runDefaults: { maxTurns: 2 } });
  expect(await session.run("go")).toMatchObject({ status: "limit", limit: "turns", turns: 2 });
  expect(requests).toHaveLength(2);
  expect(await session.continue()).toMatchObject({ status: "completed", turns: 2 });
});

test("no request starts once the cost limit is reached, not even a retry", async () => {
  const usage = { input: 1 };
  const { session, requests } = await scriptedSession(
    [...Array(7).fill({ ...step, usage }), { ...overloaded, usage }],
    priced,
  );
  expect(await session.run("go", { maxCost: 0.8 })).toMatchObject({ status: "limit", limit: "cost" });
  expect(requests).toHaveLength(8);
});

test("the time limit kills the command, exits with 3, and leaves a session that continues", async () => {
  const w = await world([toolCall("bash", { command: "echo $$ > pid; sleep 60" }), "ok"]);
  expect(await w.run("-p", "go", "--max-time", "1.5s")).toEqual({
    code: 3,
    stdout: "",
    stderr: expect.stringContaining("1.5 s"),
  });
  await eventually(() => !existsSync(`/proc/${w.read("pid").trim()}/fd/0`));
  expect((await w.run("-c", "-p", "more")).stdout).toBe("ok\n");
});

const submit = (args) => calling("submit_result", args);
const tree = { $defs: { node: { type: "array", items: { $ref: "#/$defs/node" } } }, $ref: "#/$defs/node" };

test.each([
  [{ type: "object", properties: { n: { type: "integer" } }, required: ["n"] }, { n: "3" }, { n: 3 }, { n: 3 }],
  [{ type: "array", items: { type: "string" } }, { result: "a" }, { result: ["a"] }, ["a"]],
  [{ type: ["boolean", "null"] }, {}, { result: null }, null],
  [tree, { result: [[1]] }, { result: [[], [[]]] }, [[], [[]]]],
])("the output for %j is corrected, then returned as given", async (outputSchema, wrong, right, output) => {
  const { session } = await scriptedSession([submit(wrong), "just text", submit(right)]);
  expect(await session.run("go", { outputSchema })).toMatchObject({
    status: "completed",
    output,
    text: JSON.stringify(output),
    turns: 3,
  });
  expect(session.getActiveToolNames()).not.toContain("submit_result");
});

test.each([
  ["text", "never a call"],
  ["wrong results", toolCall("submit_result", { result: "many" })],
])("a model that gives only %s fails with an empty stdout", async (_, reply) => {
  const w = await world(Array(9).fill(reply));
  const result = await w.run(
    "-p",
    "go",
    "--no-tools",
    "--output-schema",
    w.write("schema.json", '\ufeff// a count\r\n{ "type": "integer" }'),
  );
  expect(result).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("no valid result") });
  expect(w.requests).toHaveLength(4);
});

test("the user's command waits for the run to end, and then joins the next prompt", async () => {
  const during = async () => {
    await session.executeBash("echo $((6*7))");
    await session.executeBash("echo hidden", undefined, { excludeFromContext: true });
    return step;
  };
  const { session, requests } = await scriptedSession([during, "one", "two"]);
  await session.prompt("go");
  await session.prompt("again");
  const seen = requests.map(({ messages }) => messages.map(({ content }) => contentText(content)).join());
  expect(seen.map((text) => [text.includes("\n42"), text.includes("hidden")])).toEqual([
    [false, false],
    [false, false],
    [true, false],
  ]);
});
