import type { AgentMessage } from "../../agent/messages.ts";
import { contentText } from "../../ai/types/messages.ts";
import { betweenCharacters } from "../../base/text/format.ts";
import type { SessionEntry } from "../../history/entries.ts";
import type { RpcSnapshot, RpcToolDeclaration } from "../../protocol/types.ts";
import type { Answer } from "./host.ts";

export const RECORD_VERSION = 1;
const MAX_FIRST_MESSAGE = 200;

/** What clients have chosen for a session, and its history does not hold. A session made from it inherits them. */
export interface Choices {
  /** The parameters of the latest command of each type that sets a switch. */
  switches?: Record<string, object>;
  clientTools?: RpcToolDeclaration[];
  activeTools?: string[];
}

export interface UsedKey {
  key: string;
  /** A hash of the request. */
  request: string;
  /** Absent while the request is in progress, and once the answer has been dropped to save room. */
  answer?: Answer;
  isAnswered?: boolean;
}

/** What is kept of a hosted session beside its history. */
export interface SessionRecord extends Choices {
  version: number;
  name?: string;
  firstMessage?: string;
  /** Where `navigate_tree` went. It holds while `newestId` is the newest entry. */
  position?: { leafId: string | null; newestId: string };
  lastRun?: RpcSnapshot["lastRun"];
  /** Oldest first. */
  keys?: UsedKey[];
}

/** For a new session that begins with these entries. */
export function recordOf(entries: readonly SessionEntry[], choices?: Choices): SessionRecord {
  const firstMessage = firstMessageOf(entries.flatMap((entry) => (entry.type === "message" ? entry.message : [])));
  const name = entries.findLast((entry) => entry.type === "session_info")?.name;
  return { version: RECORD_VERSION, ...choices, name, firstMessage };
}

/** The start of the first prompt, for a list of sessions. */
export function firstMessageOf(messages: AgentMessage[]): string | undefined {
  const first = messages.find((message) => message.role === "user");
  if (!first) return undefined;
  const text = contentText(first.content);
  return text.slice(0, betweenCharacters(text, MAX_FIRST_MESSAGE));
}
