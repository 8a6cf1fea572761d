import {
  anything,
  array,
  boolean,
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
const summary = {
  ...place,
  summary: string,
  details: optional(anything),
  usage: optional(Usage),
  fromHook: optional(boolean),
};

export const BranchSummaryEntry = mirror<History.BranchSummaryEntry>("BranchSummaryEntry", {
  type: literal("branch_summary"),
  ...summary,
  fromId: string,
});

export const SessionEntry: Schema<History.SessionEntry> = named(
  "SessionEntry",
  union(
    mirror<History.SessionMessageEntry>("MessageEntry", { type: literal("message"), ...place, message: AgentMessage }),
    mirror<History.ThinkingLevelChangeEntry>("ThinkingLevelChangeEntry", {
      type: literal("thinking_level_change"),
      ...place,
      thinkingLevel: string,
    }),
    mirror<History.ModelChangeEntry>("ModelChangeEntry", {
      type: literal("model_change"),
      ...place,
      provider: string,
      modelId: string,
    }),
    mirror<History.UsageEntry>("UsageEntry", {
      type: literal("usage"),
      ...place,
      kind: string,
      provider: string,
      model: string,
      usage: Usage,
      note: optional(string),
    }),
    mirror<History.CompactionEntry>("CompactionEntry", {
      type: literal("compaction"),
      ...summary,
      firstKeptEntryId: string,
      tokensBefore: integer,
      systemMessage: optional(SystemMessage),
    }),
    BranchSummaryEntry,
    mirror<History.CustomEntry>("CustomEntry", {
      type: literal("custom"),
      ...place,
      customType: string,
      data: optional(anything),
    }),
    mirror<History.CustomMessageEntry>("CustomMessageEntry", {
      type: literal("custom_message"),
      ...place,
      customType: string,
      content: TextOrContent,
      details: optional(anything),
      display: boolean,
    }),
    mirror<History.ContextEditEntry>("ContextEditEntry", {
      type: literal("context_edit"),
      ...place,
      targetId: string,
      replacement: nullable(object({ content: union(string, array(Content), array(AssistantContent)) })),
    }),
    mirror<History.LabelEntry>("LabelEntry", {
      type: literal("label"),
      ...place,
      targetId: string,
      label: optional(string),
    }),
    mirror<History.SessionInfoEntry>("SessionInfoEntry", {
      type: literal("session_info"),
      ...place,
      name: optional(string),
    }),
  ),
);

export const SessionTreeNode = mirror<History.SessionTreeNode>("SessionTreeNode", {
  entry: SessionEntry,
  children: array(reference<History.SessionTreeNode>("SessionTreeNode")),
  label: optional(string),
  labelTimestamp: optional(string),
});
