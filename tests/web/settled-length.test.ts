import fc from "fast-check";
import { expect, test } from "vitest";
import { markdownToHtml } from "../../src/base/text/markdown-html.ts";
import { settledLength } from "../../web/state/settled-length.ts";

const BLOCKS = [
  "Some *text*.",
  "# A heading",
  "- one\n- two",
  "1. one\n\n2. two\n\n   more",
  "```js\na\n\nb\n```",
  "````\n```\n\ninner\n```\n\nc\n````",
  "~~~\na\n\n```\n\nb\n~~~",
  "- ```\n  a\n\n  b\n  ```",
  "> quoted",
  "```inline``` code",
  "|a|b|\n|-|-|\n|1|2|",
];

test("drawing the settled part and the rest apart gives what the whole gives, wherever the stream is", () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...BLOCKS), { minLength: 2 }), fc.nat(), (blocks, stop) => {
      const whole = blocks.join("\n\n");
      const cut = settledLength(whole.slice(0, stop % whole.length));
      expect(markdownToHtml(whole.slice(0, cut)) + markdownToHtml(whole.slice(cut))).toBe(markdownToHtml(whole));
    }),
    { numRuns: 500 },
  );
});

test("whole blocks settle", () => {
  const settled = "One.\n\n```\na\n\nb\n```\n\n";
  expect(settledLength(`${settled}Three.\nand`)).toBe(settled.length);
});
