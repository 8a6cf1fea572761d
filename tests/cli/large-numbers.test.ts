import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";

async function answering(...values: string[]) {
  const w = await world(values.map((value) => toolCall("submit_result", `{"id":[${value}]}`)));
  w.write("schema.json", { type: "object" });
  return { ...w, ...(await w.run("--output-schema", "schema.json", "-p", "go")) };
}

test.each(["9007199254740993", "-1000000000000000007", "1000000000000000000000001"])(
  "a structured answer with %s is corrected, not rounded",
  async (digits) => {
    const { stdout, requests } = await answering(digits, `"${digits}"`);
    expect(JSON.parse(stdout)).toEqual({ id: [digits] });
    expect(requests[1].body.messages.at(-1).content).toContain(digits);
  },
);

test("large numbers that lose no digit pass", async () => {
  const { stdout } = await answering("9007199254740991,1000000000000000000,6.02214076e23,0.30000000000000004");
  expect(JSON.parse(stdout)).toEqual({ id: [2 ** 53 - 1, 1e18, 6.02214076e23, 0.1 + 0.2] });
});
