import { expect, test } from "vitest";
import { connect } from "./fixtures.ts";

const usage = { input_tokens: 5, output_tokens: 2 };
const args = { a: 1 };

test.each(
  Object.entries({
    "anthropic-messages": {
      type: "message",
      content: [
        { type: "text", text: "ok" },
        { type: "tool_use", id: "c", name: "read", input: args },
      ],
      stop_reason: "tool_use",
      usage,
    },
    "openai-responses": {
      status: "completed",
      error: null,
      output: [
        { type: "message", id: "m", content: [{ type: "output_text", text: "ok" }] },
        { type: "function_call", call_id: "c", name: "read", arguments: JSON.stringify(args) },
      ],
      usage,
    },
    "google-generative-ai": [
      { candidates: [{ content: { parts: [{ text: "ok" }] } }] },
      {
        candidates: [{ content: { parts: [{ functionCall: { name: "read", args } }] }, finishReason: "STOP" }],
        usageMetadata: { promptTokenCount: 5, candidatesTokenCount: 2 },
      },
    ],
  }),
)("%s reads a reply that comes as plain JSON", async (api, body) => {
  const { ask } = await connect([{ raw: JSON.stringify(body, null, 1) }], { api });
  expect(await ask()).toMatchObject({
    stopReason: "toolUse",
    content: [{ text: "ok" }, { name: "read", arguments: args }],
    usage: { input: 5, output: 2 },
  });
});
