import fc from "fast-check";
import { expect, test } from "vitest";
import { ToolNames } from "../../src/mcp/tools.ts";

const toolName = fc.string({ unit: fc.constantFrom("a", "_", "-", ".", "é", "b__", "x".repeat(30)), maxLength: 4 });

test("every tool gets a valid name of its own, and keeps it", () => {
  const property = fc.property(fc.uniqueArray(toolName), (raw) => {
    const names = new ToolNames();
    const tools = raw.map((name) => ({ name }));
    const given = ["a", "a__b"].flatMap((server) => names.assign(server, tools).map(([name]) => name));
    expect(new Set(given).size).toBe(2 * raw.length);
    for (const name of given) expect(name).toMatch(/^mcp__\w{1,59}$/);
    expect(names.assign("a", tools.slice(1)).map(([name]) => name)).toEqual(given.slice(1, raw.length));
  });
  fc.assert(property, { seed: 1 });
});
