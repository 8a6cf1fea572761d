import type { AssistantMessageEvent } from "../ai/stream/event-stream.ts";
import type { ToolResultMessage } from "../ai/types/messages.ts";
import type { Loose } from "../base/loose.ts";
import type { AgentMessage } from "./messages.ts";

interface AboutCall {
  toolCallId: string;
  toolName: string;
  /** Set when another tool made the call. */
  parentToolCallId?: string;
}

export type AgentEvent =
  | { type: "agent_start" }
  | { type: "agent_end"; messages: AgentMessage[] }
  | { type: "turn_start" }
  | { type: "turn_end"; message: AgentMessage; toolResults: ToolResultMessage[] }
  | { type: "message_start"; message: AgentMessage }
  | { type: "message_update"; message: AgentMessage; assistantMessageEvent: AssistantMessageEvent }
  | { type: "message_end"; message: AgentMessage }
  | ({ type: "tool_execution_start"; args: Loose } & AboutCall)
  | ({ type: "tool_execution_update"; args: Loose; partialResult: Loose } & AboutCall)
  | ({ type: "tool_execution_end"; result: Loose; isError: boolean; durationMs?: number } & AboutCall);

/** The loop waits for a returned promise, so a slow sink slows the model's stream. */
export type AgentEventSink = (event: AgentEvent) => Promise<void> | void;
