import type { AgentMessage } from "../agent/messages.ts";
import type { AssistantMessage, SystemMessage, Usage, UserMessage } from "../ai/types/messages.ts";
import type { CustomMessage } from "./messages.ts";

export const CURRENT_SESSION_VERSION = 3;

export interface SessionHeader {
  type: "session";
  /** Absent in version 1. */
  version?: number;
  id: string;
  timestamp: string;
  cwd: string;
  /** The file that this session was forked from. */
  parentSession?: string;
}

export interface NewSessionOptions {
  id?: string;
  parentSession?: string;
}

export interface SessionEntryBase {
  type: string;
  id: string;
  parentId: string | null;
  timestamp: string;
}

export interface SessionMessageEntry extends SessionEntryBase {
  type: "message";
  message: AgentMessage;
}

export interface ThinkingLevelChangeEntry extends SessionEntryBase {
  type: "thinking_level_change";
  thinkingLevel: string;
}

export interface ModelChangeEntry extends SessionEntryBase {
  type: "model_change";
  provider: string;
  modelId: string;
}

/** Tokens that were spent outside any reply. */
export interface UsageEntry extends SessionEntryBase {
  type: "usage";
  kind: string;
  provider: string;
  model: string;
  usage: Usage;
  note?: string;
}

interface SummaryEntry<T> extends SessionEntryBase {
  summary: string;
  details?: T;
  /** What writing the summary cost. */
  usage?: Usage;
  /** An extension wrote the summary. */
  fromHook?: boolean;
}

export interface CompactionEntry<T = unknown> extends SummaryEntry<T> {
  type: "compaction";
  /** The compaction's own id when nothing is kept. */
  firstKeptEntryId: string;
  tokensBefore: number;
  /** All earlier system messages as one. */
  systemMessage?: SystemMessage;
}

export interface BranchSummaryEntry<T = unknown> extends SummaryEntry<T> {
  type: "branch_summary";
  /** The leaf that was left. */
  fromId: string;
}

/** An extension's state. The model never sees it. */
export interface CustomEntry<T = unknown> extends SessionEntryBase {
  type: "custom";
  customType: string;
  data?: T;
}

export interface CustomMessageEntry<T = unknown>
  extends SessionEntryBase,
    Omit<CustomMessage<T>, "role" | "timestamp"> {
  type: "custom_message";
}

export interface LabelEntry extends SessionEntryBase {
  type: "label";
  targetId: string;
  label: string | undefined;
}

export interface SessionInfoEntry extends SessionEntryBase {
  type: "session_info";
  name?: string;
}

export type ContextEditableContent = UserMessage["content"] | AssistantMessage["content"];

/** Changes what the model sees of an earlier entry, which itself stays as it is. */
export interface ContextEditEntry extends SessionEntryBase {
  type: "context_edit";
  targetId: string;
  /** `null` hides the target. */
  replacement: { content: ContextEditableContent } | null;
}

export type SessionEntry =
  | SessionMessageEntry
  | ThinkingLevelChangeEntry
  | ModelChangeEntry
  | UsageEntry
  | CompactionEntry
  | BranchSummaryEntry
  | CustomEntry
  | CustomMessageEntry
  | ContextEditEntry
  | LabelEntry
  | SessionInfoEntry;

export type FileEntry = SessionHeader | SessionEntry;

export interface SessionTreeNode {
  entry: SessionEntry;
  children: SessionTreeNode[];
  label?: string;
  labelTimestamp?: string;
}

export interface SessionContext {
  messages: AgentMessage[];
  thinkingLevel: string;
  model: { provider: string; modelId: string } | null;
}

export interface ProjectedSessionEntry {
  sourceEntry: SessionEntry;
  messages: AgentMessage[];
}

/** A context that also tells which entry each message came from. */
export interface SessionProjection extends SessionContext {
  entries: ProjectedSessionEntry[];
}

export interface SessionInfo {
  path: string;
  id: string;
  /** Empty when the header does not say. */
  cwd: string;
  name?: string;
  parentSessionPath?: string;
  created: Date;
  modified: Date;
  messageCount: number;
  firstMessage: string;
  allMessagesText: string;
}

export type SessionListProgress = (loaded: number, total: number, partialSessions?: readonly SessionInfo[]) => void;
