import { exceededJsonLimit, isRecord, tryParseJson } from "../base/json/json.ts";

/** Fields that hold the server's own data, in which `null` is a value. */
const DATA_FIELDS = new Set("_meta arguments data inputRequests inputSchema outputSchema structuredContent".split(" "));

/**
 * A message without the protocol's fields that are `null`. Servers in many languages write an absent field so, and the
 * client would refuse the whole message. Any other text is returned as it is.
 */
export function withoutNullFields(json: string): string {
  const message = /:\s*null/.test(json) && !exceededJsonLimit(json) && tryParseJson(json);
  if (!isRecord(message) || !message.jsonrpc) return json;
  if (message.result === null && !message.error && !message.method) message.result = {};
  dropNullFields(message);
  return JSON.stringify(message);
}

function dropNullFields(part: unknown): void {
  if (Array.isArray(part)) for (const item of part) dropNullFields(item);
  if (!isRecord(part)) return;
  for (const [key, value] of Object.entries(part)) {
    if (value === null) delete part[key];
    else if (!DATA_FIELDS.has(key)) dropNullFields(value);
  }
}
