import { groupedBy } from "../base/group.ts";
import type { Message, ToolCall, ToolResultMessage } from "./types/messages.ts";

const VALID_ID = /^[\w-]{1,64}$/;

/** Hands out tool-call ids that are unique in one conversation. */
export class CallIds {
  readonly #taken = new Set<string>();

  constructor(history: readonly Message[] = []) {
    for (const message of history) {
      if (message.role !== "assistant") continue;
      for (const block of message.content) if (block.type === "toolCall") this.#taken.add(splitCallId(block.id).callId);
    }
  }

  /** `wanted` if it is valid and free. Otherwise an id that depends only on the ids before it. */
  claim(wanted: string | undefined): string {
    let id = wanted && VALID_ID.test(wanted) ? wanted : undefined;
    for (let serial = this.#taken.size + 1; !id || this.#taken.has(id); serial++) id = `call_${serial}`;
    this.#taken.add(id);
    return id;
  }
}

/** Each call's result, at the call's index. Repeated ids are matched in order. */
export function resultsOf(calls: ToolCall[], results: ToolResultMessage[]): (ToolResultMessage | undefined)[] {
  if (calls.every(({ id }, at) => results[at]?.toolCallId === id)) return results;
  const byId = groupedBy(results.toReversed(), ({ toolCallId }) => toolCallId);
  return calls.map(({ id }) => byId.get(id)?.pop());
}

/** The Responses API gives a call two ids, which are stored as `call_id|item_id`. */
export function splitCallId(id: string): { callId: string; itemId?: string } {
  // Each request does this for every call so far, and splitting is slow.
  if (typeof id === "string" && !id.includes("|")) return { callId: id };
  const [callId = "", itemId] = String(id ?? "").split("|");
  return { callId, itemId: itemId && VALID_ID.test(itemId) ? itemId : undefined };
}

export function joinCallId(callId: string, itemId: string | undefined): string {
  return itemId ? `${callId}|${itemId}` : callId;
}

/** Nine letters and digits that stand for `id`, for a server that refuses the id itself. */
export function shortCallId(id: string): string {
  let hash = 0n;
  for (let at = 0; at < id.length; at++) hash = (hash * 1_000_003n + BigInt(id.charCodeAt(at))) % 36n ** 9n;
  return hash.toString(36).padStart(9, "0");
}
