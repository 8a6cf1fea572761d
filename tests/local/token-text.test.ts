import { expect, test } from "vitest";
import { exactText } from "../../src/models/local/token-text.ts";

const tokens = ["bash", "Ġ./", "a", "Ġ!=", "Ċ", "Ġç", "Į", "«", "<|end|>"];
const vocabulary = { model: "gpt2", tokens, token_type: tokens.map((token) => (token === "<|end|>" ? 3 : 1)) };

test("a byte-level vocabulary gives the exact text, whatever llama.cpp made of it", () => {
  const textOf = exactText(vocabulary);
  const chunks = [[0, 1, 2], [3, 4, 5], [6], [7, 8]].map((ids) => textOf({ text: "tidied", tokens: ids }));
  expect(chunks).toEqual(["bash ./a", " !=\n ", "", "猫"]);
});

test("another vocabulary keeps llama.cpp's text", () => {
  expect(exactText({ ...vocabulary, model: "llama" })({ text: "as given", tokens: [0] })).toBe("as given");
});
