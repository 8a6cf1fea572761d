import {
  array,
  choice,
  integer,
  literal,
  named,
  type ObjectOf,
  object,
  optional,
  refine,
  type Schema,
  string,
  titleOf,
  union,
} from "../base/json/schema.ts";
import { Dialog, Notice, type RpcExtensionUIRequest } from "./dialogs.ts";
import { AgentMessage, AssistantMessage, JsonObject } from "./messages.ts";
import { call, type EventRow, execution, SESSION_EVENTS, ToolOutput } from "./session-events.ts";
import { queues, RunResult, SessionState } from "./values.ts";

const RunningTool = named(
  "RunningTool",
  object({ ...execution, args: JsonObject, partialResult: optional(ToolOutput) }),
);

const RunSince = refine(integer, {
  description: "The event id at which the run before this one ended, or the session was opened.",
});

/** What only a connected client is sent. */
const CLIENT_EVENTS = {
  tool_request: {
    doc: "The model calls a tool of the client's. Answer with `tool_response`.",
    fields: { id: string, ...call, args: JsonObject },
  },
  tool_cancel: {
    doc: "The `tool_request` with this `id` timed out or was aborted, and needs no answer.",
    fields: { id: string },
  },
  extension_ui_closed: { doc: "The dialog with this `id` is no longer open.", fields: { id: string } },
  extension_error: {
    doc: "An extension's handler failed.",
    fields: { extensionPath: string, event: string, error: string },
  },
  snapshot: {
    doc: "Over HTTP: the session as it is now, in place of all earlier events. `partial` is the reply being streamed. A prompt whose `Pinion-Event-Id` is below `runningSince`, or `lastRun.since`, belongs to an earlier run.",
    fields: {
      reason: choice("expired", "requested"),
      state: SessionState,
      messages: array(AgentMessage),
      partial: optional(AssistantMessage),
      runningTools: array(RunningTool),
      ...queues,
      runningSince: optional(RunSince),
      lastRun: optional(named("LastRun", object({ since: RunSince, eventId: integer, result: RunResult }))),
    },
  },
  message_withdrawn: {
    doc: "Over HTTP: the part of a reply that has been streamed so far is void.",
    fields: {},
  },
} satisfies Record<string, EventRow>;

/** The schema of each event, by its `type`. */
export function eventSchemas(): Record<string, Schema> {
  const rows = Object.entries<EventRow>({ ...SESSION_EVENTS, ...CLIENT_EVENTS });
  const schemas: Record<string, Schema> = {};
  for (const [type, { doc, fields }] of rows) {
    schemas[type] = named(`${titleOf(type)}Event`, { description: doc, ...object({ type: literal(type), ...fields }) });
  }
  const description = "A dialog, to be answered with `extension_ui_response`, or a notice, which needs no answer.";
  return {
    ...schemas,
    extension_ui_request: named("ExtensionUiRequestEvent", { description, ...union(Dialog, Notice) }),
  };
}

type ClientEvents = typeof CLIENT_EVENTS;
export type RpcClientEvent =
  | { [Type in keyof ClientEvents]: { type: Type } & ObjectOf<ClientEvents[Type]["fields"]> }[keyof ClientEvents]
  | RpcExtensionUIRequest;
export type RpcToolRequest = Extract<RpcClientEvent, { type: "tool_request" }>;
export type RpcSnapshot = Extract<RpcClientEvent, { type: "snapshot" }>;
