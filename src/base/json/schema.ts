import { ErrorContext, Errors } from "typebox/schema";
import { isRecord } from "./json.ts";

const MAX_PROBLEMS = 8;
/** A name that every object inherits, as JSON. */
const INHERITED_NAME = new RegExp(`"(${Object.getOwnPropertyNames(Object.prototype).join("|")})"`);

// The validator keeps two sets for each wrong item, even once it has stopped collecting errors: 2 GB for 8 MB of `{}`.
// By then it fails every item unseen, so failing one step sooner changes no verdict.
const enterItem = ErrorContext.prototype.Push;
ErrorContext.prototype.Push = function (this: ErrorContext): true {
  return (!this.AtCapacity() && enterItem.call(this)) as true;
};

/**
 * What is wrong with `value` under a JSON Schema, each problem led by the path of its field. The validator is large,
 * so import this module with `import()` from anything that loads at start-up.
 */
export function schemaProblems(schema: object | boolean, value: unknown): string[] {
  const asksForInherited = INHERITED_NAME.test(JSON.stringify(schema));
  const [valid, errors] = Errors(schema, asksForInherited ? withoutPrototypes(value) : value);
  if (valid) return [];
  const problems = errors.map((error) => {
    const field = error.instancePath.slice(1).replaceAll("/", ".");
    const { allowedValues, additionalProperties } = error.params as Record<string, unknown[] | undefined>;
    const names = (allowedValues ?? additionalProperties)?.map((name) => JSON.stringify(name)).join(", ");
    return `${field ? `${field} ` : ""}${error.message}${names ? `: ${names}` : ""}`;
  });
  return problems.length > 0 ? [...new Set(problems)].slice(0, MAX_PROBLEMS) : ["does not match its schema"];
}

/** The validator sees inherited members, so it would find a `constructor` or `toString` field in every object. */
function withoutPrototypes(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutPrototypes);
  if (!isRecord(value)) return value;
  const copy = Object.create(null);
  for (const key of Object.keys(value)) copy[key] = withoutPrototypes(value[key]);
  return copy;
}
