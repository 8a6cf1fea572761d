import { expect, test } from "vitest";
import { result, user } from "./fixtures.ts";
import { events, image, stored, wire } from "./native.ts";

const usage = {
  input_tokens: 60,
  output_tokens: 5,
  input_tokens_details: { cached_tokens: 20, cache_write_tokens: 30 },
};
const stream = (...output: object[]) =>
  events(
    ...output.flatMap((item, output_index) =>
      ["added", "done"].map((step) => ({ type: `response.output_item.${step}`, output_index, item })),
    ),
    { type: "response.completed", response: { status: "completed", output, usage } },
  );
const reasoning = {
  type: "reasoning",
  id: "rs_1",
  summary: [{ type: "summary_text", text: "hm" }],
  encrypted_content: "E",
};
const content = [{ type: "output_text", text: "ok", annotations: [] }];
const message = { type: "message", id: "msg_1", role: "assistant", status: "completed", phase: "commentary", content };
const functionCall = { type: "function_call", id: "fc_1", call_id: "c1", name: "read", arguments: '{"a":1}' };
const ok = stream(message);
const { open, answer, sent } = wire("openai-responses", "gpt-5.5", ok);

test.each([
  ["o3", undefined, "low"],
  ["gpt-5", undefined, "minimal"],
  ["gpt-5.1", undefined, "none"],
  ["gpt-5.1", "max", "high"],
  ["gpt-5.4", "minimal", "low"],
  ["gpt-5.5-pro", "low", "medium"],
  ["gpt-6-astra", "max", "max"],
  ["gpt-5.2-codex", undefined, "low"],
  ["gpt-5.3-codex", undefined, "none"],
  ["gpt-6-luna", undefined, "none"],
  ["gpt-6-sol", undefined, "none"],
  ["gpt-6.1-terra", undefined, "none"],
  ["gpt-6.1-sol", undefined, "low"],
  ["gpt-6-astra", undefined, "low"],
] as const)("%s at level %s asks for %s", async (id, level, effort) => {
  const { body } = await sent({ id }, { reasoning: level, temperature: 0 });
  expect([body.reasoning.effort, body.temperature, body.store]).toEqual([effort, undefined, false]);
});

test("items are stored as Pi stores them, and go back whole", async () => {
  const { ask, requests } = await open([stream(reasoning, message, functionCall), ok]);
  const reply = await ask();
  expect(reply.content).toEqual([
    { type: "thinking", thinking: "hm", thinkingSignature: JSON.stringify(reasoning) },
    { type: "text", text: "ok", textSignature: '{"v":1,"id":"msg_1","phase":"commentary"}' },
    { type: "toolCall", id: "c1|fc_1", name: "read", arguments: { a: 1 } },
  ]);
  expect(reply.usage).toMatchObject({ input: 10, output: 5, cacheRead: 20, cacheWrite: 30 });
  await ask(stored(user("hi"), reply, { ...result("c1|fc_1"), content: [image] }));
  const output = { type: "function_call_output", call_id: "c1", output: [{ type: "input_image" }] };
  expect(requests[1]?.body.input.slice(1)).toMatchObject([reasoning, message, functionCall, output]);
});

test("another model gets neither the reasoning nor the ids that are paired with it", async () => {
  const reply = await answer(stream(reasoning, message, functionCall));
  const { text } = await sent({ id: "gpt-5.4" }, {}, stored(user("hi"), reply, result("c1|fc_1", "out")));
  expect(text.match(/rs_1|msg_1|fc_1|"c1"/g)).toEqual(['"c1"', '"c1"']);
});

test("reasoning that the server cannot decrypt is dropped, for one more try", async () => {
  const refused = { status: 400, error: { code: "invalid_encrypted_content", message: "no" } };
  const { ask, requests } = await open([stream(reasoning, functionCall), refused, refused, ok]);
  const reply = await ask(stored(user("hi"), await ask(), result("c1|fc_1", "out")));
  expect(reply.stopReason).toBe("error");
  expect(requests.map(({ text }) => /rs_1|fc_1/.test(text))).toEqual([false, true, false]);
});

