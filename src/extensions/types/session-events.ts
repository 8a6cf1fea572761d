import type { ThinkingLevel } from "../../agent/hooks.ts";
import type { ImageContent, Usage } from "../../ai/types/messages.ts";
import type { Model } from "../../ai/types/model.ts";
import type { Loose } from "../../base/loose.ts";
import type { BranchSummaryEntry, CompactionEntry, SessionEntry } from "../../history/entries.ts";
import type { CompactionPreparation, CompactionReason, CompactionResult } from "../../session/compaction/types.ts";
import type { Delivery } from "../../session/input/pending-messages.ts";
import type { BashOperations } from "../../tools/bash/operations.ts";
import type { BashResult } from "../../tools/bash/run-shell.ts";

type Event<Type, Fields> = { type: Type } & Fields;
type Replacing = "reload" | "new" | "resume" | "fork";
type AboutCompaction = { reason: CompactionReason; willRetry: boolean };

export type ProjectTrustEvent = Event<"project_trust", { cwd: string }>;
export type ProjectTrustEventDecision = "yes" | "no" | "undecided";
export type ProjectTrustEventResult = { trusted: ProjectTrustEventDecision; remember?: boolean };

export type ResourcesDiscoverEvent = Event<"resources_discover", { cwd: string; reason: "startup" | "reload" }>;
export type ResourcesDiscoverResult = { skillPaths?: string[]; promptPaths?: string[]; themePaths?: string[] };

/** `config` is an entry of `mcpServers` in `mcp.json`. */
export type RegisteredMcpServer = { name: string; config: Record<string, Loose>; extensionPath: string };
export type McpServersChangeEvent = Event<"mcp_servers_change", { servers: RegisteredMcpServer[] }>;

export type SessionStartEvent = Event<"session_start", { reason: "startup" | Replacing; previousSessionFile?: string }>;
export type SessionShutdownEvent = Event<
  "session_shutdown",
  { reason: "quit" | Replacing; targetSessionFile?: string }
>;
export type SessionInfoChangedEvent = Event<"session_info_changed", { name: string | undefined }>;

export type SessionBeforeSwitchEvent = Event<
  "session_before_switch",
  { reason: "new" | "resume"; targetSessionFile?: string }
>;
export type SessionBeforeSwitchResult = { cancel?: boolean };
export type SessionBeforeForkEvent = Event<"session_before_fork", { entryId: string; position: "before" | "at" }>;
export type SessionBeforeForkResult = { cancel?: boolean; skipConversationRestore?: boolean };

export interface SessionBeforeCompactEvent extends AboutCompaction {
  type: "session_before_compact";
  preparation: CompactionPreparation;
  branchEntries: SessionEntry[];
  customInstructions?: string;
  signal: AbortSignal;
}
export type SessionBeforeCompactResult = { cancel?: boolean; compaction?: CompactionResult };
export interface SessionCompactEvent extends AboutCompaction {
  type: "session_compact";
  compactionEntry: CompactionEntry;
  fromExtension: boolean;
}
export interface SessionCompactFailedEvent extends AboutCompaction {
  type: "session_compact_failed";
  errorMessage?: string;
  aborted: boolean;
  fromExtension: boolean;
}

type SummaryChoices = { customInstructions?: string; replaceInstructions?: boolean; label?: string };
export interface TreePreparation extends SummaryChoices {
  targetId: string;
  oldLeafId: string | null;
  commonAncestorId: string | null;
  entriesToSummarize: SessionEntry[];
  userWantsSummary: boolean;
}
export type SessionBeforeTreeEvent = Event<
  "session_before_tree",
  { preparation: TreePreparation; signal: AbortSignal }
>;
export interface SessionBeforeTreeResult extends SummaryChoices {
  cancel?: boolean;
  summary?: { summary: string; details?: unknown; usage?: Usage };
}
export interface SessionTreeEvent {
  type: "session_tree";
  newLeafId: string | null;
  oldLeafId: string | null;
  summaryEntry?: BranchSummaryEntry;
  fromExtension?: boolean;
}

export type ModelSelectSource = "set" | "cycle" | "restore";
export type ModelSelectEvent = Event<
  "model_select",
  { model: Model; previousModel: Model | undefined; source: ModelSelectSource }
>;
export type ThinkingLevelSelectEvent = Event<
  "thinking_level_select",
  { level: ThinkingLevel; previousLevel: ThinkingLevel }
>;

export type UIPromptKind = "select" | "confirm" | "input" | "editor" | "custom";
type AboutPrompt = { reason: "ui_prompt"; kind: UIPromptKind; title?: string };
export type UIPromptStartEvent = Event<"ui_prompt_start", AboutPrompt>;
export type UIPromptEndEvent = Event<"ui_prompt_end", AboutPrompt>;

export type UserBashEvent = Event<"user_bash", { command: string; excludeFromContext: boolean; cwd: string }>;
export type UserBashEventResult =
  { operations: BashOperations; result?: never } | { operations?: never; result: BashResult };

export type InputSource = "interactive" | "rpc" | "extension";
export interface InputEvent {
  type: "input";
  text: string;
  images?: ImageContent[];
  source: InputSource;
  /** Set when the input will join a run. */
  streamingBehavior?: Delivery;
}
export type InputEventResult =
  { action: "continue" } | { action: "transform"; text: string; images?: ImageContent[] } | { action: "handled" };

export type SessionEvent =
  | SessionStartEvent
  | SessionInfoChangedEvent
  | SessionBeforeSwitchEvent
  | SessionBeforeForkEvent
  | SessionBeforeCompactEvent
  | SessionCompactEvent
  | SessionCompactFailedEvent
  | SessionShutdownEvent
  | SessionBeforeTreeEvent
  | SessionTreeEvent;
