import type { AgentMessage } from "../agent/messages.ts";
import type { ContextEditEntry, SessionEntry } from "./entries.ts";

// Each entry yields the same message objects every time, because the request serialiser caches by identity.
const derived = new WeakMap<object, AgentMessage[]>();
const edited = new WeakMap<object, AgentMessage[]>();

function remembered(cache: WeakMap<object, AgentMessage[]>, key: object, derive: () => AgentMessage[]): AgentMessage[] {
  const messages = cache.get(key) ?? derive();
  cache.set(key, messages);
  return [...messages];
}

/** What one entry adds to the context. Most kinds add nothing. */
export function sessionEntryToContextMessages(entry: SessionEntry): AgentMessage[] {
  return entry.type === "message" ? [entry.message] : remembered(derived, entry, () => deriveMessages(entry));
}

function deriveMessages(entry: SessionEntry): AgentMessage[] {
  const timestamp = Date.parse(entry.timestamp);
  switch (entry.type) {
    case "custom_message": {
      const { customType, content, display, details } = entry;
      return [{ role: "custom", customType, content, display, details, timestamp }];
    }
    case "branch_summary":
      return entry.summary ? [{ role: "branchSummary", summary: entry.summary, fromId: entry.fromId, timestamp }] : [];
    case "compaction": {
      const { systemMessage, summary, tokensBefore } = entry;
      const message: AgentMessage = { role: "compactionSummary", summary, tokensBefore, timestamp };
      return systemMessage ? [systemMessage, message] : [message];
    }
    default:
      return [];
  }
}

export function isEditable(entry: SessionEntry): boolean {
  if (entry.type !== "message") return entry.type === "custom_message";
  return ["user", "assistant", "toolResult", "custom"].includes(entry.message.role);
}

/** Replies and tool results hold blocks, never a bare string. */
export function fitReplacement(
  target: SessionEntry,
  replacement: ContextEditEntry["replacement"],
): ContextEditEntry["replacement"] {
  const needsBlocks = target.type === "message" && ["assistant", "toolResult"].includes(target.message.role);
  if (!needsBlocks || typeof replacement?.content !== "string") return replacement;
  return { content: [{ type: "text", text: replacement.content }] };
}

export function projectContextEntry(entry: SessionEntry, edit: ContextEditEntry | undefined): AgentMessage[] {
  const messages = sessionEntryToContextMessages(entry);
  if (!edit || !isEditable(entry)) return messages;
  const replacement = fitReplacement(entry, edit.replacement);
  if (!replacement) return [];
  return remembered(edited, edit, () =>
    messages.map((message) => ({ ...message, content: replacement.content }) as AgentMessage),
  );
}
