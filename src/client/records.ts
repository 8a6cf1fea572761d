import { UsageError } from "../base/errors.ts";
import { nestsTooDeep, toJson } from "../base/json/json.ts";
import { MAX_JSON_DEPTH, MAX_RECORD_BYTES, MEGABYTE } from "../base/limits.ts";
import type { RpcInput } from "../commands/types.ts";
import type { ClientTool } from "./types.ts";

export function encodeRecord(record: RpcInput): string {
  const json = toJson(record);
  // The agent cannot read such a record's id, so its refusal would reach no caller.
  if (new TextEncoder().encode(json).length > MAX_RECORD_BYTES || nestsTooDeep(json)) {
    throw new UsageError(
      `The ${record.type} is past the limit of ${MAX_RECORD_BYTES / MEGABYTE} MB or ${MAX_JSON_DEPTH} levels of nesting.`,
    );
  }
  return json;
}

export function registrationOf(tools: ClientTool[]): RpcInput<"register_tools"> {
  return {
    type: "register_tools",
    tools: tools.map(({ name, description, parameters, timeoutMs }) => ({ name, description, parameters, timeoutMs })),
  };
}
