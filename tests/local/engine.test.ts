import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { contentText, type Message, toolCallsOf } from "../../src/ai/types/messages.ts";
import { LocalModels } from "../../src/models/local/engine.ts";
import { localModel } from "../../src/models/local/model.ts";
import { describeWith } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { cache, needsModel, user, weights, workedExamples } from "./real-model.ts";

describeWith(needsModel, "a real model in process", () => {
  const local = new LocalModels({ agentDir: cache, offline: true });
  afterAll(() => local.dispose());
  const model = { ...localModel(weights), contextWindow: 512 };
  const ask = (messages: Message[], options = {}, tools = []) =>
    local.stream(model, { systemPrompt: "Be brief.", messages, tools }, { maxTokens: 12, ...options });
  const france = user("What is the capital of France?");

  test("streams an answer, and evaluates only what is new in the next turn", async () => {
    const stream = ask([france]);
    const deltas = [];
    for await (const event of stream) if (event.type === "text_delta") deltas.push(event.delta);
    const first = await stream.result();
    expect(deltas.length).toBeGreaterThan(1);
    expect(deltas.join("")).toContain("Paris");
    expect(first).toMatchObject({ stopReason: "stop", usage: { cacheRead: 0 } });

    const second = await ask([france, first, user("And of Italy?")]).result();
    expect(contentText(second.content)).toContain("Rome");
    // The token that ended the first answer was sampled, but never evaluated.
    expect(second.usage.cacheRead).toBe(first.usage.totalTokens - 1);
    expect(second.usage.input).toBeLessThan(20);
  });

  test("calls a tool without its optional parameters, and answers from the result", async () => {
    const properties = { path: { type: "string" }, limit: { type: "number" } };
    const tools = [
      { name: "read", description: "Reads a file.", parameters: { type: "object", properties, required: ["path"] } },
    ];
    const messages = [...workedExamples(), user("Read animal.txt")];
    const calling = await ask(messages, { maxTokens: 40 }, tools).result();
    expect(calling, JSON.stringify(calling)).toMatchObject({ stopReason: "toolUse" });
    const [call] = toolCallsOf(calling);
    expect([call.name, call.arguments]).toEqual(["read", { path: "animal.txt" }]);

    const content = [{ type: "text", text: "zebra" }];
    const result = { role: "toolResult", toolCallId: call.id, toolName: "read", content, isError: false, timestamp: 0 };
    const answer = await ask([...messages, calling, result], {}, tools).result();
    expect(contentText(answer.content)).toContain("zebra");
    expect(answer.usage.cacheRead).toBeGreaterThanOrEqual(calling.usage.input + calling.usage.cacheRead);
  });

  test("an answer fits the response schema, to the byte", async () => {
    const command = "bash ./run.sh != , 猫";
    const responseSchema = { type: "object", properties: { command: { enum: [command] } }, required: ["command"] };
    const answer = await ask([france], { responseSchema, maxTokens: 60 }).result();
    expect(JSON.parse(contentText(answer.content))).toEqual({ command });
  });

  test("an abort keeps the text so far, and the model answers again", async () => {
    const controller = new AbortController();
    const stream = ask([user("Tell me a long story.")], { signal: controller.signal, maxTokens: 400 });
    for await (const event of stream) if (event.type === "text_delta") controller.abort();
    expect(await stream.result()).toMatchObject({ stopReason: "aborted", content: [{ type: "text" }] });
    expect(contentText((await ask([france]).result()).content)).toContain("Paris");
  });

  test("requests made at once get their own answers", async () => {
    const answers = await Promise.all(
      [france, user("What is the capital of Japan?")].map((prompt) => ask([prompt]).result()),
    );
    expect(answers.map(({ content }) => contentText(content))).toEqual([
      expect.stringContaining("Paris"),
      expect.stringContaining("Tokyo"),
    ]);
  });

  test("an answer that reaches maxTokens is marked as cut off", async () => {
    expect(await ask([france], { maxTokens: 2 }).result()).toMatchObject({
      stopReason: "length",
      usage: { output: 2 },
    });
  });

  test("a prompt that does not fit is an overflow", async () => {
    expect(await ask([user("word ".repeat(600))]).result()).toMatchObject({
      content: [],
      failure: { kind: "overflow" },
    });
  });

  test("an answer that fills the context is an overflow", async () => {
    const earlier = await ask([france]).result();
    const padded = (words) => [user("word ".repeat(words)), earlier, user("Tell me a long story.")];
    const { usage } = await ask(padded(1), { maxTokens: 1 }).result();
    const room = model.contextWindow - usage.input - usage.cacheRead;
    const answer = await ask(padded(room - 5)).result();
    expect(answer).toMatchObject({ content: [{ type: "text" }], failure: { kind: "overflow" } });
  });

  test("a damaged file is named", async () => {
    const path = scratch().write("cut.gguf", readFileSync(weights).subarray(0, 3_000_000));
    const answer = await local.stream(localModel(path), { messages: [france] }).result();
    expect(answer.errorMessage).toContain(`Could not load ${path}`);
  });
});
