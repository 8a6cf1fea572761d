import fc from "fast-check";
import { expect, test } from "vitest";
import { EventLog } from "../../src/server/host/event-log.ts";

const line = fc
  .tuple(fc.string({ unit: "binary", maxLength: 5 }), fc.nat(3000))
  .map(([text, times]) => JSON.stringify(text.repeat(times)));

test("from any id, a log gives every later event unchanged or says that it cannot", () => {
  fc.assert(
    fc.property(fc.array(line, { maxLength: 30 }), fc.nat(100_000), (lines, room) => {
      const log = new EventLog(() => room);
      const start = log.lastId;
      for (const json of lines) log.append(json);
      const all = lines.map((json, at) => ({ id: start + 1 + at, json }));
      for (let seen = 0; seen <= all.length; seen++) {
        const rest = all.slice(seen);
        const bytes = Buffer.byteLength(rest.map(({ json }) => `${json}\n`).join(""));
        const given = log.since(start + seen);
        if (given) expect([given, bytes <= room]).toEqual([rest, true]);
        else expect(2 * bytes + 3 * 8192).toBeGreaterThan(room);
      }
      expect([log.since(start - 1), log.since(log.lastId + 1)]).toEqual([undefined, undefined]);
    }),
    { numRuns: 50 },
  );
});
