import { expect, test } from "vitest";
import { assertValidSchema } from "../../src/base/json/check-schema.ts";
import { object } from "../../src/base/json/schema.ts";
import { schemaProblems } from "../../src/base/json/validator.ts";
import { protocolDocument } from "../../src/commands/document.ts";
import { COMMANDS } from "../../src/commands/table.ts";
import { eventSchemas } from "../../src/protocol/events.ts";
import { ORDERS } from "../../src/protocol/order.ts";
import { world } from "../support/cli.ts";
import { expectGenerated, table } from "../support/generated.ts";

const code = (text: string) => `\`${text}\``;

function typeOf(schema): string {
  if (schema.title) return schema.title;
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  if ("const" in schema) return JSON.stringify(schema.const);
  return shapeOf(schema);
}

function shapeOf(schema, omit?: string): string {
  if (schema.enum) return schema.enum.map((value) => `"${value}"`).join(" | ");
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.items)
    return typeOf(schema.items).includes(" | ") ? `(${typeOf(schema.items)})[]` : `${typeOf(schema.items)}[]`;
  if (!schema.properties) return schema.type ?? "any";
  const fields = Object.entries(schema.properties).filter(([name]) => name !== omit);
  return `{ ${fields.map(([name, field]) => `${name}${schema.required.includes(name) ? "" : "?"}: ${typeOf(field)}`).join(", ")} }`;
}

test("pinion schema prints a valid JSON Schema that tells good records from bad", async () => {
  const { stdout, code } = await (await world()).run("schema");
  const document = JSON.parse(stdout);
  expect([code, Object.keys(document["x-commands"])]).toEqual([0, Object.keys(COMMANDS)]);
  assertValidSchema(document, "The document");
  expect(schemaProblems(document, { type: "prompt", message: "go" })).toEqual([]);
  expect(schemaProblems(document, { type: "prompt" })).not.toEqual([]);
});

test("the reference has the commands of the table", async () => {
  const orders = table(
    ["order", "takes effect"],
    Object.entries(ORDERS).map(([name, doc]) => [name, doc]),
  );
  const commands = Object.entries(COMMANDS).map(([name, { doc, order, params, result }]) => {
    const facts = [
      params && `Parameters: ${code(shapeOf(object(params)))}`,
      result && `Data: ${code(typeOf(result))}`,
      `Order: ${order}`,
    ];
    return `### ${name}\n\n${doc}\n\n${facts.flatMap((fact) => (fact ? `- ${fact}` : [])).join("\n")}`;
  });
  const types = Object.entries(protocolDocument().$defs)
    .filter(([name]) => name === "SlashCommand" || !/(Command|Response|Event)$/.test(name))
    .filter(([name]) => !name.endsWith("Result") || ["RunResult", "BashResult", "CompactionResult"].includes(name))
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([name, schema]) => [name, code(shapeOf(schema))]);
  const parts = [orders, "## Commands", ...commands, "## Types", table(["type", "shape"], types)];
  await expectGenerated("docs/commands.md", "commands", parts.join("\n\n"));
});

test("the page on events lists them all", async () => {
  const rows = Object.entries(eventSchemas()).map(([type, schema]) => [
    code(type),
    schema.required?.length === 1 && Object.keys(schema.properties).length === 1 ? "" : code(shapeOf(schema, "type")),
    schema.description,
  ]);
  await expectGenerated("docs/events.md", "events", table(["type", "fields", "meaning"], rows));
});
