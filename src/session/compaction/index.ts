export {
  type BranchPreparation,
  type CollectEntriesResult,
  collectEntriesForBranchSummary,
  prepareBranchEntries,
} from "./branch.ts";
export { type CutPointResult, findCutPoint, findTurnStartIndex } from "./cut-points.ts";
export * from "./standalone.ts";
export { serializeConversation } from "./summaries.ts";
export {
  calculateContextTokens,
  DEFAULT_COMPACTION_SETTINGS,
  estimateTokens,
  getLastAssistantUsage,
  shouldCompact,
} from "./tokens.ts";
export type {
  CompactionDetails,
  CompactionPreparation,
  CompactionReason,
  CompactionResult,
  ContextUsage,
  FileOperations,
} from "./types.ts";
