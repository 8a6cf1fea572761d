import type { AssistantMessageEvent } from "../ai/stream/event-stream.ts";
import type { ToolCall, Usage } from "../ai/types/messages.ts";
import { toJson } from "../base/json/json.ts";
import type { AgentSessionEvent } from "../session/events.ts";
import type { RpcClientEvent } from "./events.ts";

type WithoutPartial<Event> = Event extends { type: "toolcall_start" }
  ? Omit<Event, "partial"> & { id: string; toolName: string }
  : Omit<Event, "partial">;

/** A session's event as it leaves the process. Updates carry only their delta, so a stream's size stays linear. */
export type JsonAgentSessionEvent =
  | Exclude<AgentSessionEvent, { type: "message_update" }>
  | { type: "message_update"; usage: Usage; assistantMessageEvent: WithoutPartial<AssistantMessageEvent> };

/** Returns a function that turns each event of one session into one line of JSON, without its line feed. */
export function createEventEncoder(): (event: AgentSessionEvent | RpcClientEvent) => string {
  // Usage is most of an update's bytes, and changes once or twice in thousands of updates.
  let encodedUsage = "";
  let encodedFor: [Usage?, number?] = [];

  return (event) => {
    if (event.type !== "message_update" || !("partial" in event.assistantMessageEvent)) return toJson(event);
    const update = event.assistantMessageEvent;
    const { usage, content } = update.partial;
    const tokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
    if (encodedFor[0] !== usage || encodedFor[1] !== tokens) {
      encodedUsage = toJson(usage);
      encodedFor = [usage, tokens];
    }
    let encoded: string;
    if ("delta" in update) {
      encoded = `{"type":"${update.type}","contentIndex":${update.contentIndex},"delta":${toJson(update.delta)}}`;
    } else {
      const call = update.type === "toolcall_start" ? (content[update.contentIndex] as ToolCall) : undefined;
      encoded = toJson({ ...update, partial: undefined, id: call?.id, toolName: call?.name });
    }
    return `{"type":"message_update","usage":${encodedUsage},"assistantMessageEvent":${encoded}}`;
  };
}
