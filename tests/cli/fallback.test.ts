import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { jsonLines, world } from "../support/cli.ts";

const busy = { status: 503, error: "busy" };
const modelsOf = (requests) => requests.map(({ body }) => body.model);

test("a fallback takes over when retries run out, says so, and only for that run", async () => {
  const w = await world([busy, busy, "stand-in", "own"]);
  w.settings({ retry: { baseDelayMs: 1, maxRetries: 1 } });
  const events = jsonLines((await w.run("--mode", "json", "go", "--fallback-model", "wren,heron")).stdout);
  expect(events.filter(({ type }) => type === "model_fallback")).toEqual([
    { type: "model_fallback", from: "mock/wren-1", to: "mock/heron-2", errorMessage: expect.stringContaining("busy") },
  ]);
  expect(events.at(-1).result).toMatchObject({ status: "completed", text: "stand-in", turns: 1 });
  await w.run("-c", "-p", "again");
  expect(modelsOf(w.requests)).toEqual(["wren-1", "wren-1", "heron-2", "wren-1"]);
});

test.each([
  ["a spent quota", { status: 429, error: { type: "insufficient_quota", message: "spent" } }, ["wren-1", "heron-2"]],
  ["a wrong key", { status: 401 }, ["wren-1"]],
])("with the setting, %s tries %j and then fails", async (_, reply, tried) => {
  const w = await world([reply, reply]);
  w.settings({ fallbackModels: ["heron"] });
  expect([(await w.run("-p", "go")).code, modelsOf(w.requests)]).toEqual([1, tried]);
});

test.each([
  ["mock/heron-2", ["high", "low", "high"]],
  ["mock/wren-1", ["high", "high", "high"]],
])("after a fallback the session has its thinking level back, though the settings give %s one", async (name, sent) => {
  const w = await world([busy, "stand-in", "own"]);
  w.settings({ retry: { maxRetries: 0 }, modelThinkingLevels: { [name]: "low" } });
  await w.run("--model", "wren", "--thinking", "high", "--fallback-model", "heron", "-p", "go", "again");
  expect(w.requests.map(({ body }) => body.reasoning_effort)).toEqual(sent);
});

const sentWith = (requests) => requests.map(({ body }) => `${body.model}:${body.reasoning_effort}`);
const OWN = ["--model", "wren:high"];

test("a fallback has the thinking level in its name, and the session keeps its own", async () => {
  const w = await world([busy, "stand-in", "own"]);
  w.settings({ retry: { maxRetries: 0 } });
  await w.run(...OWN, "--fallback-model", "heron:low", "-p", "go", "again");
  expect(sentWith(w.requests)).toEqual(["wren-1:high", "heron-2:low", "wren-1:high"]);
});

const FALLBACK = ["--fallback-model", "heron:low"];
const ATTEMPTS = ["--verify", "false", "--verify-rounds", "0", "--attempt-models"];
const work = toolCall("bash", { command: "true" });
const long = { ...work, text: "word ".repeat(2000), usage: { prompt_tokens: 127_000, completion_tokens: 10 } };

test.each([
  ["a fallback", FALLBACK, [busy, work], [], "wren-1:high"],
  ["a fallback that has compacted", FALLBACK, [busy, work, long, "summary"], [], "wren-1:high"],
  ["a second attempt", [...ATTEMPTS, "wren:medium,heron:low"], ["wrong", work], [], "wren-1:high"],
  ["an attempt's fallback", [...FALLBACK, ...ATTEMPTS, "wren:medium"], [busy, work], [], "wren-1:high"],
  ["a fallback that is then chosen", FALLBACK, [busy, work], ["--model", "heron:low"], "heron-2:low"],
])("a session that was killed in %s goes on with its own model", async (name, flags, replies, chosen, own) => {
  const w = await world([...replies, { hang: true }, "ok", "ok"], { contextWindow: 128_000 });
  w.settings({ retry: { maxRetries: 0 }, compaction: { keepRecentTokens: 100 } });
  const killed = w.start(...OWN, ...flags, "-p", "go");
  killed.child.stdin.end();
  await w.received(replies.length + 1);
  killed.child.kill("SIGKILL");
  await killed.done;
  expect(w.read(w.sessionFiles()[0]).includes('"type":"compaction"')).toBe(name.includes("compacted"));
  await w.run(...chosen, "-c", "-p", "again");
  await w.run("-c", "-p", "once more");
  expect(sentWith(w.requests).slice(-3)).toEqual(["heron-2:low", own, own]);
});
