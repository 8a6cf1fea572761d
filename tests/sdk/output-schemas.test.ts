import { expect, test } from "vitest";
import { calling, scriptedSession } from "../support/sdk.ts";

const NAMED = { properties: { name: { type: "string" } }, required: ["name"] };

async function submitting(outputSchema, ...attempts) {
  const { session } = await scriptedSession(attempts.map((args) => calling("submit_result", args)));
  return session.run("go", { outputSchema });
}

test.each([
  [NAMED, { name: "x" }, { name: "x" }],
  [
    { $ref: "#/$defs/a", $defs: { a: { type: "object", ...NAMED } } },
    { name: "x", n: 1 },
    { name: "x", n: 1 },
  ],
  [{ type: "array" }, { items: [1] }, [1]],
  [{ type: "null" }, { result: null }, null],
  [{ const: { $ref: "#" } }, { result: { $ref: "#" } }, { $ref: "#" }],
  [{ type: "string", pattern: "^\\d\\-[a\\-c]\\@\\\\-$" }, { result: "1--@\\-" }, "1--@\\-"],
])("under %j, the arguments %j give %j", async (schema, args, output) => {
  expect(await submitting(schema, args)).toMatchObject({ status: "completed", output });
});

test("draft 4's exclusive bounds are kept", async () => {
  const schema = { type: "number", minimum: 1, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: false };
  expect(await submitting(schema, { result: 1 }, { result: 2 })).toMatchObject({ output: 2, turns: 2 });
});

test.each([
  [{ $ref: "#" }, /leads back to itself/],
  [{ $ref: "#/%zz" }, /not a valid JSON Schema/],
  [{ type: "object", properties: { default: { $ref: "#/gone" } } }, /names nothing/],
])("%j is refused before any request", async (schema, message) => {
  await expect(submitting(schema)).rejects.toThrow(message);
});
