import fc from "fast-check";
import { expect, test } from "vitest";
import { LineSplitter } from "../../src/base/text/lines.ts";
import { encodeResponse } from "../../src/commands/wire-response.ts";

test("lines arrive whole however the bytes are cut, and only those past the limit are dropped", () => {
  const line = fc.string({ unit: fc.constantFrom("a", "\r", "\u2028", "😀"), maxLength: 10 });
  const property = fc.property(fc.array(line), fc.integer({ min: 1, max: 30 }), (lines, size) => {
    const seen = [];
    const splitter = new LineSplitter({
      onLine: (bytes) => seen.push(bytes.toString()),
      limit: { bytes: 12, onExceeded: () => seen.push(null) },
    });
    const bytes = Buffer.from(lines.map((text) => `${text}\n`).join(""));
    for (let at = 0; at < bytes.length; at += size) splitter.push(bytes.subarray(at, at + size));
    splitter.end();
    expect(seen).toEqual(lines.map((text) => (Buffer.byteLength(text) > 12 ? null : text)));
  });
  fc.assert(property, { seed: 1 });
});

test("any tree reads back as it was", () => {
  const { nodes } = fc.letrec((tie) => ({
    nodes: fc.array(
      fc.record({ entry: fc.string(), children: fc.oneof({ maxDepth: 3 }, fc.constant([]), tie("nodes")) }),
      { maxLength: 3 },
    ),
  }));
  const property = fc.property(nodes, (tree) => {
    const response = { type: "response", command: "get_tree", success: true, data: { tree, leafId: null } };
    expect(JSON.parse(encodeResponse(response))).toEqual(response);
  });
  fc.assert(property, { seed: 1 });
});
