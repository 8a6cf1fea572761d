import fc from "fast-check";
import { expect, test } from "vitest";
import { repairHistory } from "../../src/ai/repair.ts";
import type { Message } from "../../src/ai.ts";
import { assistant, bodyFor, call, connect, hello, modelAt, result, user } from "./fixtures.ts";

const tool = { name: "read", description: "Reads", parameters: { type: "object", properties: {} } };
const image = { type: "image", data: "AAAA", mimeType: "image/png" } as const;
const sent = async (messages: Message[], overrides = {}) => (await bodyFor({ messages }, overrides)).messages;

test("the default request", async () => {
  const { ask, requests } = await connect(["ok"]);
  await ask(
    { systemPrompt: "Be brief", tools: [tool], messages: [user("go"), assistant([call("a")]), result("a")] },
    { apiKey: "key", reasoning: "high" },
  );
  expect(requests[0]).toMatchObject({ path: "/v1/chat/completions", headers: { authorization: "Bearer key" } });
  expect(requests[0]?.body).toEqual({
    model: "m1",
    stream: true,
    stream_options: { include_usage: true },
    store: false,
    max_completion_tokens: 4096,
    reasoning_effort: "high",
    tools: [{ type: "function", function: tool }],
    messages: [
      { role: "system", content: "Be brief" },
      { role: "user", content: "go" },
      {
        role: "assistant",
        content: null,
        tool_calls: [{ id: "a", type: "function", function: { name: "read", arguments: "{}" } }],
      },
      { role: "tool", content: "a", tool_call_id: "a" },
    ],
  });
});

test.each([
  [{ maxTokensField: "max_tokens" }, { max_tokens: 4096 }],
  [{ supportsDeveloperRole: true }, { messages: [{ role: "developer" }, {}] }],
  [{ thinkingFormat: "openrouter" }, { reasoning: { effort: "low" } }],
  [{ thinkingFormat: "deepseek" }, { thinking: { type: "enabled" }, reasoning_effort: "low" }],
  [
    { thinkingFormat: "chat-template", chatTemplateKwargs: { on: { $var: "thinking.enabled" }, n: 1 } },
    { chat_template_kwargs: { on: true, n: 1 } },
  ],
  [{ thinkingTokenBudgetField: "thinking_budget" }, { thinking_budget: 2048 }],
  [{ promptCacheKeyMode: "enabled" }, { prompt_cache_key: "s1" }],
  [
    { cacheControlFormat: "anthropic" },
    { messages: Array(2).fill({ content: [{ cache_control: { type: "ephemeral" } }] }) },
  ],
] as const)("compat %j", async (compat, fields) => {
  expect(
    await bodyFor({ systemPrompt: "p", ...hello }, { compat }, { reasoning: "low", sessionId: "s1" }),
  ).toMatchObject(fields);
});

test("the output limit fits in the context", async () => {
  const body = await bodyFor({ messages: [user("word ".repeat(1600))] }, { contextWindow: 8000, maxTokens: 16_000 });
  expect(body.max_completion_tokens).toBeGreaterThan(5000);
  expect(body.max_completion_tokens).toBeLessThan(6000);
});

test("results follow their calls in the calls' order, and nothing broken is sent", async () => {
  const half = assistant([{ type: "text", text: "half" }, call("x")], { stopReason: "aborted" });
  const turn = assistant([call("a"), call("b"), call("c")]);
  const messages = await sent([
    user("go"),
    result("stray"),
    half,
    result("x"),
    turn,
    result("c"),
    user("and"),
    result("a"),
    result("a", "again"),
  ]);
  expect(messages.map(({ content }) => content)).toEqual([
    "go",
    null,
    "a",
    expect.stringContaining("interrupted"),
    "c",
    "and",
  ]);
});

test("lone surrogates are replaced, and text that only looks like one is kept", async () => {
  const messages = await sent([user("\ud83d 😀 \\ud83d"), assistant([call("a", { text: "\udc00" })])]);
  expect(messages[0].content).toBe("\ufffd 😀 \\ud83d");
  expect(messages[1].tool_calls[0].function.arguments).toBe('{"text":"\ufffd"}');
});

