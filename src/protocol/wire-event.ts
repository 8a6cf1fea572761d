import type { AssistantMessageEvent } from "../ai/stream/event-stream.ts";
import type { ToolCall, Usage } from "../ai/types/messages.ts";
import { toJson } from "../base/json/json.ts";
import type { AgentSessionEvent } from "../session/events.ts";
import type { RpcClientEvent } from "./events.ts";

type WithoutPartial<Event> = Event extends { type: "toolcall_start" }
  ? Omit<Event, "partial"> & { id: string; toolName: string }
  : Omit<Event, "partial">;

type DeltaEvent = Extract<AssistantMessageEvent, { delta: string }>;

/** A session's event as it leaves the process. Updates carry only their delta, so a stream's size stays linear. */
export type JsonAgentSessionEvent =
  | Exclude<AgentSessionEvent, { type: "message_update" }>
  | { type: "message_update"; usage: Usage; assistantMessageEvent: WithoutPartial<AssistantMessageEvent> };

/** Returns a function that turns each event of one session into one line of JSON, without its line feed. */
export function createEventEncoder(): (event: AgentSessionEvent | RpcClientEvent) => string {
  // The text before a delta is most of an update's bytes, and changes once or twice in thousands of updates.
  let last: { usage: Usage; tokens: number; type: string; contentIndex: number; head: string } | undefined;
  const headOf = ({ type, contentIndex, partial: { usage } }: DeltaEvent): string => {
    const tokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
    if (last?.usage !== usage || last.tokens !== tokens || last.type !== type || last.contentIndex !== contentIndex) {
      const empty = { type: "message_update", usage, assistantMessageEvent: { type, contentIndex, delta: "" } };
      last = { usage, tokens, type, contentIndex, head: toJson(empty).slice(0, -'""}}'.length) };
    }
    return last.head;
  };

  return (event) => {
    if (event.type !== "message_update" || !("partial" in event.assistantMessageEvent)) return toJson(event);
    const update = event.assistantMessageEvent;
    if ("delta" in update) return `${headOf(update)}${toJson(update.delta)}}}`;
    const { usage, content } = update.partial;
    const call = update.type === "toolcall_start" ? (content[update.contentIndex] as ToolCall) : undefined;
    const assistantMessageEvent = { ...update, partial: undefined, id: call?.id, toolName: call?.name };
    return toJson({ type: "message_update", usage, assistantMessageEvent });
  };
}
