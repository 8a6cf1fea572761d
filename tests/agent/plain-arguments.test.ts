import fc from "fast-check";
import { Type } from "typebox";
import { expect, test } from "vitest";
import { fastValidate } from "../../src/agent/plain-arguments.ts";
import { schemaProblems } from "../../src/base/json/schema.ts";

const name = fc.constantFrom("a", "b", "toString");
const { schema, value } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      ...["string", "number", "boolean", "integer", "null"].map((type) => ({ type })),
      { type: "string", minLength: 2 },
      { type: "number", enum: [1] },
    ),
    fc.record({ type: fc.constant("array"), items: tie("schema") }),
    fc.record({
      type: fc.constant("object"),
      properties: fc.dictionary(name, tie("schema")),
      required: fc.uniqueArray(name, { maxLength: 1 }),
    }),
  ),
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("", "1", 1.5, Number.NaN, true, null, undefined),
    fc.array(tie("value"), { maxLength: 2 }),
    fc.dictionary(name, tie("value"), { maxKeys: 2 }),
  ),
}));

test("the quick check passes nothing that the validator refuses", () => {
  let passed = 0;
  const property = fc.property(schema, value, (schema, value) => {
    if (!fastValidate(schema, value)) return;
    passed++;
    expect(schemaProblems(schema as object, value)).toEqual([]);
  });
  fc.assert(property, { numRuns: 5000 });
  expect(passed).toBeGreaterThan(100);
});

test("it knows TypeBox's plain schemas, and leaves its refinements to the validator", () => {
  expect(fastValidate(Type.Object({ a: Type.Optional(Type.String()) }), { a: "x" })).toBe(true);
  expect(fastValidate(Type.Object({ a: Type.Refine(Type.String(), () => false) }), { a: "x" })).toBe(false);
});