test("a result's images follow all the results, or become a note", async () => {
  const history = [assistant([call("a"), call("b")]), { ...result("a"), content: [image] }, result("b")];
  expect(await sent(history)).toMatchObject([
    {},
    { role: "tool" },
    { role: "tool" },
    { role: "user", content: [{}, { image_url: { url: "data:image/png;base64,AAAA" } }] },
  ]);
  expect(await sent(history, { input: ["text"] })).toMatchObject([
    {},
    { content: expect.stringContaining("only text") },
    {},
  ]);
});

test("later system messages fold into the first", async () => {
  const body = await bodyFor({
    systemPrompt: "one",
    messages: [user("go"), { role: "system", content: "two", toolsAdded: [tool], timestamp: 0 }],
  });
  expect(body).toMatchObject({ messages: [{ content: "one\n\ntwo" }, { role: "user" }], tools: [{ function: tool }] });
});

test("a message changed in place is not sent stale", async () => {
  const { ask, requests } = await connect(["ok", "ok"]);
  const args = { list: ["old"] };
  const messages = [assistant([call("a", args)]), result("a")];
  await ask({ messages });
  args.list[0] = "new";
  await ask({ messages });
  expect(requests.map(({ text }) => /old|new/.exec(text)?.[0])).toEqual(["old", "new"]);
});

test("a prompt or a tool changed in place is not sent stale", async () => {
  const { ask, requests } = await connect(["ok", "ok", "ok"]);
  const parameters = { type: "object", properties: { mode: { enum: ["a"] } } };
  const toolsAdded = [{ name: "t", description: "T", parameters }];
  const system = { role: "system", content: "old", toolsAdded, timestamp: 0 };
  for (const change of [
    () => {},
    () => parameters.properties.mode.enum.push("b"),
    () => Object.assign(system, { content: "new" }),
  ]) {
    change();
    await ask({ messages: [system, ...hello.messages] });
    expect(requests.at(-1).body.messages[0].content).toBe(system.content);
    expect(requests.at(-1).body.tools[0].function.parameters).toEqual(parameters);
  }
});

test("onPayload may change or replace the body, for that request only", async () => {
  const { ask, requests } = await connect(["ok", "ok", "ok"]);
  await ask(hello, { onPayload: (payload) => void Object.assign(payload.messages[0], { content: "changed" }) });
  await ask(hello, { onPayload: async () => ({ messages: [{ content: "replaced" }] }) });
  await ask(hello);
  expect(requests.map(({ body }) => body.messages[0].content)).toEqual(["changed", "replaced", "hi"]);
});

test("any history is repaired into paired, unique calls, and only grows at the end", () => {
  const id = fc.constantFrom("a", "b", "", "f:0", "call_2");
  const stopReason = fc.constantFrom("toolUse", "error");
  const message = fc.oneof(
    fc.string().map(user),
    id.map((each) => result(each)),
    fc.tuple(fc.array(id), stopReason).map(([ids, stop]) =>
      assistant(
        ids.map((each) => call(each)),
        { stopReason: stop },
      ),
    ),
  );
  const repair = (messages: Message[]) => repairHistory(modelAt(""), { messages }).messages;
  fc.assert(
    fc.property(fc.array(message), fc.array(message), (past, future) => {
      const before = repair(past);
      const after = repair([...past, assistant([call("a")]), ...future]);
      expect(after.slice(0, before.length)).toEqual(before);
      const waiting: string[] = [];
      const seen = new Set<string>();
      for (const turn of after) {
        expect(turn.role === "toolResult" ? turn.toolCallId : undefined).toBe(waiting.shift());
        if (turn.role !== "assistant") continue;
        for (const block of turn.content.filter((each) => each.type === "toolCall")) {
          expect(seen.has(block.id)).toBe(false);
          seen.add(block.id);
          waiting.push(block.id);
        }
      }
      expect(waiting).toEqual([]);
    }),
  );
});

test("an empty user message is never sent empty, which strict servers refuse", async () => {
  const messages = [user(""), assistant([{ type: "text", text: "?" }]), { ...user(""), content: [] }];
  expect((await sent(messages)).map(({ content }: { content: unknown }) => content)).toEqual([
    "(empty)",
    "?",
    "(empty)",
  ]);
});
