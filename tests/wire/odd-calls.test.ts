// Gateways and local servers send calls in shapes that the vendors do not. Each row reshapes the same two calls.
import { expect, test } from "vitest";
import { toolCallsOf } from "../../src/ai/types/messages.ts";
import { callIdOf, connect, look } from "./support.ts";

/** Edits the JSON text of every event. */
const rewriting = (pattern, replacement) => (events) =>
  events.map((event) => JSON.parse(JSON.stringify(event).replace(pattern, replacement)));
const without = (pattern) => (events) => events.filter((event) => !pattern.test(JSON.stringify(event)));
const renumbering = (pattern, field) => {
  let serial = 0;
  return rewriting(pattern, (found) => `"${field}":"changed_${serial++}",${found}`);
};
const inserting =
  (pattern, ...more) =>
  (events) =>
    events.toSpliced(
      events.findLastIndex((event) => pattern.test(JSON.stringify(event))),
      0,
      ...more,
    );
const asObject = (events) =>
  rewriting(/"arguments":("\{.*?\}")/g, (_, json) => `"arguments":${JSON.parse(json)}`)(events);

const SHAPES = {
  "openai-completions": {
    "one index": rewriting('"index":1', '"index":0'),
    "no index": rewriting(/"tool_calls":\[\{"index":\d,/, '"tool_calls":[{'),
    "an id that changes": renumbering(/"function":\{"arguments"/, "id"),
    "text in between": inserting(/"arguments"/, { choices: [{ index: 0, delta: { content: "and" } }] }),
    "a plain stop": rewriting('"finish_reason":"tool_calls"', '"finish_reason":"stop"'),
    "object arguments": (events) => {
      const places = ["a", "b"];
      return rewriting(
        '"arguments":""',
        () => `"arguments":{"at":"${places.shift()}"}`,
      )(without(/"function":\{"arguments"/)(events));
    },
  },
  "openai-responses": {
    "one index": rewriting('"output_index":1', '"output_index":0'),
    "no index": rewriting(/"output_index":\d,/, ""),
    "an id that changes": (events) =>
      events.map((event, at) => (event.item_id ? { ...event, item_id: `changed_${at}` } : event)),
    "no deltas": without(/function_call_arguments/),
    "only finished items": without(/function_call_arguments|output_item.added/),
    "only the final response": without(/function_call_arguments|output_item/),
    "object arguments": (events) => asObject(without(/function_call_arguments/)(events)),
    "interleaved pieces": (events) => {
      const rank = ({ type }) =>
        ["created", "added", "delta", "arguments.done", "item.done", "completed"].findIndex((end) =>
          type.endsWith(end),
        );
      return events.toSorted((a, b) => rank(a) - rank(b));
    },
  },
  "anthropic-messages": {
    "one index": rewriting('"index":1', '"index":0'),
    "no index": rewriting(/,"index":\d/, ""),
    "a plain stop": rewriting('"stop_reason":"tool_use"', '"stop_reason":"end_turn"'),
    "no block stops": without(/content_block_stop/),
    "text in between": inserting(
      /input_json_delta/,
      { type: "content_block_start", index: 2, content_block: { type: "text", text: "and" } },
      { type: "content_block_stop", index: 2 },
    ),
    "object arguments": (events) => {
      const places = ["a", "b"];
      return rewriting('"input":{}', () => `"input":{"at":"${places.shift()}"}`)(without(/input_json_delta/)(events));
    },
  },
  "google-generative-ai": {
    "no ids": rewriting(/,"id":"\w+"/, ""),
    "text in between": inserting(/functionCall/, { candidates: [{ content: { parts: [{ text: "and" }] } }] }),
    "one chunk": (events) => {
      const parts = events.flatMap(({ candidates }) => candidates[0].content.parts ?? []);
      return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] }];
    },
  },
};
const ROWS = Object.entries(SHAPES).flatMap(([api, shapes]) => Object.entries(shapes).map((shape) => [api, ...shape]));

test.each(ROWS)("%s: calls with %s are the calls that the model meant", async (api, _, reshape) => {
  let changed = false;
  const edit = (events) => {
    const reshaped = reshape(events);
    changed = JSON.stringify(reshaped) !== JSON.stringify(events);
    return reshaped;
  };
  const reply = await (await connect(api, [{ calls: [look("a"), look("b")], edit }])).ask();
  const calls = toolCallsOf(reply);
  expect([changed, reply.stopReason]).toEqual([true, "toolUse"]);
  expect(calls.map((call) => [call.name, call.arguments])).toEqual([
    ["look", { at: "a" }],
    ["look", { at: "b" }],
  ]);
  expect(new Set(calls.map(callIdOf)).size).toBe(2);
});
