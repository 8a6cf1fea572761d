import { expect, test } from "vitest";
import { assistant, call, hello, result, user } from "./fixtures.ts";
import { events, image, readTool, stored, wire } from "./native.ts";

const stream = (stop_reason: string, ...blocks: object[][]) =>
  events(
    {
      type: "message_start",
      message: { usage: { input_tokens: 10, cache_read_input_tokens: 20, cache_creation_input_tokens: 30 } },
    },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: { input_tokens: null, output_tokens: 5 } },
    { type: "message_stop" },
  );
const text = (words: string) => [
  { type: "text", text: "" },
  { type: "text_delta", text: words },
];
const thought = (signature: string) => [
  { type: "thinking", thinking: "" },
  { type: "signature_delta", signature },
];
const use = (id: string, name = "read", partial_json = "{}") => [
  { type: "tool_use", id, name, input: {} },
  { type: "input_json_delta", partial_json },
];
const ok = stream("end_turn", text("ok"));
const { open, answer, sent } = wire("anthropic-messages", "claude-opus-5-5", ok);
const signatures = ({ text: body }) => [...body.matchAll(/"signature":"(\w+)"/g)].map((found) => found[1]);

test.each([
  ["claude-sonnet-4-20250514", "high", { type: "enabled", budget_tokens: 16_384 }, undefined, undefined],
  ["claude-3-7-sonnet-latest", undefined, { type: "disabled" }, undefined, 0.5],
  ["claude-sonnet-4-6", "minimal", { type: "adaptive" }, "low", undefined],
  ["claude-opus-4-6", "xhigh", { type: "adaptive" }, "max", undefined],
  ["anthropic/claude-opus-4.7", undefined, { type: "disabled" }, undefined, undefined],
  ["claude-fable-5-1", undefined, { type: "adaptive" }, "low", undefined],
] as const)("%s at level %s", async (id, reasoning, thinking, effort, temperature) => {
  const { body, path, headers } = await sent({ id }, { reasoning, temperature: 0.5, apiKey: "key" });
  expect([path, headers["x-api-key"], headers.authorization]).toEqual(["/v1/messages", "key", undefined]);
  expect(body.thinking).toMatchObject(thinking);
  expect([body.output_config?.effort, body.temperature]).toEqual([effort, temperature]);
});

test("thinking, redacted thinking and parallel calls go back as they came", async () => {
  const first = stream("tool_use", thought("S1"), [{ type: "redacted_thinking", data: "R" }], use("a"), use("b"));
  const { ask, requests } = await open([first, ok]);
  const reply = await ask();
  expect(reply.usage).toMatchObject({ input: 10, output: 5, cacheRead: 20, cacheWrite: 30 });
  await ask(stored(user("hi"), reply, result("b"), { ...result("a"), content: [image] }));
  expect(requests[1]?.body.messages.slice(1)).toMatchObject([
    {
      content: [
        { type: "thinking", thinking: "", signature: "S1" },
        { type: "redacted_thinking", data: "R" },
        { id: "a" },
        { id: "b" },
      ],
    },
    {
      content: [
        { tool_use_id: "a", content: [{ type: "image" }] },
        { tool_use_id: "b", cache_control: { type: "ephemeral" } },
      ],
    },
  ]);
});

test.each([
  ["prompt", "hi", { systemPrompt: "New" }],
  ["tool list", "hi", { tools: [readTool] }],
  ["earlier message", "A summary", {}],
])("a changed %s drops the thinking before it, and keeps what comes after", async (_, prompt, change) => {
  const { ask, requests } = await open([
    stream("tool_use", thought("S1"), use("a")),
    stream("tool_use", thought("S2"), use("b")),
    ok,
  ]);
  const history = [user(prompt), await ask(), result("a")];
  history.push(await ask({ ...stored(...history), ...change }), result("b"));
  await ask({ ...stored(...history), ...change });
  expect(requests.map(signatures)).toEqual([[], [], ["S2"]]);
});

test("a refused signature is left out once and for all", async () => {
  const refused = { status: 400, error: "messages.1.content.0: The block is bound to a different conversation" };
  const { ask, requests } = await open([stream("end_turn", thought("S1"), text("a")), refused, ok, ok]);
  const history = [user("hi"), await ask(), user("more")];
  await ask(stored(...history, await ask(stored(...history)), user("again")));
  expect(requests.map(signatures)).toEqual([[], ["S1"], [], []]);
});

test("thinking by budget waits for the end of a turn that another model began", async () => {
  const turn = [user("hi"), assistant([call("functions.read:0")]), result("functions.read:0")];
  const ask = (context) => sent({ id: "claude-haiku-4-5" }, { reasoning: "low" }, context);
  const { body } = await ask(stored(...turn));
  expect([body.thinking.type, body.messages[1].content[0].id]).toEqual(["disabled", "call_1"]);
  const later = await ask(stored(...turn, assistant([{ type: "text", text: "done" }]), user("next")));
  expect(later.body.thinking.type).toBe("enabled");
});

test("a paused turn is resumed, and both requests are counted", async () => {
  const { ask, requests } = await open([stream("pause_turn", text("one")), stream("end_turn", text("two"))]);
  expect(await ask()).toMatchObject({
    stopReason: "stop",
    content: [{ text: "one" }, { text: "two" }],
    usage: { output: 10, totalTokens: 130 },
  });
  expect(requests[1]?.body.messages[1]).toEqual({ role: "assistant", content: [{ type: "text", text: "one" }] });
});

test("stop reasons", async () => {
  const cut = await answer(stream("max_tokens", use("a", "read", "")));
  expect(cut).toMatchObject({
    stopReason: "length",
    content: [{ argumentsError: expect.stringContaining("cut off") }],
  });
  expect((await answer(stream("refusal"))).errorMessage).toMatch(/refused.*Reword/);
  expect((await answer(stream("novel", text("a")))).stopReason).toBe("error");
});

test("a tool whose name and schema would be refused is still offered and called", async () => {
  const variant = (kind: string, extra: object) => ({
    properties: { kind: { const: kind }, ...extra },
    required: ["kind", ...Object.keys(extra)],
  });
  const parameters = {
    anyOf: [variant("a", { list: { type: "array" } }), { $ref: "#/$defs/b" }],
    $defs: { b: variant("b", {}) },
  };
  const { ask, requests } = await open([({ body }) => stream("tool_use", use("a", body.tools[0].name))]);
  const reply = await ask({ ...hello, tools: [{ name: "db.query", description: "", parameters }] });
  expect(reply.content).toMatchObject([{ name: "db.query" }]);
  expect(requests[0]?.body.tools[0].name).toMatch(/^[\w-]+$/);
  expect(requests[0]?.body.tools[0].input_schema).toEqual({
    type: "object",
    properties: { kind: { anyOf: [{ const: "a" }, { const: "b" }] }, list: { type: "array", items: {} } },
    required: ["kind"],
    $defs: parameters.$defs,
  });
});
