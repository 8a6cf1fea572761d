import { expect, test } from "vitest";
import { calling, scriptedSession } from "../support/sdk.ts";

const NAMED = { properties: { name: { type: "string" } }, required: ["name"] };
/** As pydantic writes a recursive model whose fields all have defaults. */
const TREE = {
  $ref: "#/$defs/Tree",
  $defs: {
    Tree: { type: "object", properties: { name: { type: "string" }, kids: { type: "array", items: { $ref: "#" } } } },
  },
};
const OUTCOME = { anyOf: [{ type: "object", properties: { result: { type: "string" } } }, { type: "null" }] };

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
  [TREE, { result: { name: "x" }, note: "done" }, { name: "x" }],
  [TREE, { tree: { name: "x" } }, { name: "x" }],
  [TREE, { kids: [] }, { kids: [] }],
  [OUTCOME, { result: "won" }, { result: "won" }],
  [OUTCOME, { result: { result: "won" } }, { result: "won" }],
  [{ type: "null" }, { result: null }, null],
  [{ const: { $ref: "#" } }, { result: { $ref: "#" } }, { $ref: "#" }],
  [{ type: "string", pattern: "^\\d\\-[a\\-c]\\@\\\\-$" }, { result: "1--@\\-" }, "1--@\\-"],
])("under %j, the arguments %j give %j", async (schema, args, output) => {
  expect(await submitting(schema, args)).toMatchObject({ status: "completed", output });
});

test.each([
  [TREE, { result: { name: 5 } }, { name: "5" }],
  [TREE, { result: '{"name":"x"}' }, { name: "x" }],
  [TREE, { name: { first: "x" } }, { name: "x" }],
  [{ anyOf: [{ type: "object", ...NAMED }, { type: "null" }] }, { name: null }, { name: "x" }],
  [{ type: "boolean" }, { failed: true }, false],
  [{ type: "string" }, { error: "Not found." }, "x"],
])("under %j, the near miss %j is corrected", async (schema, miss, result) => {
  const { output, turns } = await submitting(schema, miss, { result });
  expect([output, turns]).toEqual([result, 2]);
});

test("draft 4's exclusive bounds are kept", async () => {
  const schema = { type: "number", minimum: 1, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: false };
  expect(await submitting(schema, { result: 1 }, { result: 2 })).toMatchObject({ output: 2, turns: 2 });
});

test.each([
  [{ $ref: "#" }, /leads back to itself/],
  [{ type: "object", def: { shape: {} }, parse() {} }, /must be a JSON Schema/],
  [{ name: "answer", strict: true, schema: NAMED }, /wrapped in another object/],
  [{ $ref: "#/%zz" }, /not a valid JSON Schema/],
  [{ type: "object", properties: { default: { $ref: "#/gone" } } }, /names nothing/],
])("%j is refused before any request", async (schema, message) => {
  await expect(submitting(schema)).rejects.toThrow(message);
});
