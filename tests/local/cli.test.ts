import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { contentText } from "../../src/ai/types/messages.ts";
import { jsonLines, world } from "../support/cli.ts";
import { describeWith } from "../support/needs.ts";
import { cache, needsModel, needsServer, startServer, weights, workedExamples } from "./real-model.ts";

const SLOW = { timeout: 120_000 };

/** Continues a session of worked examples with a request whose answer is only in a file. */
async function expectToolUse(box, model) {
  const timestamp = new Date(0).toISOString();
  const examples = workedExamples().map((message, at) => ({
    type: "message",
    id: `e${at}`,
    parentId: at ? `e${at - 1}` : null,
    timestamp,
    message,
  }));
  const header = { type: "session", version: 3, id: "examples", timestamp, cwd: box.cwd };
  const session = box.write(
    "session.jsonl",
    [header, ...examples].map((entry) => `${JSON.stringify(entry)}\n`).join(""),
  );
  box.write("animal.txt", "zebra");

  const flags = ["--model", model, "--session", session, "--tools", "read", "--mode", "json", "--offline"];
  // A model this small is thrown by any change of wording, even by the folder's name, so the test fixes the whole prompt.
  const systemPrompt = "Follow the pattern of the conversation.";
  const extension = `export default (pi) => pi.on("before_agent_start", () => (${JSON.stringify({ systemPrompt })}));`;
  const prompt = ["-e", box.write("prompt.mjs", extension)];
  const { code, stdout, stderr } = await box.run(...flags, ...prompt, "-p", "Read animal.txt");
  expect([code, stderr]).toEqual([0, ""]);
  expect(jsonLines(stdout).map(({ type }) => type)).toContain("tool_execution_end");

  const [call, result, answer] = jsonLines(box.read(session))
    .flatMap(({ message }) => message ?? [])
    .slice(-3);
  expect(call.content).toMatchObject([{ type: "toolCall", name: "read", arguments: { path: "animal.txt" } }]);
  expect(result).toMatchObject({ toolCallId: call.content[0].id, content: [{ text: "zebra" }], isError: false });
  expect(contentText(answer.content)).toContain("zebra");
  expect(answer.usage.cacheRead).toBeGreaterThanOrEqual(call.usage.input);
  expect(answer.usage.input).toBeLessThan(call.usage.input / 4);
}

/** Only the grammar can make the test model begin with a goal. */
async function expectValidStep(box, model) {
  box.write("animal.txt", "zebra");
  const flags = ["--model", model, "--tools", "read", "--mode", "json", "--max-turns", "2", "--offline"];
  const { stdout } = await box.run(...flags, "-p", "Which animal is in animal.txt?");
  const [look, step] = jsonLines(stdout).flatMap(({ type, message }) => (type === "turn_end" ? message : []));
  expect(look.content).toContainEqual(expect.objectContaining({ arguments: { path: "animal.txt", limit: 80 } }));
  expect(step.content[0].thinking).toMatch(/^Goal: /);
  expect(step.stopReason).toMatch(/^(stop|toolUse)$/);
}

test("offline, a model that is not downloaded is a usage error", async () => {
  const result = await (await world()).run("--offline", "--model", "local", "-p", "Hello");
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("is not downloaded") });
});

describeWith(needsModel, "the command with a real model in process", () => {
  test("calls a tool, and answers from its result", SLOW, async () => {
    const box = await world();
    symlinkSync(join(cache, "pinion"), join(box.agentDir, "pinion"));
    box.agentFile("models.json", { providers: { local: { modelOverrides: { [weights]: { smallModel: false } } } } });
    await expectToolUse(box, `local/${weights}`);
  });

  test("with the help for small models, looks at the project and takes a valid step", SLOW, async () => {
    const box = await world();
    symlinkSync(join(cache, "pinion"), join(box.agentDir, "pinion"));
    await expectValidStep(box, `local/${weights}`);
  });
});

describeWith(needsServer, "the command with a real model behind llama-server", () => {
  async function served(entry = {}) {
    const box = await world();
    const provider = { baseUrl: `${await startServer()}/v1`, api: "openai-completions", apiKey: "none" };
    const models = [{ id: "smol", contextWindow: 8192, maxTokens: 60, ...entry }];
    box.agentFile("models.json", { providers: { llama: { ...provider, models } } });
    return box;
  }

  test("calls a tool, and answers from its result", SLOW, async () => {
    await expectToolUse(await served(), "llama/smol");
  });

  test("with the help for small models, looks at the project and takes a valid step", SLOW, async () => {
    await expectValidStep(await served({ smallModel: true }), "llama/smol");
  });
});
