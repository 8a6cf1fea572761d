import { array, boolean, named, object, optional, refine, string } from "../schema.ts";
import { SessionSummary } from "../values.ts";
import type { CommandRows } from "./row.ts";

const change = {
  cancelled: boolean,
  sessionId: optional(refine(string, { description: "Over HTTP: the session to go on in. This one stays as it is." })),
};
const Change = named("SessionChange", object(change));

export const SESSION_COMMANDS = {
  new_session: {
    doc: "Changes to an empty session.",
    order: "exclusive",
    params: { parentSession: optional(string) },
    result: Change,
  },
  switch_session: {
    doc: "Changes to the session in a file.",
    order: "exclusive",
    params: { sessionPath: refine(string, { minLength: 1 }) },
    result: Change,
  },
  fork: {
    doc: "Changes to a copy of the conversation that ends before a user's message, and gives that message's text.",
    order: "exclusive",
    params: { entryId: string },
    result: object({ text: string, ...change }),
  },
  clone: { doc: "Changes to a copy of the current branch.", order: "exclusive", result: Change },
  get_fork_messages: {
    doc: "Lists the user's messages that `fork` can take.",
    order: "read",
    result: object({ messages: array(named("ForkMessage", object({ entryId: string, text: string }))) }),
  },
  set_session_name: { doc: "Names the session.", order: "write", params: { name: string } },
  list_sessions: {
    doc: "Lists this folder's saved sessions, or with `all` every folder's, the latest first.",
    order: "read",
    params: { all: optional(boolean) },
    result: object({ sessions: array(SessionSummary) }),
  },
} as const satisfies CommandRows;
