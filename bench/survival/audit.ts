// What must hold after a run, judged only by what the run had announced before it died.
import { isDeepStrictEqual } from "node:util";

export interface Change {
  /** The id of the tool call. */
  id: string;
  file: string;
  apply(content: string | undefined): string | undefined;
}

export interface Announcement {
  type: string;
  message?: { role: string };
  toolCallId?: string;
  isError?: boolean;
}

/** A change that was announced as done is in its file, a failed one is not, and any other is there whole or not at all. */
export function auditFile(
  file: string,
  [before, after]: [string | undefined, string | undefined],
  changes: Change[],
  events: Announcement[],
): string[] {
  let allowed = [before];
  for (const { id, apply } of changes.filter((change) => change.file === file)) {
    const end = events.find(({ type, toolCallId }) => type === "tool_execution_end" && toolCallId === id);
    if (!end) allowed = [...allowed, ...allowed.map(apply)];
    else if (!end.isError) allowed = allowed.map(apply);
  }
  return allowed.includes(after) ? [] : [`${file} is torn, or lacks a finished change`];
}

/** Every message of earlier runs, and then every finished one of this run, is in the session. */
export function auditSession([before, after]: [object[], object[]], events: Announcement[]): string[] {
  const faults = isDeepStrictEqual(after.slice(0, before.length), before) ? [] : ["an earlier run's messages changed"];
  const added = after.slice(before.length);
  for (const { type, message } of events) {
    if (type !== "message_end" || added.some((stored) => isDeepStrictEqual(stored, message))) continue;
    // A session has no file until its first prompt is stored.
    if (message?.role === "system" && after.length === 0) continue;
    faults.push(`a finished ${message?.role} message is missing: ${JSON.stringify(message).slice(0, 400)}`);
  }
  return faults;
}
