// The fakes are only worth their rejections. Each row spoils one accepted request in one way.
import { describe, expect, test } from "vitest";
import { toolCallsOf } from "../../src/ai/types/messages.ts";
import { result, user } from "../ai/fixtures.ts";
import { APIS } from "./fakes/server.ts";
import { connect, LOOK, look } from "./support.ts";

const set = (target, values) => Object.assign(target, values);
const item = (body, type) => body.input.find((found) => found.type === type);
const chatCall = (body) => body.messages[2].tool_calls[0];
const geminiCall = (body) => body.contents[1].parts.find((part) => part.functionCall);
const declared = (body) => body.tools[0].functionDeclarations[0];

const RULES = {
  "openai-completions": [
    ["a call without its result", (b) => b.messages.splice(3, 0, { role: "user", content: "x" })],
    ["a result without its call", (b) => b.messages.splice(2, 1)],
    ["missing reasoning_content", (b) => delete b.messages[2].reasoning_content],
    ["foreign signature", (b) => set(b.messages[2], { reasoning_content: "[other]" })],
    ["empty content", (b) => set(b.messages[1], { content: [] })],
    ["empty tools", (b) => set(b, { tools: [] })],
    ["bad id", (b) => set(chatCall(b), { id: "x".repeat(41) })],
    ["bad arguments", (b) => set(chatCall(b).function, { arguments: '{"at' })],
    ["bad role", (b) => set(b.messages[0], { role: "developer" })],
    ["bad effort", (b) => set(b, { reasoning_effort: "off" })],
    ["an image outside", (b) => set(b.messages[3], { content: [{ type: "image_url", image_url: {} }] })],
    ["reads only text", (b) => set(b.messages[1], { content: [{ type: "image_url", image_url: {} }] })],
    ["bad tool name", (b) => set(b.tools[0].function, { name: "a.b" })],
    ["bad tool schema", (b) => set(b.tools[0].function, { parameters: {} })],
  ],
  "openai-responses": [
    ["a call without its result", (b) => b.input.pop()],
    ["a result without its call", (b) => set(b.input.at(-1), { call_id: "other" })],
    ["missing signature", (b) => delete item(b, "reasoning").encrypted_content],
    ["foreign signature", (b) => set(b, { model: "gpt-5-mini" })],
    ["of another item", (b) => set(item(b, "reasoning"), { id: "rs_0" })],
    ["without its following item", (b) => b.input.splice(-2)],
    ["without its reasoning item", (b) => set(item(b, "function_call"), { id: "fc_1_after_rs_0" })],
    ["empty content", (b) => b.input.push({ role: "user", content: [] })],
    ["bad content type", (b) => b.input.push({ role: "assistant", content: [{ type: "input_text", text: "x" }] })],
    ["bad id", (b) => set(item(b, "function_call"), { call_id: "x".repeat(65) })],
    ["bad item id", (b) => set(item(b, "function_call"), { id: "toolu_1" })],
    ["below 16", (b) => set(b, { max_output_tokens: 1 })],
    ["bad effort", (b) => set(b.reasoning, { effort: "off" })],
    ['missing field "strict"', (b) => delete b.tools[0].strict],
    ["bad tool schema", (b) => set(b.tools[0].parameters, { anyOf: [] })],
  ],
  "anthropic-messages": [
    ["anthropic-version", (_, request) => delete request.headers["anthropic-version"]],
    ["a call without its result", (b) => b.messages[2].content.unshift({ type: "text", text: "x" })],
    ["a result without its call", (b) => b.messages.splice(1, 1)],
    ["missing signature", (b) => set(b.messages[1].content[0], { signature: "" })],
    ["foreign signature", (b) => set(b, { model: "claude-sonnet-4-5", thinking: undefined, output_config: undefined })],
    ["thinking was changed", (b) => set(b.messages[1].content[0], { thinking: "x" })],
    ["different conversation", (b) => set(b, { system: "Other.", thinking: undefined })],
    ["different conversation", (b) => set(b, { tools: [], thinking: undefined })],
    [
      "different conversation",
      (b) => set(b, { messages: b.messages.with(0, { role: "user", content: "x" }), thinking: undefined }),
    ],
    ["left out", (b) => set(b, { thinking: undefined }).messages[1].content.unshift(b.messages[1].content[0])],
    ["empty text block", (b) => b.messages[2].content.push({ type: "text", text: " " })],
    ["empty content", (b) => set(b.messages[0], { content: [] })],
    ["bad id", (b) => set(b.messages[1].content.at(-1), { id: "functions.look:0" })],
    [
      "repeated id",
      (b) =>
        b.messages.push(b.messages[1], {
          role: "user",
          content: [{ ...b.messages[2].content[0], cache_control: undefined }],
        }),
    ],
    ["bad thinking type", (b) => set(b, { thinking: { type: "disabled" } })],
    ["temperature", (b) => set(b, { temperature: 0 })],
    ...[1023, 8192].map((budget_tokens) => [
      "bad thinking budget",
      (b) =>
        set(b, { model: "claude-sonnet-4-5", output_config: undefined, thinking: { type: "enabled", budget_tokens } }),
    ]),
    ["cache marks", (b) => set(b, { system: Array(5).fill({ type: "text", text: "x", cache_control: {} }) })],
    ["must end with a user", (b) => b.messages.push({ role: "assistant", content: "x" })],
    ["bad tool schema", (b) => set(b.tools[0].input_schema, { oneOf: [] })],
  ],
  "google-generative-ai": [
    ["a call without its result", (b) => b.contents.splice(2, 0, b.contents[0])],
    ["a result without its call", (b) => b.contents.splice(1, 1)],
    ["straight after a user turn", (b) => b.contents.shift()],
    ["missing signature", (b) => delete geminiCall(b).thoughtSignature],
    ["foreign signature", (b) => set(geminiCall(b), { thoughtSignature: "b3RoZXI=" })],
    [
      "of another part",
      (b) => b.contents[1].parts.push({ text: "x", thoughtSignature: geminiCall(b).thoughtSignature }),
    ],
    ["empty parts", (b) => set(b.contents[0], { parts: [] })],
    ["empty text block", (b) => set(b.contents[0], { parts: [{ text: "" }] })],
    ["bad role", (b) => set(b.contents[1], { role: "assistant" })],
    ["bad thinking level", (b) => set(b.generationConfig, { thinkingConfig: { thinkingLevel: "MAX" } })],
    ["bad thinking budget", (b) => set(b.generationConfig, { thinkingConfig: { thinkingBudget: 30_000 } })],
    ["bad tool name", (b) => set(declared(b), { name: "1st" })],
    ["bad tool schema", (b) => set(declared(b), { parameters: { additionalProperties: false } })],
  ],
};

