import { Meta } from "typebox/schema";
import { UsageError } from "./errors.ts";
import { isRecord } from "./json.ts";
import { schemaProblems } from "./schema.ts";

const DRAFTS = [
  Meta["https://json-schema.org/draft/2020-12/schema"],
  Meta["http://json-schema.org/draft-07/schema#"],
  Meta["http://json-schema.org/draft-04/schema#"],
];
/** Keywords whose values are data, in which a `$ref` is only a name. */
const DATA_KEYWORDS = new Set(["const", "default", "enum", "examples"]);

/** A validator passes over what it does not understand, so a mistake in a schema would let any value through. */
export function assertValidSchema(schema: unknown, source: string): void {
  const verdicts = DRAFTS.map((draft) => schemaProblems(draft, schema));
  const problem = verdicts.every((problems) => problems.length > 0) ? verdicts[0]?.[0] : referenceProblem(schema);
  if (problem) throw new UsageError(`${source} is not a valid JSON Schema: ${problem}.`);
}

function referenceProblem(root: unknown): string | undefined {
  const nodes = [...subschemas(root)];
  // With several ids a reference depends on where it stands. The validator knows those rules.
  if (nodes.slice(1).some((node) => typeof node.$id === "string")) return undefined;
  const ownId = String(nodes[0]?.$id ?? "");
  const resolves = (reference: string): boolean => {
    const [address, fragment = ""] = reference.split("#");
    if (address && address !== ownId) return false;
    if (fragment && !fragment.startsWith("/"))
      return nodes.some((node) => fragment === (node.$anchor ?? node.$dynamicAnchor));
    const keys = decodeURIComponent(fragment)
      .split("/")
      .slice(1)
      .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    return keys.reduce((node, key) => (node as Record<string, unknown> | undefined)?.[key], root) !== undefined;
  };
  const broken = nodes.find(({ $ref }) => typeof $ref === "string" && !resolves($ref));
  return broken && `the $ref "${broken.$ref}" names nothing in this schema`;
}

function* subschemas(node: unknown): Generator<Record<string, unknown>> {
  if (isRecord(node)) yield node;
  if (typeof node !== "object" || node === null) return;
  for (const [key, child] of Object.entries(node)) if (!DATA_KEYWORDS.has(key)) yield* subschemas(child);
}
