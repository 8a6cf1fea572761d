import type { Message } from "./messages.ts";

const VALID_ID = /^[\w-]{1,64}$/;

/** Hands out tool-call ids that are unique in one conversation. */
export class CallIds {
  readonly #taken = new Set<string>();

  constructor(history: readonly Message[] = []) {
    for (const message of history) {
      if (message.role !== "assistant") continue;
      for (const block of message.content) if (block.type === "toolCall") this.#taken.add(block.id);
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

/** Nine letters and digits that stand for `id`, for a server that refuses the id itself. */
export function shortCallId(id: string): string {
  let hash = 0n;
  for (let at = 0; at < id.length; at++) hash = (hash * 1_000_003n + BigInt(id.charCodeAt(at))) % 36n ** 9n;
  return hash.toString(36).padStart(9, "0");
}