const COMMON = [
  ["wrong path", (_, request) => set(request, { path: `/v1${request.path}` })],
  ["Incorrect API key", (_, request) => set(request, { headers: { "content-type": "application/json" } })],
  ["content-type", (_, request) => set(request.headers, { "content-type": "text/plain" })],
  ["unknown field", (b) => set(b, { novelty: 1 })],
  ["lone surrogate", (b) => set(b, { tools: ["\ud83d"] })],
];

describe.each(APIS)("the fake of %s", (api) => {
  test.each([...COMMON, ...RULES[api]])("rejects: %s", async (rule, spoil) => {
    const { ask, requests, rejections, origin } = await connect(api, [{ thinking: "Hm.", calls: [look("a")] }]);
    const context = { systemPrompt: "Be brief.", messages: [user("go")], tools: [LOOK] };
    const reply = await ask(context);
    await ask({ ...context, messages: [user("go"), reply, result(toolCallsOf(reply)[0].id)] });
    expect(rejections).toEqual([]);

    const {
      path,
      body,
      headers: { host: _host, connection: _connection, "content-length": _length, ...headers },
    } = requests[1];
    const request = { path, headers };
    spoil(body, request);
    const { ok } = await fetch(origin + request.path, {
      method: "POST",
      headers: request.headers,
      body: JSON.stringify(body),
    });
    expect([ok, rejections]).toEqual([false, [expect.stringContaining(rule)]]);
  });
});
