import { MEGABYTE } from "../base/limits.ts";
import type { AgentSessionEvent } from "../session/events.ts";

const MAX_UNREAD_CHARACTERS = 8 * MEGABYTE;
const GAP = "\n[Some output is left out here, because the client was too far behind.]\n";

/** A shell cannot be told to wait as a model's stream can, so output that a client does not read is dropped. */
export function dropShellFlood(
  send: (event: AgentSessionEvent) => void,
  isBehind: () => boolean,
): (event: AgentSessionEvent) => void {
  let unread = 0;
  return (event) => {
    if (event.type !== "bash_execution_update") return send(event);
    if (!isBehind()) unread = 0;
    if (unread > MAX_UNREAD_CHARACTERS) return;
    unread += event.delta.length;
    send(unread > MAX_UNREAD_CHARACTERS ? { ...event, delta: event.delta + GAP } : event);
  };
}
