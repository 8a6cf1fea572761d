import { expect, test } from "vitest";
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
