// Servers that other people wrote, so that a misreading shared by Pinion and its fakes still shows.
import { LLMock } from "@copilotkit/aimock";
import { expect, onTestFinished, test } from "vitest";
import { contentText, toolCallsOf } from "../../src/ai/types/messages.ts";
import { completeSimple } from "../../src/ai.ts";
import { modelAt, user } from "../ai/fixtures.ts";
import { needsServer, startServer, workedExamples } from "../local/real-model.ts";
import { describeWith } from "../support/needs.ts";
import { APIS, DIALECTS } from "./fakes/server.ts";
import { project } from "./support.ts";

test.each(APIS)("%s: aimock has a session read two files and answer", async (api) => {
  const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 5 });
  const toolCalls = ["a.txt", "b.txt"].map((path) => ({ name: "read", arguments: JSON.stringify({ path }) }));
  mock.on({ predicate: ({ messages }) => messages.at(-1).role === "tool" }, { content: "A zebra 🦓 and a yak." });
  mock.onMessage("Read both", { toolCalls });
  await mock.start();
  onTestFinished(() => mock.stop());
  const files = project([{ api, baseUrl: mock.url + DIALECTS[api].base }]);
  files.write("a.txt", "zebra");
  files.write("b.txt", "yak");
  expect(await (await files.open()).run("Read both")).toMatchObject({
    status: "completed",
    text: "A zebra 🦓 and a yak.",
    turns: 2,
  });
  const results = mock.getLastRequest().body.messages.filter(({ role }) => role === "tool");
  expect(results.map(({ content }) => content)).toEqual([
    expect.stringContaining("zebra"),
    expect.stringContaining("yak"),
  ]);
});

describeWith(needsServer, "llama-server", () => {
  test("calls a tool, answers from its result and reports an overflow, in each API that it speaks", {
    timeout: 120_000,
  }, async () => {
    const origin = await startServer("--ctx-size", "1024");
    const parameters = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
    const context = {
      systemPrompt: "Use the tool.",
      tools: [{ name: "read", description: "Reads a file.", parameters }],
    };
    for (const api of ["openai-completions", "openai-responses", "anthropic-messages"]) {
      const model = modelAt(origin + DIALECTS[api].base, { api, reasoning: false, maxTokens: 40 });
      const ask = (messages) => completeSimple(model, { ...context, messages }, { apiKey: "none", temperature: 0 });
      const history = [...workedExamples(), user("Read animal.txt")];
      const reply = await ask(history);
      expect([api, reply.errorMessage, toolCallsOf(reply)]).toMatchObject([
        api,
        undefined,
        [{ name: "read", arguments: { path: "animal.txt" } }],
      ]);
      const result = {
        ...history[2],
        toolCallId: toolCallsOf(reply)[0].id,
        content: [{ type: "text", text: "zebra" }],
      };
      const answer = await ask([...history, reply, result]);
      expect(answer.errorMessage ?? contentText(answer.content), api).toContain("zebra");
      expect(answer.usage.cacheRead, api).toBeGreaterThan(answer.usage.input);
      expect((await ask([user("word ".repeat(2000))])).failure?.kind, api).toBe("overflow");
    }
  });
});
