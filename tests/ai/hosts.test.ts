import { expect, test } from "vitest";
import { completeSimple } from "../../src/ai.ts";
import { assistant, bodyFor, call, hello, modelAt, result, user } from "./fixtures.ts";

/** Stops at the payload hook, so nothing is sent. */
async function bodyAt(host: string, overrides = {}) {
  let body = {};
  const onPayload = (payload) => {
    body = payload;
    throw new Error("not sent");
  };
  await completeSimple(
    modelAt(`https://${host}/v1`, overrides),
    { ...hello, systemPrompt: "Be brief" },
    { reasoning: "high", onPayload },
  );
  return body;
}

test.each([
  ["api.openai.com", { store: false, reasoning_effort: "high", messages: [{ role: "developer" }, {}] }, "max_tokens"],
  ["openrouter.ai", { reasoning: { effort: "high" } }, "reasoning_effort"],
  ["api.deepseek.com", { max_tokens: 4096, thinking: { type: "enabled" } }, "store"],
  ["api.moonshot.cn", { thinking: { type: "enabled" } }, "reasoning_effort"],
  ["api.z.ai", { thinking: { type: "enabled" } }, "reasoning_effort"],
  ["dashscope.aliyuncs.com", { enable_thinking: true }, "reasoning_effort"],
  ["generativelanguage.googleapis.com", { max_tokens: 4096 }, "store"],
  ["api.groq.com", { max_completion_tokens: 4096 }, "store"],
  ["api.x.ai", { max_completion_tokens: 4096 }, "reasoning_effort"],
  ["api.mistral.ai", { max_tokens: 4096 }, "stream_options"],
])("%s is asked in its own dialect", async (host, present, absent) => {
  const body = await bodyAt(host);
  expect(body).toMatchObject(present);
  expect(body).not.toHaveProperty(absent);
});

test("a name that only resembles a known host gets the usual request", async () => {
  for (const host of ["notdeepseek.com", "deepseek.com.test"]) expect(await bodyAt(host)).toHaveProperty("store");
});

test("the model's own compat outranks its host's", async () => {
  expect(await bodyAt("api.deepseek.com", { compat: { supportsStore: true } })).toMatchObject({
    store: false,
    max_tokens: 4096,
  });
});

test.each([
  ["vllm", { max_tokens: 4096, chat_template_kwargs: { enable_thinking: true, thinking: true } }],
  ["llama.cpp", { max_tokens: 4096, chat_template_kwargs: { enable_thinking: true } }],
  ["ollama", { max_tokens: 4096, reasoning_effort: "high" }],
  ["LM-Studio", { max_tokens: 4096 }],
])("%s is known by its provider id", async (provider, fields) => {
  expect(await bodyAt("localhost", { provider })).toMatchObject(fields);
});

test.each([
  ["api.openai.com", "gpt-5-pro", { reasoning_effort: "high" }],
  ["api.groq.com", "qwen/qwen3-32b", { reasoning_effort: "default", reasoning_format: "parsed" }],
  ["api.groq.com", "openai/gpt-oss-120b", { reasoning_effort: "high" }],
])("%s is asked for %s in its family's words", async (host, id, fields) => {
  expect(await bodyAt(host, { id })).toMatchObject(fields);
});

test.each(["deepseek", "moonshotai"])(
  "%s behind a proxy gets empty reasoning on another model's reply",
  async (provider) => {
    const messages = [user("hi"), assistant([call("a")]), result("a")];
    expect((await bodyFor({ messages }, { provider })).messages[1].reasoning_content).toBe("");
  },
);
