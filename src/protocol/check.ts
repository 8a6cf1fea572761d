import { distance } from "fastest-levenshtein";
import { UsageError } from "../base/errors.ts";
import { type Fields, fastValidate, object } from "../base/json/schema.ts";

const MAX_TYPO_DISTANCE = 2;

/** The command itself is wrong, whatever the state of the session. */
export class InvalidParams extends UsageError {}

/**
 * The parameters of a command, checked. A field that is `null` counts as left out, since that is how many languages
 * write one. Unknown fields are dropped, so that a newer client's still work.
 */
export async function readParams(record: Record<string, unknown>, fields: Fields): Promise<Record<string, unknown>> {
  const schema = object(fields);
  const names = Object.keys(fields);
  const params = Object.fromEntries(names.flatMap((name) => (record[name] == null ? [] : [[name, record[name]]])));
  const problems = misspelt(record, names);
  if (!fastValidate(schema, params)) {
    const { schemaProblems } = await import("../base/json/validator.ts");
    problems.push(...schemaProblems(schema, params));
  }
  if (problems.length > 0) throw new InvalidParams(`Invalid ${record.type}: ${problems.join("; ")}.`);
  return params;
}

/** Dropping `max_cost` as unknown would start a run without the limit that its sender believes it has. */
function misspelt(record: Record<string, unknown>, names: string[]): string[] {
  const absent = names.filter((name) => !(name in record));
  const unknown = Object.keys(record).filter((key) => key !== "id" && key !== "type" && !names.includes(key));
  return absent.flatMap((name) => {
    const typo = unknown.find((key) => isNear(key.toLowerCase(), name.toLowerCase()));
    return typo ? `"${typo}" should be "${name}"` : [];
  });
}

function isNear(a: string, b: string): boolean {
  return Math.abs(a.length - b.length) <= MAX_TYPO_DISTANCE && distance(a, b) <= MAX_TYPO_DISTANCE;
}
