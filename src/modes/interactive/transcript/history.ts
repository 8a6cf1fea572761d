import type { SessionEntry } from "../../../history/entries.ts";
import { Narrator } from "./event-presenter.ts";
import { drawRecent, type Placed } from "./printer.ts";
import type { Stage } from "./stage.ts";
import { drawn } from "./text.ts";

const SHOWN_MESSAGES = 200;

/** The end of a stored conversation, as one part. */
export function storedConversation(stage: Stage, entries: readonly SessionEntry[]): Placed {
  const messages = entries.filter(isMessage);
  const leftOut = Math.max(0, messages.length - SHOWN_MESSAGES);
  const first = leftOut > 0 ? messages[leftOut] : undefined;
  const placed: Placed[] = [];
  const narrator = new Narrator(stage, (next) => placed.push(next));
  for (const entry of entries.slice(first ? entries.indexOf(first) : 0)) narrator.replay(entry);
  narrator.close();
  return { part: drawn((width) => drawRecent(placed, leftOut, width)), messages: messages.length };
}

function isMessage(entry: SessionEntry): boolean {
  if (entry.type === "message") return entry.message.role !== "system";
  return entry.type === "custom_message" || entry.type === "compaction" || entry.type === "branch_summary";
}
