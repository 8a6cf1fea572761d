import { Errors } from "typebox/schema";

const MAX_PROBLEMS = 8;

/**
 * What is wrong with `value` under a JSON Schema, each problem led by the path of its field. The validator is large,
 * so import this module with `import()` from anything that loads at start-up.
 */
export function schemaProblems(schema: object | boolean, value: unknown): string[] {
  const [valid, errors] = Errors(schema, value);
  if (valid) return [];
  const problems = errors.map((error) => {
    const field = error.instancePath.slice(1).replaceAll("/", ".");
    const { allowedValues, additionalProperties } = error.params as Record<string, unknown[] | undefined>;
    const names = (allowedValues ?? additionalProperties)?.map((name) => JSON.stringify(name)).join(", ");
    return `${field ? `${field} ` : ""}${error.message}${names ? `: ${names}` : ""}`;
  });
  return problems.length > 0 ? [...new Set(problems)].slice(0, MAX_PROBLEMS) : ["does not match its schema"];
}
