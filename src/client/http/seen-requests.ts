import type { RpcDialog, RpcEvent, RpcToolRequest } from "../../protocol/types.ts";
import { isDialog } from "../request-handler.ts";

/** The open dialogs and tool calls that the client has seen. A server sends them again after a snapshot. */
export class SeenRequests {
  readonly #open = new Map<string, RpcDialog | RpcToolRequest>();

  /** Takes note of an event, and tells whether it is new. */
  markSeen(event: RpcEvent): boolean {
    if (event.type === "tool_request" || isDialog(event)) {
      if (this.#open.has(event.id)) return false;
      this.#open.set(event.id, event);
    } else if (event.type === "tool_cancel" || event.type === "extension_ui_closed") {
      this.#open.delete(event.id);
    } else if (event.type === "tool_execution_end") {
      for (const { id, toolCallId } of this.toolCalls()) if (toolCallId === event.toolCallId) this.#open.delete(id);
    }
    return true;
  }

  has(id: string): boolean {
    return this.#open.has(id);
  }

  toolCalls(): RpcToolRequest[] {
    return [...this.#open.values()].filter((request) => request.type === "tool_request");
  }

  dialogs(): RpcDialog[] {
    return [...this.#open.values()].filter(isDialog);
  }

  clear(): void {
    this.#open.clear();
  }
}
