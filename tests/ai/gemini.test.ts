import { expect, test } from "vitest";
import { assistant, bodyFor, call, result, user } from "./fixtures.ts";
import { events, image, stored, wire } from "./native.ts";

const usageMetadata = {
  promptTokenCount: 30,
  cachedContentTokenCount: 20,
  candidatesTokenCount: 2,
  thoughtsTokenCount: 3,
};
const stream = (end: object, ...parts: object[]) =>
  events(...parts.map((part) => ({ candidates: [{ content: { parts: [part] } }] })), {
    candidates: [end],
    usageMetadata,
  });
const STOP = { finishReason: "STOP" };
const ok = stream(STOP, { text: "ok" });
const { open, answer, sent } = wire("google-generative-ai", "gemini-3.5-flash", ok);
const foreign = stored(
  user("hi"),
  assistant([call("a"), call("b")]),
  { ...result("a"), content: [image] },
  result("b"),
);
const SKIP = "skip_thought_signature_validator";

test.each([
  ["gemini-2.5-flash", undefined, { thinkingBudget: 0 }],
  ["gemini-2.5-pro", undefined, { thinkingBudget: 1024 }],
  ["gemini-2.5-pro", "high", { thinkingBudget: 16_384, includeThoughts: true }],
  ["gemini-3.5-flash", undefined, { thinkingLevel: "MINIMAL" }],
  ["gemini-3.1-pro-preview", "minimal", { thinkingLevel: "LOW", includeThoughts: true }],
  ["gemini-pro-latest", "max", { thinkingLevel: "HIGH", includeThoughts: true }],
] as const)("%s at level %s", async (id, reasoning, config) => {
  const { body, path, headers } = await sent({ id }, { reasoning, apiKey: "key" });
  expect([path, headers["x-goog-api-key"]]).toEqual([`/v1/models/${id}:streamGenerateContent?alt=sse`, "key"]);
  expect(body.generationConfig.thinkingConfig).toEqual(config);
});

test("each signature goes back on its own part", async () => {
  const parts = [
    { text: "hm", thought: true },
    { text: "so", thoughtSignature: "QQ==" },
    { functionCall: { id: "a", name: "read", args: {} }, thoughtSignature: "Qg==" },
    { functionCall: { id: "b", name: "read", args: {} } },
    { text: "", thoughtSignature: "Qw==" },
  ];
  const { ask, requests } = await open([stream(STOP, ...parts), ok]);
  const reply = await ask();
  expect(reply).toMatchObject({ stopReason: "toolUse", usage: { input: 10, cacheRead: 20, output: 5 } });
  await ask(stored(user("hi"), reply, result("a"), result("b")));
  expect(requests[1]?.body.contents[1]).toEqual({ role: "model", parts });
});

test("another model's step gets the stand-in signature, on both endpoints", async () => {
  const { contents } = (await sent({}, {}, foreign)).body;
  expect(contents[1].parts.map((part) => part.thoughtSignature)).toEqual([SKIP, undefined]);
  expect(contents[2].parts).toMatchObject([{ functionResponse: { id: "a", parts: [{ inlineData: {} }] } }, {}]);
  const { messages } = await bodyFor(foreign, { id: "gemini-3.5-flash" });
  expect(messages[1].tool_calls.map((sentCall) => sentCall.extra_content?.google.thought_signature)).toEqual([
    SKIP,
    undefined,
  ]);
});

test("Gemini 2.5 gets a result's images after all the results", async () => {
  const { contents } = (await sent({ id: "gemini-2.5-pro" }, {}, foreign)).body;
  expect(contents.slice(1).map(({ parts }) => parts.flatMap(Object.keys))).toEqual([
    ["functionCall", "functionCall"],
    ["functionResponse", "functionResponse"],
    ["text", "inlineData"],
  ]);
});

test("an answer is continued with its token", async () => {
  const { ask, requests } = await open([
    stream({ finishReason: "CONTINUATION", continuationToken: "T" }, { text: "all " }),
    ok,
  ]);
  expect(await ask()).toMatchObject({
    stopReason: "stop",
    content: [{ text: "all ok" }],
    usage: { output: 10, reasoning: 6 },
  });
  expect(requests[1]?.body).toEqual({ ...requests[0]?.body, continuationToken: "T" });
});

test.each([
  [stream({ finishReason: "FUNCTION_CALL" }, { functionCall: { name: "read" } }), "toolUse"],
  [stream({ finishReason: "MAX_TOKENS" }), "length"],
  [stream({ finishReason: "IMAGE_SAFETY" }), "refusal"],
  [events({ promptFeedback: { blockReason: "OTHER" } }), "refusal"],
  [stream({ finishReason: "MALFORMED_FUNCTION_CALL" }), "transient"],
  [stream({ finishReason: "LANGUAGE" }), "request"],
])("ending %# is classed", async (raw, outcome) => {
  const reply = await answer(raw);
  expect(reply.failure?.kind ?? reply.stopReason).toBe(outcome);
});