test("an Azure key goes in its own header", async () => {
  const { headers } = await sent({ api: "azure-openai-responses" }, { apiKey: "key" });
  expect([headers["api-key"], headers.authorization]).toEqual(["key", undefined]);
});

test.each([
  [{ type: "response.incomplete", response: { incomplete_details: { reason: "max_output_tokens" } } }, "length"],
  [{ type: "response.incomplete", response: { incomplete_details: { reason: "content_filter" } } }, "refusal"],
  [{ type: "response.failed", response: { error: { code: "context_length_exceeded", message: "long" } } }, "overflow"],
  [{ type: "error", code: "insufficient_quota", message: "spent" }, "quota"],
  [{ type: "response.created", response: {} }, "transient"],
])("%j ends as %s", async (last, outcome) => {
  const reply = await answer(events(last));
  expect(reply.failure?.kind ?? reply.stopReason).toBe(outcome);
});

const second = { ...functionCall, id: "fc_2", call_id: "c2", arguments: '{"a":2}' };
const output = [reasoning, message, functionCall, second];
const DELTAS = [
  ["reasoning_summary_text", "hm"],
  ["output_text", "ok"],
  ["function_call_arguments", functionCall.arguments],
  ["function_call_arguments", second.arguments],
];
const begun = output.flatMap((item, output_index) => {
  const [kind, delta] = DELTAS[output_index];
  return [
    { type: "response.output_item.added", output_index, item: { ...item, arguments: "", summary: [], content: [] } },
    { type: `response.${kind}.delta`, output_index, item_id: item.id, delta },
  ];
});
const ended = output.map((item, output_index) => ({ type: "response.output_item.done", output_index, item }));
const completed = { type: "response.completed", response: { output } };
const late = [...begun, ...ended, completed];
let serial = 0;
const rewritten = (change: Record<string, () => unknown>) =>
  JSON.parse(JSON.stringify(late), (key, value) => (change[key] ? change[key]() : value));
const none = () => undefined;
const fresh = () => `x${serial++}`;

test.each(
  Object.entries({
    "items that all finish at the end": late,
    "no index": rewritten({ output_index: none }),
    "no index and no item ids": rewritten({ output_index: none, id: none, item_id: none }),
    "one index": rewritten({ output_index: () => 0 }),
    "one id": rewritten({ id: () => "x", item_id: () => "x" }),
    "ids that change": rewritten({ id: fresh, item_id: fresh, call_id: fresh }),
    "no index and ids that change": rewritten({ output_index: none, id: fresh, item_id: fresh, call_id: fresh }),
    "only finished items": [...ended.map((each) => ({ ...each, output_index: 0 })), completed],
    "items that finish twice": [...begun, ...ended, ...ended, completed],
    "arguments only in their own last event": [
      ...begun.map(({ delta, ...rest }: { type: string; delta?: string }) =>
        rest.type.includes("arguments")
          ? { ...rest, type: "response.function_call_arguments.done", arguments: delta }
          : { ...rest, delta },
      ),
      { ...completed, response: { output: output.map((item) => ({ ...item, arguments: "" })) } },
    ],
    "calls only in the last event": [...begun.slice(0, 4), completed],
    "text and calls only in the last event": [...begun.slice(0, 2), completed],
  }),
)("a stream with %s gives each item once, with its own content", async (_name, list) => {
  expect((await answer(events(...list))).content).toMatchObject([
    { thinking: "hm", thinkingSignature: expect.stringContaining('"encrypted_content":"E"') },
    { text: "ok", textSignature: expect.stringContaining("commentary") },
    { arguments: { a: 1 } },
    { arguments: { a: 2 } },
  ]);
});
