import { expect } from "vitest";
import { schemaProblems } from "../../src/base/json/validator.ts";
import type { Loose } from "../../src/base/loose.ts";
import { protocolDocument } from "../../src/commands/document.ts";
import type { ChatReply } from "../support/chat-server.ts";
import { eventually, jsonLines, world } from "../support/cli.ts";

export const RPC = ["--mode", "rpc", "--model", "mock/wren-1"];
export const lines = (...records: unknown[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
export const COUNT = {
  name: "count",
  description: "Counts",
  parameters: { type: "object", properties: { n: { type: "integer" } } },
};

const document = protocolDocument();

/** Also fails on a field that the schema does not list, which a generated client would lose. */
const $defs = Object.fromEntries(
  Object.entries(document.$defs).map(([name, schema]) => [
    name,
    schema.properties && name !== "Model" ? { ...schema, additionalProperties: false } : schema,
  ]),
);

export function expectToMatchSchema(record: Loose) {
  const response = record.success
    ? document["x-commands"][record.command]?.response
    : { $ref: "#/$defs/ErrorResponse" };
  const schema = record.type === "response" ? response : document["x-events"][record.type];
  expect(schemaProblems(schema ? { ...schema, $defs } : false, record), JSON.stringify(record)).toEqual([]);
}

/** The built binary in RPC mode, spoken to in raw records. */
export async function rpc(replies: ChatReply[] = [], ...flags: string[]) {
  const w = await world(replies);
  w.settings({ compaction: { keepRecentTokens: 20 } });
  const { child, output, done } = w.start(...RPC, ...flags);
  const records = () => jsonLines(output.stdout);
  const next = (type: string, nth = 1) => eventually(() => records().filter((r) => r.type === type)[nth - 1]);
  const response = (id: string) => eventually(() => records().find((r) => r.type === "response" && r.id === id));
  const send = (...commands: unknown[]) => child.stdin.write(lines(...commands));
  let asked = 0;
  const ask = (type: string, params: object = {}) => {
    const id = `q${++asked}`;
    send({ id, type, ...params });
    return response(id);
  };
  return {
    ...w,
    child,
    output,
    done,
    records,
    next,
    response,
    send,
    ask,
    async data(type: string, params: object = {}) {
      const answer = await ask(type, params);
      expect(answer.error).toBeUndefined();
      return answer.data;
    },
    async run(message: string, params: object = {}) {
      const before = records().filter((r) => r.type === "agent_settled").length;
      expect((await ask("prompt", { message, ...params })).error).toBeUndefined();
      return (await next("agent_settled", before + 1)).result;
    },
  };
}
