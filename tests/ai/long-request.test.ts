import { expect, test } from "vitest";
import { completeSimple, createScriptedModel } from "../../src/ai.ts";
import { chatServer } from "../support/chat-server.ts";

test("a long conversation is sent whole and current, as it grows, changes in place and shrinks", async () => {
  const { url, requests } = await chatServer(Array(4).fill("ok"));
  const { model } = createScriptedModel([], { api: "openai-completions", baseUrl: url });
  const messages = Array.from({ length: 70 }, (_, n) => ({
    role: "user",
    content: [{ type: "text", text: `${n}` }],
    timestamp: 0,
  }));
  const changes = [
    () => {},
    () => messages.push(structuredClone(messages[0])),
    () => Object.assign(messages[10].content[0], { text: "changed" }),
    () => messages.splice(5, 1),
  ];
  for (const change of changes) {
    change();
    await completeSimple(model, { messages });
    expect(requests.at(-1).body.messages.map(({ content }) => content)).toEqual(messages.map(({ content }) => content));
  }
});
