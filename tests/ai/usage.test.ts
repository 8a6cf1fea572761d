import { expect, test } from "vitest";
import { answerTo, connect } from "./fixtures.ts";
import { events } from "./native.ts";

test.each([
  ["thinking only in the total", { total_tokens: 150 }, [100, 50, 0, 0]],
  ["that and a cache", { total_tokens: 150, prompt_tokens_details: { cached_tokens: 60 } }, [40, 50, 60, 0]],
  [
    "Claude's names",
    { total_tokens: 110, cache_read_input_tokens: 20, cache_creation_input_tokens: 70 },
    [10, 10, 20, 70],
  ],
  ["a write among the details", { prompt_tokens_details: { cache_creation_input_tokens: 70 } }, [30, 10, 0, 70]],
  ["a cache beside the prompt", { total_tokens: 170, cache_read_input_tokens: 60 }, [100, 10, 60, 0]],
  ["a cache larger than the prompt", { total_tokens: 110, cache_creation_input_tokens: 900 }, [100, 10, 0, 900]],
])("a chat's usage with %s counts each token once", async (_name, more, expected) => {
  const { usage } = await answerTo({ text: "ok", usage: { prompt_tokens: 100, completion_tokens: 10, ...more } });
  expect([usage.input, usage.output, usage.cacheRead, usage.cacheWrite]).toEqual(expected);
});

test.each([
  [{ input_tokens: 0, cache_read_input_tokens: 0 }, [500, 40]],
  [{ input_tokens: 0, cache_read_input_tokens: 540 }, [0, 540]],
])("Anthropic's last usage %j leaves the prompt counted", async (last, expected) => {
  const raw = events(
    { type: "message_start", message: { usage: { input_tokens: 500, cache_read_input_tokens: 40 } } },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { ...last, output_tokens: 7 } },
    { type: "message_stop" },
  );
  const { usage } = await (await connect([raw], { api: "anthropic-messages" })).ask();
  expect([usage.input, usage.cacheRead, usage.output]).toEqual([...expected, 7]);
});
