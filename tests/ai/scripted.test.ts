import { expect, test } from "vitest";
import { createScriptedModel, streamReply } from "../../src/ai.ts";
import { hello, modelAt } from "./fixtures.ts";

test("a reply streams as starts, deltas and ends", async () => {
  const { model, stream } = createScriptedModel([{ thinking: "hm", text: "ok", toolCalls: [{ name: "f" }] }]);
  const types: string[] = [];
  for await (const { type } of stream(model, hello)) types.push(type);
  const blocks = ["thinking", "text", "toolcall"].flatMap((kind) => [`${kind}_start`, `${kind}_delta`, `${kind}_end`]);
  expect(types).toEqual(["start", ...blocks, "done"]);
});

test("a script sees the request, can fail, and says when it has run out", async () => {
  const { model, stream, requests } = createScriptedModel([
    async ({ systemPrompt }) => systemPrompt,
    { failure: { kind: "transient" } },
  ]);
  const ask = () => stream(model, { ...hello, systemPrompt: "echo" }).result();
  expect((await ask()).content).toEqual([{ type: "text", text: "echo" }]);
  expect(await ask()).toMatchObject({ stopReason: "error", failure: { kind: "transient" } });
  expect((await ask()).errorMessage).toContain("no reply for request 3");
  expect(requests[0]?.messages).toEqual(hello.messages);
});

test("an abort ends a reply that is still waiting", async () => {
  const { model, stream } = createScriptedModel([() => new Promise(() => {})]);
  expect((await stream(model, hello, { signal: AbortSignal.timeout(1) }).result()).stopReason).toBe("aborted");
});

test("arguments can be read while they arrive", async () => {
  let early: unknown;
  const message = await streamReply(modelAt(""), hello, {}, (reply) => {
    const call = reply.startCall("write");
    reply.callArguments(call, '{"path":"a.t');
    early = call.block.arguments;
    reply.callArguments(call, 'xt"}');
  }).result();
  expect(early).toEqual({ path: "a.t" });
  expect(message.content).toMatchObject([{ arguments: { path: "a.txt" } }]);
});
