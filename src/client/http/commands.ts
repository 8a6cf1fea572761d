import { uuidv7 } from "../../base/ids.ts";
import type { RpcInput, RpcResponse } from "../../commands/types.ts";
import { encodeRecord } from "../records.ts";
import { COMMAND_TRAITS } from "./command-traits.ts";
import { type Endpoint, eventIdOf, sessionPath } from "./endpoint.ts";

const KEYED = ["prompt", "continue", "steer", "follow_up"];
const REPLACING = ["new_session", "fork", "clone", "switch_session"];

export interface CommandReply {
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
): Promise<CommandReply> {
  const isKeyed = KEYED.includes(record.type);
  const { response, body } = await endpoint.call({
    method: "POST",
    path: `${sessionPath(sessionId)}/commands`,
    body: encodeRecord(record),
    headers: isKeyed ? { "idempotency-key": uuidv7() } : {},
    repeatable: isKeyed || COMMAND_TRAITS.get(record.type)?.isRepeatable,
    signal,
  });
  const { data } = body as { data?: { sessionId?: string } };
  return {
    response: { ...body, id: record.id } as RpcResponse,
    position: eventIdOf(response),
    nextSessionId: REPLACING.includes(record.type) ? data?.sessionId : undefined,
  };
}
