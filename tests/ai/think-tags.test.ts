import fc from "fast-check";
import { expect, test } from "vitest";
import { ending, frame } from "../support/chat-server.ts";
import { connect, user } from "./fixtures.ts";

const inPieces = (text: string, size: number) => ({
  raw: `${(text.match(new RegExp(`.{1,${size}}`, "gs")) ?? []).map((content) => frame({ content })).join("")}${ending()}`,
});
const blocksOf = ({ content }) => content.map((block) => [block.type, block.text ?? block.thinking]);

test.each([
  [
    "\n<think>a < b </thin</think>\n\nYes",
    [
      ["thinking", "a < b </thin"],
      ["text", "Yes"],
    ],
  ],
  ["<think>never closed <", [["thinking", "never closed <"]]],
  ["<think></think>Yes <think>no</think>", [["text", "Yes <think>no</think>"]]],
  ["Use <think>x</think>", [["text", "Use <think>x</think>"]]],
  [" <thinker>", [["text", " <thinker>"]]],
  ["<th", [["text", "<th"]]],
])("%j is read alike however it is cut", async (text, blocks) => {
  const sizes = fc.sample(fc.integer({ min: 2, max: 30 }), 5).concat(1);
  const { ask } = await connect(sizes.map((size) => inPieces(text, size)));
  for (const _size of sizes) expect(blocksOf(await ask())).toEqual(blocks);
});

test("the reasoning goes back to its model in its tags", async () => {
  const { ask, requests } = await connect(["<think>\nWhy\n</think>\n\nYes", "ok"]);
  await ask({ messages: [user("1"), await ask(), user("2")] });
  expect(requests[1].body.messages[1].content).toBe("<think>\nWhy\n</think>\n\nYes");
});
