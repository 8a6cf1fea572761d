import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { COUNT, rpc } from "./support.ts";

async function calling(tool: object = COUNT) {
  const r = await rpc([toolCall("count", { n: 3 }), "ok"]);
  r.send({ type: "register_tools", tools: [tool] }, { type: "new_session" }, { type: "prompt", message: "go" });
  return { ...r, request: await r.next("tool_request") };
}
const failedWith = (text: string) => ({
  isError: true,
  result: { content: [{ text: expect.stringContaining(text) }] },
});

test("a client's tool outlives a change of session, and only its first answer counts", async () => {
  const r = await calling();
  expect(r.request).toMatchObject({ toolName: "count", args: { n: 3 } });
  for (const content of ["no such n", "again"])
    r.send({ type: "tool_response", id: r.request.id, content, isError: true });
  expect(await r.next("tool_execution_end")).toMatchObject(failedWith("no such n"));
});

test("a timeout ends the call, and the client is told", async () => {
  const r = await calling({ ...COUNT, timeoutMs: 20 });
  expect((await r.next("tool_cancel")).id).toBe(r.request.id);
  expect(await r.next("tool_execution_end")).toMatchObject(failedWith("no answer within 20 ms"));
});

test("an abort ends the call", async () => {
  const r = await calling();
  await r.data("abort");
  expect(await r.next("tool_execution_end")).toMatchObject(failedWith("aborted"));
});

test("closing stdin fails the call, and the run goes on", async () => {
  const r = await calling();
  r.child.stdin.end();
  expect(await r.next("tool_execution_end")).toMatchObject(failedWith("disconnected"));
  expect((await r.next("agent_settled")).result.text).toBe("ok");
});

test("an answer that was sent just before stdin closed is used", async () => {
  const r = await calling();
  r.send({ type: "tool_response", id: r.request.id, content: "three" });
  r.child.stdin.end();
  expect(await r.next("tool_execution_end")).toMatchObject({ isError: false });
});

test("a tool that the flags forbid is refused, not left out in silence", async () => {
  const r = await rpc([], "--exclude-tools", "bash");
  expect((await r.ask("register_tools", { tools: [{ ...COUNT, name: "bash" }] })).error).toMatch(/"bash" is excluded/);
});
