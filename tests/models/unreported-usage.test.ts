import { expect, test } from "vitest";
import { type ChatReply, frame, toolCall } from "../support/chat-server.ts";
import { jsonLines, world } from "../support/cli.ts";
import { collector } from "../support/collector.ts";

/** 10,000 tokens, which cost $0.10. */
const content = "four".repeat(10_000);
const cut = { raw: frame({ content }) };
const bare = { raw: frame({ content }, "stop") };
const task = toolCall("task", { prompt: "Look" });
const events = (stdout: string, type: string) => jsonLines(stdout).filter((event) => event.type === type);

test.each<[string, string, ChatReply[]]>([
  ["--max-cost", "cost", []],
  ["--budget", "budget", []],
  ["--max-cost", "cost", [task]],
])("%s counts replies that the server cuts (%#)", async (flag, limit, first) => {
  const w = await world([...first, cut, toolCall("bash", { command: "true" }), cut, "never"]);
  const { spans, env } = await collector();
  Object.assign(w.env, env);
  const { stdout } = await w.run("--mode", "json", "--otel", "--tools", "+task", flag, "0.15", "go");
  const [{ result }] = events(stdout, "agent_settled");
  expect(result).toMatchObject({ status: "limit", limit });
  expect(result.usage.output).toBeGreaterThanOrEqual(10_000);
  const requests = spans.filter(({ name }) => name.startsWith("chat"));
  const traced = requests.reduce((sum, { attributes }) => sum + attributes["pinion.usage.cost"], 0);
  expect(traced).toBeCloseTo(result.usage.cost.total, 9);
});

test("an aborted reply is paid for, also after a restart, and a refused request is not", async () => {
  const w = await world([{ status: 503 }, { text: content, hang: true }, "never"]);
  const { child, output, done } = w.start("--mode", "json", "go");
  child.stdout.on("data", () => output.stdout.includes("text_delta") && !child.killed && child.kill("SIGINT"));
  child.stdin.end();
  const replies = events((await done).stdout, "message_end").filter(({ message }) => message.usage);
  expect(replies.map(({ message }) => message.usage.output)).toEqual([0, 10_000]);
  expect((await w.run("-c", "--budget", "0.1", "-p")).code).toBe(3);
  expect(w.requests).toHaveLength(2);
});

test.each<[string, ChatReply[], string[]]>([
  ["a subtask", [task, bare], ["--tools", "+task"]],
  ["the first of two subtasks", [{ toolCalls: Array(2).fill(task.toolCalls?.[0]) }, bare], ["--tools", "+task"]],
  ["an attempt", [bare], ["--verify", "false", "--verify-rounds", "0", "--attempts", "3"]],
])("under a cost limit, no request follows a reply without usage in %s", async (_where, replies, flags) => {
  const w = await world([...replies, "never"]);
  const { code, stderr } = await w.run(...flags, "--max-cost", "5", "-p", "go");
  expect(code).toBe(1);
  expect(stderr).toContain("the cost limit cannot be kept");
  expect(w.requests).toHaveLength(replies.length);
});

test("a budget runs out over runs whose one reply has no usage, and stays spent", async () => {
  const w = await world([bare, "never"]);
  expect((await w.run("--budget", "0.1", "-p", "one", "two")).code).toBe(3);
  expect((await w.run("-c", "--budget", "0.1", "-p", "three")).code).toBe(3);
  expect(w.requests).toHaveLength(1);
});
