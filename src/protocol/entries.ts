import {
  anything,
  array,
  boolean,
  type FieldsOf,
  integer,
  literal,
  mirror,
  named,
  nullable,
  object,
  optional,
  reference,
  type Schema,
  string,
  union,
} from "../base/json/schema.ts";
import type * as History from "../history/entries.ts";
import { AgentMessage, AssistantContent, Content, SystemMessage, TextOrContent, Usage } from "./messages.ts";

const place = { id: string, parentId: nullable(string), timestamp: string };
const summary = { summary: string, details: optional(anything), usage: optional(Usage), fromHook: optional(boolean) };

/** An entry's type and its place in the tree, then its own fields. */
function entry<T extends History.SessionEntry>(
  title: string,
  type: T["type"],
  own: Omit<FieldsOf<T>, "type" | keyof typeof place>,
): Schema<T> {
  return mirror<T>(title, { type: literal(type), ...place, ...own } as unknown as FieldsOf<T>);
}

export const BranchSummaryEntry = entry<History.BranchSummaryEntry>("BranchSummaryEntry", "branch_summary", {
  ...summary,
  fromId: string,
});

export const SessionEntry: Schema<History.SessionEntry> = named(
  "SessionEntry",
  union(
    entry<History.SessionMessageEntry>("MessageEntry", "message", { message: AgentMessage }),
    entry<History.ThinkingLevelChangeEntry>("ThinkingLevelChangeEntry", "thinking_level_change", {
      thinkingLevel: string,
    }),
    entry<History.ModelChangeEntry>("ModelChangeEntry", "model_change", { provider: string, modelId: string }),
    entry<History.UsageEntry>("UsageEntry", "usage", {
      kind: string,
      provider: string,
      model: string,
      usage: Usage,
      note: optional(string),
    }),
    entry<History.CompactionEntry>("CompactionEntry", "compaction", {
      ...summary,
      firstKeptEntryId: string,
      tokensBefore: integer,
      systemMessage: optional(SystemMessage),
    }),
    BranchSummaryEntry,
    entry<History.CustomEntry>("CustomEntry", "custom", { customType: string, data: optional(anything) }),
    entry<History.CustomMessageEntry>("CustomMessageEntry", "custom_message", {
      customType: string,
      content: TextOrContent,
      details: optional(anything),
      display: boolean,
    }),
    entry<History.ContextEditEntry>("ContextEditEntry", "context_edit", {
      targetId: string,
      replacement: nullable(object({ content: union(string, array(Content), array(AssistantContent)) })),
    }),
    entry<History.LabelEntry>("LabelEntry", "label", { targetId: string, label: optional(string) }),
    entry<History.SessionInfoEntry>("SessionInfoEntry", "session_info", { name: optional(string) }),
  ),
);

export const SessionTreeNode = mirror<History.SessionTreeNode>("SessionTreeNode", {
  entry: SessionEntry,
  children: array(reference<History.SessionTreeNode>("SessionTreeNode")),
  label: optional(string),
  labelTimestamp: optional(string),
});
