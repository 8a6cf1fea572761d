// For the APIs whose messages alternate between two roles, each holding a list of parts.

import type { SerialisedItem } from "../http/serialise.ts";
import type { ConversationMessage } from "../repair.ts";
import type { ImageContent, TextContent, UserMessage } from "../types/messages.ts";

const CONTINUE: UserMessage = { role: "user", content: "Continue.", timestamp: 0 };

/** The conversation with a user message before and after every reply. */
export function alternateRoles(messages: readonly ConversationMessage[]): ConversationMessage[] {
  const turns: ConversationMessage[] = [];
  const userIsDue = (): boolean => (turns.at(-1)?.role ?? "assistant") === "assistant";
  for (const message of messages) {
    if (message.role === "assistant" && userIsDue()) turns.push(CONTINUE);
    turns.push(message);
  }
  if (userIsDue()) turns.push(CONTINUE);
  return turns;
}

/** The blocks that a server accepts: no blank text, and a note in place of an image of another type. */
export function sendableContent(content: UserMessage["content"], imageTypes: RegExp): (TextContent | ImageContent)[] {
  const blocks = typeof content === "string" ? [{ type: "text" as const, text: content }] : content;
  return blocks.flatMap((block): TextContent | ImageContent | [] => {
    if (block.type === "text") return /\S/.test(block.text) ? block : [];
    const mimeType = block.mimeType.toLowerCase().replace("/jpg", "/jpeg");
    if (imageTypes.test(mimeType)) return { ...block, mimeType };
    return { type: "text", text: `[An image is left out here, because this model cannot read ${mimeType}.]` };
  });
}

export interface MessageParts {
  role: string;
  /** A serialised list. */
  parts: SerialisedItem;
  /** Keeps these from sharing a message with parts of another kind. */
  kind?: string;
}

/** Merged messages, cached by their last parts. */
const merged = new WeakMap<SerialisedItem, { run: MessageParts[]; message: SerialisedItem }>();

/** One message for each run of parts of one role and kind. */
export function mergeAdjacent(list: readonly MessageParts[], partsName: string): SerialisedItem[] {
  const messages: SerialisedItem[] = [];
  let start = 0;
  for (const [at, { role, kind, parts }] of list.entries()) {
    if (list[at + 1]?.role === role && list[at + 1]?.kind === kind) continue;
    const run = list.slice(start, at + 1);
    start = at + 1;
    let known = merged.get(parts);
    if (known?.run.length !== run.length || known.run.some((old, place) => old.parts !== run[place]?.parts)) {
      const head = `{"role":"${role}","${partsName}":[`;
      const pieces = run.flatMap((item, place) => [Buffer.from(place ? "," : head), item.parts.bytes]);
      const tokens = run.reduce((sum, item) => sum + item.parts.tokens, 0);
      known = { run, message: { bytes: Buffer.concat([...pieces, Buffer.from("]}")]), tokens } };
      merged.set(parts, known);
    }
    messages.push(known.message);
  }
  return messages;
}
