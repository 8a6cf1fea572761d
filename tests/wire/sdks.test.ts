import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import fc from "fast-check";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { APIS, KEY } from "./fakes/server.ts";
import { callIdOf, connect, RUNS } from "./support.ts";

const messages = [{ role: "user", content: "hi" }];
const joined = (blocks, field) => blocks.map((block) => block[field] ?? "").join("");
const openai = (baseURL) => new OpenAI({ baseURL, apiKey: KEY, maxRetries: 0 });

/** Each vendor's reading of one stream, in common terms. `input` counts cached tokens too. */
const READERS = {
  async "openai-completions"({ baseUrl }, model) {
    const stream = openai(baseUrl).chat.completions.stream({
      model,
      messages,
      stream_options: { include_usage: true },
    });
    const {
      choices: [{ message, finish_reason }],
      usage,
    } = await stream.finalChatCompletion();
    return {
      text: message.content ?? "",
      thinking: "",
      calls: (message.tool_calls ?? []).map(({ id, function: call }) => [id, call.name, JSON.parse(call.arguments)]),
      cutOff: finish_reason === "length",
      usage: [usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.completion_tokens],
    };
  },
  async "openai-responses"({ baseUrl }, model) {
    const stream = openai(baseUrl).responses.stream({
      model,
      input: messages,
      include: ["reasoning.encrypted_content"],
    });
    const { output, status, usage } = await stream.finalResponse();
    return {
      text: joined(
        output.flatMap(({ content }) => content ?? []),
        "text",
      ),
      thinking: joined(
        output.flatMap(({ summary }) => summary ?? []),
        "text",
      ),
      calls: output
        .filter(({ call_id }) => call_id)
        .map((call) => [call.call_id, call.name, JSON.parse(call.arguments)]),
      cutOff: status === "incomplete",
      usage: [usage.input_tokens, usage.input_tokens_details.cached_tokens, usage.output_tokens],
    };
  },
  async "anthropic-messages"({ baseUrl }, model) {
    const client = new Anthropic({ baseURL: baseUrl, apiKey: KEY, authToken: null, maxRetries: 0 });
    const { content, stop_reason, usage } = await client.messages
      .stream({ model, messages, max_tokens: 100 })
      .finalMessage();
    return {
      text: joined(content, "text"),
      thinking: joined(content, "thinking"),
      calls: content.filter(({ type }) => type === "tool_use").map(({ id, name, input }) => [id, name, input]),
      cutOff: stop_reason === "max_tokens",
      usage: [usage.input_tokens + usage.cache_read_input_tokens, usage.cache_read_input_tokens, usage.output_tokens],
    };
  },
  async "google-generative-ai"({ origin }, model) {
    const client = new GoogleGenAI({ apiKey: KEY, vertexai: false, httpOptions: { baseUrl: origin } });
    const chunks = [];
    for await (const chunk of await client.models.generateContentStream({ model, contents: "hi" })) chunks.push(chunk);
    const parts = chunks.flatMap(({ candidates }) => candidates[0].content.parts ?? []);
    const { candidates, usageMetadata: usage } = chunks.at(-1);
    return {
      text: joined(
        parts.filter(({ thought }) => !thought),
        "text",
      ),
      thinking: joined(
        parts.filter(({ thought }) => thought),
        "text",
      ),
      calls: parts.flatMap((part) => part.functionCall ?? []).map(({ id, name, args }) => [id, name, args]),
      cutOff: candidates[0].finishReason === "MAX_TOKENS",
      usage: [usage.promptTokenCount, usage.cachedContentTokenCount, usage.totalTokenCount - usage.promptTokenCount],
    };
  },
};

const ours = ({ content, stopReason, usage }) => ({
  text: joined(content, "text"),
  thinking: joined(
    content.filter(({ redacted }) => !redacted),
    "thinking",
  ),
  calls: content.filter(({ type }) => type === "toolCall").map((call) => [callIdOf(call), call.name, call.arguments]),
  cutOff: { stop: false, toolUse: false, length: true }[stopReason],
  usage: [usage.input + usage.cacheRead, usage.cacheRead, usage.output],
});

const text = fc.string({ unit: fc.constantFrom(...'a é字🦊"\\\n\r{}\u2028\ufeff', "data: ", "[DONE]"), maxLength: 12 });
const args = fc.dictionary(
  fc.constantFrom("a", "é", "error"),
  fc.oneof(text, fc.integer(), fc.constant(null), fc.array(text, { maxLength: 2 })),
);
const turn = fc.record({
  thinking: fc.option(text, { nil: undefined }),
  redacted: fc.boolean(),
  text: fc.option(text, { nil: undefined }),
  calls: fc
    .array(args, { maxLength: 3 })
    .map((all) => all.map((args, at) => ({ name: `tool_${at}`, args, id: `id_${at}` }))),
  stop: fc.constantFrom(undefined, undefined, "length"),
  cuts: fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 4, maxLength: 9 }),
  lineEnd: fc.constantFrom("\n", "\r\n", "\r"),
});

test.each(APIS)(
  "%s: a stream cut at random bytes gives the message that the vendor's SDK gives",
  { timeout: 30_000 + RUNS * 1000 },
  async (api) => {
    const script = [];
    // OpenAI's own Chat model, since its SDK does not collect other services' reasoning.
    const server = await connect(api, script, api === "openai-completions" ? "gpt-5" : undefined);
    const agree = fc.asyncProperty(turn, async (played) => {
      script.push(played, played);
      const [mine, theirs] = [await server.ask(), await READERS[api](server, server.model.id)];
      expect(ours(mine)).toEqual(theirs);
    });
    await fc.assert(agree, { numRuns: RUNS });
  },
);
