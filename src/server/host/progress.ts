import type { AgentMessage } from "../../agent/messages.ts";
import type { AssistantMessageEvent } from "../../ai/stream/event-stream.ts";
import type { AssistantMessage } from "../../ai/types/messages.ts";
import type { RpcClientEvent, RpcSnapshot } from "../../protocol/events.ts";
import type { AgentSessionEvent } from "../../session/events.ts";

type RunningTool = RpcSnapshot["runningTools"][number];

/**
 * What is half done in a session, as its events have told it. The session's own state can be ahead of its events, and
 * a client that was given that would get the same text twice.
 */
export class Progress {
  readonly #tools = new Map<string, RunningTool>();
  #open: AgentMessage | undefined;
  #content: AssistantMessage["content"] = [];

  get hasPartial(): boolean {
    return this.#open?.role === "assistant";
  }

  /** Without their output so far. */
  get startedTools(): RunningTool[] {
    return Array.from(this.#tools.values(), ({ toolCallId, toolName, args }) => ({ toolCallId, toolName, args }));
  }

  /** For tools whose start an earlier process announced. */
  inherit(tools: RunningTool[]): void {
    for (const tool of tools) this.#tools.set(tool.toolCallId, tool);
  }

  observe(event: AgentSessionEvent | RpcClientEvent): void {
    if (event.type === "message_update") this.#extend(event.assistantMessageEvent);
    else if (event.type === "message_start" || event.type === "message_end") {
      this.#open = event.type === "message_start" ? event.message : undefined;
      this.#content = [];
    } else if (event.type === "tool_execution_start" || event.type === "tool_execution_update") {
      const { type: _type, ...tool } = event;
      this.#tools.set(tool.toolCallId, tool as RunningTool);
    } else if (event.type === "tool_execution_end") this.#tools.delete(event.toolCallId);
  }

  /** `messages` are the session's. One whose end has not been announced is left out. */
  describe(messages: AgentMessage[]): Pick<RpcSnapshot, "messages" | "partial" | "runningTools"> {
    const open = this.#open;
    const last = messages.at(-1);
    const isAhead = open && last?.role === open.role && last.timestamp === open.timestamp;
    return {
      messages: isAhead ? messages.slice(0, -1) : messages,
      partial: open?.role === "assistant" ? { ...open, content: this.#content } : undefined,
      runningTools: [...this.#tools.values()],
    };
  }

  #extend(update: AssistantMessageEvent): void {
    if (!("contentIndex" in update)) return;
    const content = this.#content;
    const at = update.contentIndex;
    const block = content[at];
    if (update.type === "text_delta" && block?.type === "text") block.text += update.delta;
    else if (update.type === "thinking_delta" && block?.type === "thinking") block.thinking += update.delta;
    else if (update.type === "text_start") content[at] = { type: "text", text: "" };
    else if (update.type === "thinking_start") content[at] = { type: "thinking", thinking: "" };
    else if (update.type === "toolcall_end") content[at] = update.toolCall;
    else if (update.type === "toolcall_start") {
      const call = update.partial.content[at];
      if (call?.type === "toolCall") content[at] = { type: "toolCall", id: call.id, name: call.name, arguments: {} };
    }
  }
}
