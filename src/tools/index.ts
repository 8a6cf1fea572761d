// The public names. Start-up code imports single files instead, since this one loads the differ.
export * from "./bash.ts";
export * from "./bash-operations.ts";
export {
  BUILT_IN_TOOL_NAMES,
  createBuiltInToolDefinitions,
  createCodingTools,
  createReadOnlyTools,
  DEFAULT_TOOL_NAMES,
  type ToolName,
  type ToolsOptions,
} from "./built-in.ts";
export { generateDiffString, generateUnifiedPatch } from "./diff.ts";
export * from "./edit.ts";
export type { EditOperations, EditToolDetails } from "./edit-file.ts";
export * from "./find.ts";
export * from "./grep.ts";
export { formatReadLineRange } from "./line-range.ts";
export { localWorkspace } from "./local-workspace.ts";
export * from "./ls.ts";
export { withFileMutationQueue } from "./mutation-queue.ts";
export * from "./read.ts";
export type { BashResult, BashSpawnContext, BashSpawnHook } from "./run-shell.ts";
export type { JobInfo } from "./shell-jobs.ts";
export {
  DEFAULT_MAX_BYTES,
  DEFAULT_MAX_LINES,
  formatSize,
  type TruncationOptions,
  type TruncationResult,
  truncateHead,
  truncateLine,
  truncateTail,
} from "./truncate.ts";
export type { FileInfo, ProcessHandle, SpawnOptions, SpillFile, Workspace } from "./workspace.ts";
export * from "./write.ts";
