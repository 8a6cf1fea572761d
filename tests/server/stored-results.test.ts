import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseRecord } from "../../src/server/host/record.ts";
import { expectToMatchSchema } from "../rpc/support.ts";

test("a result that was stored before runs listed their changes fits the schema, and says that its list is partial", () => {
  const fixture = new URL("../fixtures/stored/server/01a2cf82-f2f9-7519-b4da-e9558beac4f7.json", import.meta.url);
  const { result } = parseRecord(readFileSync(fixture, "utf8")).lastRun;
  expect(result).toMatchObject({ text: "Twelve.", changes: [], changesPartial: expect.any(String) });
  expectToMatchSchema({ type: "agent_settled", aborted: false, result });
});
