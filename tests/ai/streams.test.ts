import fc from "fast-check";
import { expect, test } from "vitest";
import { toolCallsOf } from "../../src/ai.ts";
import { ending, event, frame, toolCall } from "../support/chat-server.ts";
import { answerTo, assistant, call, connect, result, user } from "./fixtures.ts";

const piece = (index?: number, id?: string, name?: string, args?: unknown) =>
  frame({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
const [A, B] = ['{"n":1}', '{"n":2}'];
const _ = undefined;

test.each(
  Object.entries({
    "one index": [piece(0, "a", "f", A), piece(0, "b", "f", B)],
    "no index or id": [piece(_, _, "f", A), piece(_, "", "f", B)],
    "one id": [piece(0, "a", "f", A), piece(1, "a", "f", B)],
    "one id and one index": [piece(0, "a", "f"), piece(0, _, _, A), piece(0, "a", "f"), piece(0, _, _, B)],
    "an id that changes": [piece(0, "a", "f", '{"n"'), piece(0, "x", "", ":1}"), piece(1, "b", "f", B)],
    "a name in every piece": [
      piece(0, "a", "f", '{"n"'),
      piece(0, "a", "f", ":1}"),
      piece(0, "a", "f", ""),
      piece(1, "b", "f", B),
    ],
    "a name and a new id in every piece": [
      piece(0, "a", "f", ""),
      piece(0, "x", "f", '{"n"'),
      piece(0, "y", "f", ":1}"),
      piece(1, "b", "f", B),
    ],
    "empty arguments before the real ones": [piece(0, "a", "f", "{}"), piece(0, _, _, A), piece(1, "b", "f", B)],
    "a late name": [piece(0, "a", "f", A), piece(1, "b"), piece(1, _, "f", B)],
    "an index for each piece": [piece(0, "a", "f", '{"n"'), piece(1, _, _, ":1}"), piece(2, "b", "f", B)],
    "an echo": [piece(0, "a", "f", A), piece(0, "a", "f", A), piece(1, "b", "f", B)],
    "object arguments": [piece(0, "functions.f:0", "f", { n: 1 }), piece(1, "b", "f", { n: 2 })],
    "interleaving and text": [
      piece(0, "a", "f"),
      piece(1, "b", "f"),
      frame({ content: "x" }),
      piece(1, _, _, B),
      piece(0, _, _, A),
    ],
    "interleaving by id": [piece(_, "a", "f"), piece(_, "b", "f"), piece(_, "a", _, A), piece(_, "b", _, B)],
  }),
)("calls sent with %s are the calls that the model meant", async (_name, frames) => {
  const message = await answerTo({ raw: frames.join("") + ending("stop") });
  const calls = toolCallsOf(message);
  expect(message.stopReason).toBe("toolUse");
  expect(calls.map((each) => [each.name, each.arguments])).toEqual([
    ["f", { n: 1 }],
    ["f", { n: 2 }],
  ]);
  expect(new Set(calls.map(({ id }) => id).filter((id) => /^[\w-]+$/.test(id))).size).toBe(2);
});

test.each([
  ["a name in pieces", [piece(0, "a", "wr"), piece(0, _, "ite"), piece(0, _, _, '{"s":"{}"}')]],
  ["a brace under a new id", ['{"s":"', "{}", '"}'].map((json, at) => piece(0, `id${at}`, "write", json))],
])("%s does not start another call", async (_name, frames) => {
  const message = await answerTo({ raw: frames.join("") + ending("stop") });
  expect(toolCallsOf(message)).toMatchObject([{ name: "write", arguments: { s: "{}" } }]);
});

test("an event that nests too deeply is refused", async () => {
  const raw = piece(0, "a", "f", { n: "deep" }).replace('"deep"', "[".repeat(20_000) + "]".repeat(20_000));
  expect((await answerTo({ raw: raw + ending("stop") })).errorMessage).toMatch(/deeper than the limit of 256/);
});

test("an id from an earlier turn is replaced", async () => {
  const { ask } = await connect([{ toolCalls: [{ name: "f", id: "call_2" }] }]);
  const message = await ask({ messages: [user("go"), assistant([call("call_2")]), result("call_2")] });
  expect(toolCallsOf(message)[0]?.id).toBe("call_3");
});

test.each([
  ['{"path":"a","content":"hal', "length", /cut off/],
  ["", "length", /cut off/],
  ["{path: 1}", "tool_calls", /not valid JSON/],
  ["[1]", "tool_calls", /not an array/],
  [`{"a":${"[".repeat(300)}${"]".repeat(300)}}`, "tool_calls", /deeper/],
])("unusable arguments are marked, not guessed (%#)", async (args, finish, problem) => {
  const [made] = toolCallsOf(await answerTo({ ...toolCall("f", args), finish }));
  expect(made?.arguments).toEqual({});
  expect(made?.argumentsError).toMatch(problem);
});

test.each(["", "null", null])("%j is no arguments, and null is no text", async (args) => {
  const { content } = await answerTo({ raw: frame({ content: null }) + piece(0, "a", "f", args) + ending() });
  expect(content).toEqual([{ type: "toolCall", id: "a", name: "f", arguments: {} }]);
});

test("the last usage counts, split and priced", async () => {
  const last = {
    prompt_tokens: 100,
    completion_tokens: 10,
    total_tokens: 115,
    prompt_tokens_details: { cached_tokens: 40 },
    completion_tokens_details: { reasoning_tokens: 5 },
  };
  const { usage } = await answerTo({
    raw: event({ usage: { prompt_tokens: 7, completion_tokens: 1 } }) + frame({ content: "a" }) + ending("stop", last),
  });
  expect(usage).toMatchObject({ input: 60, cacheRead: 40, output: 15, reasoning: 5, totalTokens: 115 });
  expect(usage.cost.total).toBeCloseTo(110 / 1e6, 12);
});

test.each([
  ["an early end", "", "transient"],
  ["a cut event", 'data: {"choices":[{"del', "transient"],
  ["a damaged event", `data: {oops\n\n${ending()}`, "transient"],
  ["an error chunk", event({ error: { message: "busy", code: 502 } }) + ending(), "transient"],
  ["an error event", 'event: error\ndata: {"type":"invalid_request_error","message":"no"}\n\n', "request"],
  ["a bare error", '{\n "error": {"code": 400, "message": "no"}\n}', "request"],
  ["an overflow", event({ error: { type: "exceed_context_size_error", message: "full" } }), "overflow"],
  ["a filter", ending("content_filter"), "refusal"],
  ["a refusal", frame({ refusal: "No." }) + ending(), "refusal"],
  ["a broken finish", ending("network_error"), "transient"],
  ["an unknown finish", ending("surprise"), "request"],
])("%s fails the reply", async (_name, tail, kind) => {
  expect(await answerTo({ raw: frame({ content: "half" }) + tail })).toMatchObject({
    stopReason: "error",
    failure: { kind },
  });
});

test.each([
  ["no finish reason", { raw: `${frame({ content: "ok" })}data: [DONE]\n\n` }],
  ["no end marker or last blank line", { raw: frame({ content: "ok" }, "stop").trimEnd() }],
  ["a connection left open", { raw: frame({ content: "ok" }) + ending(), hang: true }],
  ["silence after the finish", { raw: frame({ content: "ok" }, "stop"), hang: true }],
  [
    "plain JSON",
    { raw: JSON.stringify({ choices: [{ message: { content: "ok" }, finish_reason: "stop" }] }, null, 1) },
  ],
])("a reply with %s is whole", async (_name, reply) => {
  expect(await answerTo(reply, { timeoutMs: 700 })).toMatchObject({ stopReason: "stop", content: [{ text: "ok" }] });
});

test("reasoning state goes back unchanged, and only to its maker", async () => {
  const extra = { google: { thought_signature: "sig" } };
  const detail = { type: "reasoning.text", index: 0 };
  const raw =
    frame({ reasoning_content: "a", reasoning_details: [{ ...detail, text: "a" }] }) +
    frame({ reasoning_content: "b", reasoning_details: [{ ...detail, text: "b", signature: "s" }] }) +
    frame({ tool_calls: [{ id: "c", function: { name: "f", arguments: "{}" }, extra_content: extra }] }) +
    ending();
  const { ask, requests, model } = await connect([{ raw }, "ok", "ok"]);
  const messages = [user("go"), await ask(), result("c")];
  await ask({ messages });
  expect(requests[1]?.body.messages[1]).toMatchObject({
    reasoning_content: "ab",
    reasoning_details: [{ ...detail, text: "ab", signature: "s" }],
    tool_calls: [{ extra_content: extra }],
  });
  model.id = "other";
  await ask({ messages });
  expect(requests[2]?.text).not.toMatch(/reasoning|extra_content/);
});

test("a stream cut at any bytes gives the same message", async () => {
  let raw: Uint8Array[] = [];
  const { ask } = await connect(Array(200).fill(() => ({ raw })));
  const text = fc.string({ unit: "grapheme", minLength: 1 });
  const cuts = fc.array(fc.nat(), { maxLength: 12 });
  const property = fc.asyncProperty(
    text,
    text,
    fc.constantFrom("\n", "\r\n", "\r"),
    cuts,
    async (thinking, said, lineEnd, at) => {
      const frames = `\ufeff${frame({ reasoning: thinking })}: hi\n\n${frame({ content: said })}${piece(0, "a", "f", JSON.stringify({ said }))}${ending()}`;
      const bytes = Buffer.from(frames.replaceAll("\n", lineEnd));
      const edges = [0, ...at.map((cut) => cut % bytes.length).sort((a, b) => a - b)];
      raw = edges.map((edge, index) => bytes.subarray(edge, edges[index + 1]));
      expect(await ask()).toMatchObject({
        stopReason: "toolUse",
        content: [{ thinking }, { text: said }, { arguments: { said } }],
        usage: { totalTokens: 110 },
      });
    },
  );
  await fc.assert(property, { numRuns: 60 });
});
