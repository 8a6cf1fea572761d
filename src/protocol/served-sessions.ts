// How a server's sessions are made and listed, for the hosts, the OpenAPI document and the clients alike.

import { array, boolean, type ObjectOf, object, optional, refine, string, type TypeOf } from "../base/json/schema.ts";
import { ThinkingLevel } from "./messages.ts";

export const NEW_SESSION = {
  name: optional(refine(string, { maxLength: 1000 })),
  model: optional(refine(string, { maxLength: 1000, description: "An id, provider/id or part of a name." })),
  thinkingLevel: optional(ThinkingLevel),
};

const dateTime = refine(string, { format: "date-time" });
const ServedSession = object({
  id: string,
  name: optional(string),
  firstMessage: string,
  created: dateTime,
  modified: dateTime,
  isRunning: boolean,
});
export const SessionPage = object({ sessions: array(ServedSession), nextCursor: optional(string) });

/** `model` is as `--model` takes it. */
export type NewSessionOptions = ObjectOf<typeof NEW_SESSION>;
export type ServedSession = TypeOf<typeof ServedSession>;
/** `nextCursor` is present when there are more. Pass it as `cursor`. */
export type SessionPage = TypeOf<typeof SessionPage>;
