import fc from "fast-check";
import { Type } from "typebox";
import { expect, test } from "vitest";
import { fastValidate } from "../../src/base/json/schema.ts";
import { schemaProblems } from "../../src/base/json/validator.ts";

const name = fc.constantFrom("a", "b", "toString");
const { schema, value } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      ...["string", "number", "boolean", "integer", "null"].map((type) => ({ type })),
      { type: "string", minLength: 2 },
      { type: "number", enum: [1] },
      { type: "string", minLength: 1 },
      { minimum: 1, maximum: 2 },
      { const: "1" },
      { enum: [true, null] },
      {},
    ),
    fc.record({ anyOf: fc.array(tie("schema"), { maxLength: 2 }) }),
    fc.record({ additionalProperties: fc.oneof(fc.boolean(), tie("schema")) }),
    fc.record({ type: fc.constant("array"), items: tie("schema") }),
    fc.record({
      type: fc.constant("object"),
      properties: fc.dictionary(name, tie("schema")),
      required: fc.uniqueArray(name, { maxLength: 1 }),
    }),
  ),
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("", "1", 1, 1.5, 3, Number.NaN, true, null, undefined),
    fc.array(tie("value"), { maxLength: 2 }),
    fc.dictionary(name, tie("value"), { maxKeys: 2 }),
  ),
}));

/** As a tool call or a command would have it after JSON. */
function withoutUndefined(value) {
  if (Array.isArray(value)) return value.map(withoutUndefined);
  if (typeof value !== "object" || !value) return value;
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(fields.map(([key, item]) => [key, withoutUndefined(item)]));
}

test("a very long list is judged whole, and its first problems are named", () => {
  const list = { type: "array", items: { type: "number" }, minItems: 30_000 };
  const numbers = Array(30_000).fill(1);
  expect(schemaProblems(list, numbers)).toEqual([]);
  expect(schemaProblems(list, ["x", ...numbers])).toEqual(["0 must be number"]);
  expect(schemaProblems(list, [...numbers, "x"])).toEqual(["does not match its schema"]);
});

test("the quick check passes nothing that the validator refuses", () => {
  let passed = 0;
  const property = fc.property(schema, value, (schema, value) => {
    if (!fastValidate(schema, value)) return;
    passed++;
    expect(schemaProblems(schema as object, withoutUndefined(value))).toEqual([]);
  });
  fc.assert(property, { numRuns: 5000 });
  expect(passed).toBeGreaterThan(100);
});

test("it knows TypeBox's plain schemas, and leaves its refinements to the validator", () => {
  expect(fastValidate(Type.Object({ a: Type.Optional(Type.String()) }), { a: "x" })).toBe(true);
  expect(fastValidate(Type.Object({ a: Type.Refine(Type.String(), () => false) }), { a: "x" })).toBe(false);
});

test("a closed check passes no undeclared field, at any depth", () => {
  const schema = Type.Object({ list: Type.Array(Type.Object({ a: Type.Integer() })) });
  expect(fastValidate(schema, { list: [{ a: 1 }] }, true)).toBe(true);
  expect(fastValidate(schema, { list: [{ a: 1, b: 2 }] }, true)).toBe(false);
  expect(fastValidate(schema, { list: [{ a: 1, b: 2 }] })).toBe(true);
});
