import type { AgentMessage } from "../../agent/messages.ts";
import type { Usage } from "../../ai/types/messages.ts";
import type { BranchSummaryEntry } from "../../history/entries.ts";

export type CompactionReason = "manual" | "threshold" | "overflow";

export interface CompactionLimits {
  enabled: boolean;
  reserveTokens: number;
  keepRecentTokens: number;
}

export interface CompactionResult<T = unknown> {
  summary: string;
  firstKeptEntryId: string;
  tokensBefore: number;
  estimatedTokensAfter?: number;
  /** What writing the summary cost. */
  usage?: Usage;
  details?: T;
}

export interface CompactionDetails {
  readFiles: string[];
  modifiedFiles: string[];
}

export interface FileOperations {
  read: Set<string>;
  written: Set<string>;
  edited: Set<string>;
}

/** What a summary has to cover. */
export interface CompactionPreparation {
  /** Empty when even the newest message is too large to keep. */
  firstKeptEntryId: string;
  messagesToSummarize: AgentMessage[];
  /** When the cut falls inside the work on one user message: that work, up to the cut. */
  turnPrefixMessages: AgentMessage[];
  isSplitTurn: boolean;
  tokensBefore: number;
  previousSummary?: string;
  fileOps: FileOperations;
  settings: CompactionLimits;
}

export interface SummaryControls {
  signal: AbortSignal;
  /** Runs before each request, and stops the work by throwing. */
  beforeRequest?: () => void;
  onUsage?: (usage: Usage) => void;
}

export interface CompactionRequest extends SummaryControls {
  reason: CompactionReason;
  customInstructions?: string;
  /** The user messages that the current run is answering. They stay word for word. */
  prompts?: AgentMessage[];
  willRetry?: boolean;
}

/** What extensions made of one compaction. */
export interface CompactionAttempt {
  cancelled: boolean;
  fromExtension: boolean;
}

export interface ContextUsage {
  /** `null` between a compaction and the next reply. */
  tokens: number | null;
  contextWindow: number;
  percent: number | null;
}

export interface NavigateTreeOptions {
  /** Brings along a summary of the branch that is left. */
  summarize?: boolean;
  customInstructions?: string;
  /** Uses `customInstructions` in place of the built-in ones. */
  replaceInstructions?: boolean;
  /** For the summary, or for the target when there is none. */
  label?: string;
}

export interface NavigateTreeResult {
  /** The text of the target, when that is a user's or an extension's message. */
  editorText?: string;
  cancelled: boolean;
  aborted?: boolean;
  summaryEntry?: BranchSummaryEntry;
}
