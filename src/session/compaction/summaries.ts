// What goes into each kind of summary, whoever writes it.
import type { AgentMessage } from "../../agent/messages.ts";
import { convertToLlm } from "../../history/messages.ts";
import type { BranchPreparation } from "./branch.ts";
import { fileLists, fileListsText } from "./files.ts";
import { BRANCH_TASK, COMPACTION_TASK, earlierSummary, withFocus } from "./prompts.ts";
import { serializeConversation } from "./serialise.ts";
import type { Summary } from "./summary-writer.ts";
import type { CompactionDetails, CompactionPreparation, CompactionResult } from "./types.ts";

export interface Author {
  contextWindow: number;
  write(record: string, task: string): Promise<Summary>;
}

export interface BranchSummary extends Summary {
  details: CompactionDetails;
}

export function removedBy({ messagesToSummarize, turnPrefixMessages }: CompactionPreparation): AgentMessage[] {
  return [...messagesToSummarize, ...turnPrefixMessages];
}

export function recordOf(messages: AgentMessage[], previousSummary?: string): string {
  return earlierSummary(previousSummary) + serializeConversation(convertToLlm(messages));
}

export async function summariseCompaction(
  preparation: CompactionPreparation,
  author: Author,
  customInstructions: string | undefined,
): Promise<CompactionResult> {
  const { firstKeptEntryId, tokensBefore, previousSummary, fileOps } = preparation;
  const record = recordOf(removedBy(preparation), previousSummary);
  if (!record) return { summary: "Nothing but excess tool output was removed.", firstKeptEntryId, tokensBefore };
  const { text, usage } = await author.write(record, withFocus(COMPACTION_TASK, customInstructions));
  const details = fileLists(fileOps);
  const summary = text + fileListsText(details, author.contextWindow);
  return { summary, firstKeptEntryId, tokensBefore, usage, details };
}

/** Undefined when nothing was said on the branch. */
export async function summariseBranch(
  { messages, fileOps }: Pick<BranchPreparation, "messages" | "fileOps">,
  author: Author,
  { customInstructions, replaceInstructions }: { customInstructions?: string; replaceInstructions?: boolean },
): Promise<BranchSummary | undefined> {
  const record = recordOf(messages);
  if (!record) return undefined;
  const task = (replaceInstructions && customInstructions) || withFocus(BRANCH_TASK, customInstructions);
  const { text, usage } = await author.write(record, task);
  const details = fileLists(fileOps);
  return { text: text + fileListsText(details, author.contextWindow), usage, details };
}
