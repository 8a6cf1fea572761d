import { uuidv7 } from "../../base/ids.ts";
import { findCommand } from "../../protocol/table.ts";
import type { RpcInput, RpcResponse } from "../../protocol/types.ts";
import { encodeRecord } from "../records.ts";
import { type Endpoint, eventIdOf, sessionPath } from "./endpoint.ts";

const KEYED = ["prompt", "continue", "steer", "follow_up"];
const REPLACING = ["new_session", "fork", "clone", "switch_session"];

export interface Answered {
  response: RpcResponse;
  position: number;
  /** The session that takes this one's place. */
  nextSessionId: string | undefined;
}

export async function postCommand(
  endpoint: Endpoint,
  sessionId: string,
  record: RpcInput,
  signal: AbortSignal,
): Promise<Answered> {
  const isKeyed = KEYED.includes(record.type);
  const { response, body } = await endpoint.call({
    method: "POST",
    path: `${sessionPath(sessionId)}/commands`,
    body: encodeRecord(record),
    headers: isKeyed ? { "idempotency-key": uuidv7() } : {},
    repeatable: isKeyed || isIdempotent(record.type),
    signal,
  });
  const { data } = body as { data?: { sessionId?: string } };
  return {
    response: { ...body, id: record.id } as RpcResponse,
    position: eventIdOf(response),
    nextSessionId: REPLACING.includes(record.type) ? data?.sessionId : undefined,
  };
}

function isIdempotent(type: string): boolean {
  const order = findCommand(type)?.order;
  return order === "read" || order === "immediate" || type.startsWith("set_") || type === "register_tools";
}
