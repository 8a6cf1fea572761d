import { expect, test } from "vitest";
import { type ChatReply, ending, event } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";

/** Answers any prompt, as Ollama does, and tells its context only when asked. */
const ollama =
  (models: object[]): ChatReply =>
  ({ path }) =>
    path === "/api/ps"
      ? { raw: JSON.stringify({ models }) }
      : { raw: event({ system_fingerprint: "fp_ollama", choices: [{ delta: { content: "Guess." } }] }) + ending() };

const loaded = [
  { name: "other:latest", context_length: 1_000_000 },
  { name: "wren-1:latest", context_length: 4096 },
];

test.each([
  ["that fits", loaded, 100, { code: 0, stdout: "Guess.\n" }],
  ["that was cut", loaded, 5000, { code: 1, stdout: "", stderr: expect.stringMatching(/4096.*OLLAMA_CONTEXT_LENGTH/) }],
  ["for a model that runs elsewhere", [], 5000, { code: 0, stdout: "Guess.\n" }],
])("Ollama's answer to a prompt %s", async (_, models, words, result) => {
  const w = await world(Array(8).fill(ollama(models)));
  expect(await w.pipe("word ".repeat(words), "-p", "--model", "wren-1")).toMatchObject(result);
});
