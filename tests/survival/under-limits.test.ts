// Input just under a limit works. Work that grew faster than the input would pass the heap, or take many minutes.
import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";

const MB = 2 ** 20;
const fill = (unit: string, bytes: number) => Buffer.alloc(bytes - (bytes % unit.length), unit, "latin1");
const between = (middle: Buffer, head: string, tail: string) =>
  Buffer.concat([Buffer.from(head), middle, Buffer.from(tail)]);

test.each([
  ["of short lines", "ab\n", 63],
  ["of one line", "some words ", 63],
  ["in an unnamed encoding", "\xc4\xe3\xba\xc3\n", 24],
  ["whose every line is folded", "a \r\n", 8],
])(
  "both ends of a large file %s are edited, and the session stays small",
  { timeout: 90_000 },
  async (_, unit, size) => {
    const edits = [
      { oldText: "FIRST", newText: "1" },
      { oldText: unit.includes("\r") ? '"LAST"' : "LAST", newText: "2" },
    ];
    const w = await world([toolCall("edit", { path: "f", edits }), "ok"]);
    const middle = fill(unit, size * MB);
    w.write("f", between(middle, "FIRST ", unit.includes("\r") ? " “LAST”" : " LAST"));
    w.env.NODE_OPTIONS = "--max-old-space-size=512";
    expect((await w.run("-p", "go")).code).toBe(0);
    expect(w.bytes("f").equals(between(middle, "1 ", " 2"))).toBe(true);
    expect(w.bytes(w.sessionFiles()[0]).length).toBeLessThan(100_000);
  },
);

test("a skill of many fields and a template of unclosed placeholders are used", { timeout: 90_000 }, async () => {
  const w = await world(["ok"]);
  const fields = Array.from({ length: 70_000 }, (_, n) => `k${n}: [1]\n`).join("");
  w.agentFile("skills/a/SKILL.md", `---\nname: a\ndescription: BREWS\n${fields}---\nText`);
  w.agentFile("prompts/b.md", between(fill("$\x7b1:-", MB - 100), "$1 ", ""));
  expect(await w.run("-p", "/b TEA")).toEqual({ code: 0, stdout: "ok\n", stderr: "" });
  expect(/BREWS.*TEA/.test(w.requests[0].text)).toBe(true);
});
