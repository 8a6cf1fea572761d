import { BranchSummaryEntry, SessionEntry, SessionTreeNode } from "../entries.ts";
import { AgentMessage } from "../messages.ts";
import { array, boolean, nullable, object, optional, string } from "../schema.ts";
import { CompactionResult, SessionState, SessionStats, SlashCommand } from "../values.ts";
import type { CommandRows } from "./row.ts";

const leafId = nullable(string);

export const CONVERSATION_COMMANDS = {
  get_state: { doc: "Tells the session's model, settings and activity.", order: "read", result: SessionState },
  get_messages: {
    doc: "Gives the messages of the current context.",
    order: "read",
    result: object({ messages: array(AgentMessage) }),
  },
  get_last_assistant_text: {
    doc: "Gives the text of the latest reply that has any.",
    order: "read",
    result: object({ text: nullable(string) }),
  },
  get_session_stats: { doc: "Counts the session's messages, tokens and cost.", order: "read", result: SessionStats },
  get_entries: {
    doc: "Gives the entries of all branches in the order of their writing, or only those after the entry `since`.",
    order: "read",
    params: { since: optional(string) },
    result: object({ entries: array(SessionEntry), leafId }),
  },
  get_tree: {
    doc: "Gives the entries as a tree, nested as deep as the conversation is long. `get_entries` is flat.",
    order: "read",
    result: object({ tree: array(SessionTreeNode), leafId }),
  },
  navigate_tree: {
    doc: "Moves to another entry of this session, and can summarise the branch that is left.",
    order: "long",
    stoppedBy: "abort",
    params: {
      targetId: string,
      summarize: optional(boolean),
      customInstructions: optional(string),
      replaceInstructions: optional(boolean),
      label: optional(string),
    },
    result: object({
      cancelled: boolean,
      aborted: optional(boolean),
      editorText: optional(string),
      summaryEntry: optional(BranchSummaryEntry),
    }),
  },
  compact: {
    doc: "Replaces older messages with a summary.",
    order: "long",
    stoppedBy: "abort",
    params: { customInstructions: optional(string) },
    result: CompactionResult,
  },
  set_auto_compaction: {
    doc: "Sets whether a nearly full context is compacted without being asked.",
    order: "write",
    params: { enabled: boolean },
  },
  export_html: {
    doc: "Writes the conversation as one web page.",
    order: "write",
    params: { outputPath: optional(string) },
    result: object({ path: string }),
  },
  get_commands: {
    doc: "Lists what a prompt can call with a leading `/`.",
    order: "read",
    result: object({ commands: array(SlashCommand) }),
  },
} as const satisfies CommandRows;
