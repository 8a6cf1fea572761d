// Unknown types and roles are kept, as a later release may know them. But no reader shows them to the model, so one
// that looks like a typo gets a warning.
import { didYouMean } from "../base/text/suggest.ts";
import type { SessionEntry } from "./entries.ts";

export const ENTRY_TYPES: ReadonlySet<string> = new Set<SessionEntry["type"]>([
  "message",
  "custom_message",
  "compaction",
  "branch_summary",
  "context_edit",
  "model_change",
  "thinking_level_change",
  "usage",
  "custom",
  "label",
  "session_info",
]);
const ROLES: ReadonlySet<string> = new Set([
  "system",
  "user",
  "assistant",
  "toolResult",
  "bashExecution",
  "custom",
  "branchSummary",
  "compactionSummary",
]);
const MAX_NAME_LENGTH = 40;

/** The end of a sentence about the entry's line, if it seems misspelt. */
export function misspelling(entry: SessionEntry): string | undefined {
  const [field, name, known] =
    entry.type === "message" ? ["role", entry.message.role, ROLES] : ["type", entry.type, ENTRY_TYPES];
  if (known.has(name)) return undefined;
  const shown = name.slice(0, MAX_NAME_LENGTH);
  const guess = didYouMean(shown.toLowerCase(), known);
  const hidesMessage = field === "type" && "message" in entry;
  if (!guess && !hidesMessage) return undefined;
  return `has the unknown ${field} ${JSON.stringify(shown)}, so it has no effect.${guess}`;
}
