// What goes into each kind of summary, whoever writes it.
import type { AgentMessage } from "../../agent/messages.ts";
import { contentText, type Message, type ToolCall, toolCallsOf } from "../../ai/types/messages.ts";
import { convertToLlm } from "../../history/messages.ts";
import type { BranchPreparation } from "./branch.ts";
import { fileLists, fileListsText } from "./files.ts";
import { BRANCH_TASK, COMPACTION_TASK, earlierSummary, withFocus } from "./prompts.ts";
import type { Summary } from "./summary-writer.ts";
import { shorten } from "./tokens.ts";
import type { CompactionDetails, CompactionPreparation, CompactionResult } from "./types.ts";

export interface SummaryModel {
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

export async function summarizeCompaction(
  preparation: CompactionPreparation,
  summaryModel: SummaryModel,
  customInstructions: string | undefined,
): Promise<CompactionResult> {
  const { firstKeptEntryId, tokensBefore, previousSummary, fileOps } = preparation;
  const record = recordOf(removedBy(preparation), previousSummary);
  if (!record) return { summary: "Nothing but excess tool output was removed.", firstKeptEntryId, tokensBefore };
  const { text, usage } = await summaryModel.write(record, withFocus(COMPACTION_TASK, customInstructions));
  const details = fileLists(fileOps);
  const summary = text + fileListsText(details, summaryModel.contextWindow);
  return { summary, firstKeptEntryId, tokensBefore, usage, details };
}

/** Undefined when nothing was said on the branch. */
export async function summarizeBranch(
  { messages, fileOps }: Pick<BranchPreparation, "messages" | "fileOps">,
  summaryModel: SummaryModel,
  { customInstructions, replaceInstructions }: { customInstructions?: string; replaceInstructions?: boolean },
): Promise<BranchSummary | undefined> {
  const record = recordOf(messages);
  if (!record) return undefined;
  const task = (replaceInstructions && customInstructions) || withFocus(BRANCH_TASK, customInstructions);
  const { text, usage } = await summaryModel.write(record, task);
  const details = fileLists(fileOps);
  return { text: text + fileListsText(details, summaryModel.contextWindow), usage, details };
}

/** Tool traffic is most of a conversation, and little of its meaning. */
const TOOL_TEXT_TOKENS = 500;

/** A conversation as a document, so that a model describes it and does not carry it on. Thinking is left out. */
export function serializeConversation(messages: Message[]): string {
  return messages.flatMap(paragraphsOf).join("\n\n");
}

function paragraphsOf(message: Message): string[] {
  if (message.role === "system") return [];
  const { content } = message;
  const hasImage = typeof content !== "string" && content.some(({ type }) => type === "image");
  const text = contentText(content) + (hasImage ? " (image)" : "");
  if (message.role === "user") return labelled("User", text);
  if (message.role === "toolResult") return labelled("Tool result", shorten(text, TOOL_TEXT_TOKENS));
  const calls = toolCallsOf(message).map(callText).join("; ");
  return [...labelled("Assistant", text), ...labelled("Assistant tool calls", calls)];
}

function labelled(label: string, text: string): string[] {
  return text ? [`[${label}]: ${text}`] : [];
}

function callText({ name, arguments: args }: ToolCall): string {
  const pairs = Object.entries(args ?? {}).map(
    ([key, value]) => `${key}=${shorten(JSON.stringify(value) ?? "", TOOL_TEXT_TOKENS)}`,
  );
  return `${name}(${pairs.join(", ")})`;
}
