import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { frame, toolCall } from "../support/chat-server.ts";
import { eventually, jsonLines, world } from "../support/cli.ts";
import { isRunning } from "../support/processes.ts";

test.each([
  ["a wrong key", { status: 401, error: "bad key" }, 1, /bad key/],
  ["a lasting overload", { status: 503 }, 4, /503/],
  ["a spent quota", { status: 429, error: { type: "insufficient_quota", message: "spent" } }, 1, /spent/],
  ["a wait that is too long", { status: 429, headers: { "retry-after": "3600" } }, 1, /3600 s/],
  ["empty replies", { text: " " }, 4, /empty/],
  ["only reasoning", { thinking: "hm" }, 4, /only reasoning/],
  ["a refusal", { text: "no", finish: "content_filter" }, 1, /content_filter|refus/],
  ["a cut-off answer", { text: "half", finish: "length" }, 1, /cut off/],
  ["calls that are always cut off", { ...toolCall("write", '{"path":"a'), finish: "length" }, 3, /cut off/],
])("%s fails with exit code 1, in JSON mode too", async (_, reply, attempts, cause) => {
  const w = await world(Array(8).fill(reply));
  expect(await w.run("-p", "go")).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(cause) });
  expect(w.requests).toHaveLength(attempts);
  const { code, stdout } = await w.run("-p", "go", "--mode", "json");
  expect([code, jsonLines(stdout).at(-1).result.status]).toEqual([1, "failed"]);
});

test("half of a broken stream is neither printed nor sent back", async () => {
  const w = await world([{ raw: frame({ content: "HALF" }) }, "whole", "again"]);
  expect((await w.run("-p", "go")).stdout).toBe("whole\n");
  await w.run("-c", "-p", "more");
  expect(w.requests[1].text).toBe(w.requests[0].text);
  expect(w.requests[2].text).not.toContain("HALF");
});

test("a stalled stream is retried", async () => {
  const w = await world([{ text: "…", hang: true }, "ok"]);
  w.settings({ httpIdleTimeoutMs: 1000 });
  expect((await w.run("-p", "go")).stdout).toBe("ok\n");
});

test("JSON mode writes a header, then events that carry deltas only", async () => {
  const w = await world([toolCall("bash", { command: "echo hi" }), "a\u2028b"]);
  const { stdout } = await w.run("--mode", "json", "go");
  const [header, ...events] = jsonLines(stdout);
  expect(header).toMatchObject({ type: "session", version: 3, cwd: w.cwd });
  const updates = events.filter(({ type }) => type === "message_update");
  expect(updates[0].assistantMessageEvent).toEqual({
    type: "toolcall_start",
    contentIndex: 0,
    id: "call_1_0",
    toolName: "bash",
  });
  expect(stdout).not.toMatch(/"partial"|\u2028/);
  expect(events.at(-1).result).toMatchObject({
    status: "completed",
    text: "a\u2028b",
    turns: 2,
    usage: { input: 200, output: 20 },
  });
  expect(events.at(-1).result.usage.cost.total).toBeCloseTo(0.0006, 10);
});

test("a slow reader gets all of a large answer", async () => {
  const w = await world(["x".repeat(5_000_000)]);
  expect((await w.shell("pinion -p go | { sleep 0.5; wc -c; }")).stdout.trim()).toBe("5000001");
});

test("a reader that leaves ends the run quietly", async () => {
  const w = await world([{ raw: Array(2000).fill(frame({ content: "x".repeat(1000) })), hang: true }]);
  expect((await w.shell("pinion --mode json go | head -1 >/dev/null")).stderr).toBe("");
});

test.runIf(existsSync("/dev/full"))("an answer that cannot be written is a failure", async () => {
  const w = await world(["ok"]);
  expect(await w.shell("pinion -p go >/dev/full")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("ENOSPC"),
  });
});

test.each([
  ["SIGHUP", 129],
  ["SIGINT", 130],
  ["SIGTERM", 143],
] as const)("%s stops the command's children, saves, and exits with %i", async (signal, exitCode) => {
  const w = await world([toolCall("bash", { command: "sleep 60 & echo $! > pid.tmp; mv pid.tmp pid; wait" })]);
  const { child, done } = w.start("-p", "go");
  child.stdin.end();
  await eventually(() => existsSync(w.path("pid")));
  child.kill(signal);
  expect((await done).code).toBe(exitCode);
  await eventually(() => !isRunning(Number(w.read("pid"))));
  expect(jsonLines(w.read(w.sessionFiles()[0])).at(-1).message).toMatchObject({ role: "toolResult", isError: true });
});

test("the variables that hold keys stay out of the model's shell, unless a setting passes them", async () => {
  const env = toolCall("bash", { command: "env" });
  const w = await world([env, "ok"]);
  w.agentFile("models.json", { providers: { mock: { ...w.provider, apiKey: "$OWN_KEY" } } });
  w.settings({ shellPassEnv: ["GROQ_API_KEY"] });
  Object.assign(w.env, { OWN_KEY: "hush-1", OPENAI_API_KEY: "hush-2", PINION_TOKEN: "hush-3", GROQ_API_KEY: "passed" });
  await w.run("-p", "go");
  expect(w.requests[1].text).toMatch(/GROQ_API_KEY=passed/);
  expect(w.requests[1].text).not.toContain("hush");
});
