// What goes into each kind of summary, whoever writes it.
import type { AgentMessage } from "../../agent/messages.ts";
import { contentText, type Message, type ToolCall, toolCallsOf } from "../../ai/types/messages.ts";
import type { SessionEntry } from "../../history/entries.ts";
import { convertToLlm } from "../../history/messages.ts";
import { sessionEntryToContextMessages } from "../../history/projection.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import { collectFileOps, fileLists, fileListsText } from "./files.ts";
import { BRANCH_TASK, COMPACTION_TASK, earlierSummary, withFocus } from "./prompts.ts";
import type { Summary } from "./summary-writer.ts";
import { estimateTokens, shorten } from "./tokens.ts";
import type { CompactionDetails, CompactionPreparation, CompactionResult, FileOperations } from "./types.ts";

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

export interface CollectEntriesResult {
  entries: SessionEntry[];
  commonAncestorId: string | null;
}

export interface BranchPreparation {
  messages: AgentMessage[];
  fileOps: FileOperations;
  totalTokens: number;
}

/** The entries that a move from one leaf to another leaves behind, oldest first. */
export function collectEntriesForBranchSummary(
  session: Pick<SessionManager, "getBranch">,
  oldLeafId: string | null,
  newLeafId: string | null,
): CollectEntriesResult {
  const pathTo = (id: string | null): SessionEntry[] => (id === null ? [] : session.getBranch(id));
  const ahead = new Set(pathTo(newLeafId).map(({ id }) => id));
  const behind = pathTo(oldLeafId);
  const fork = behind.findLastIndex(({ id }) => ahead.has(id));
  return { entries: behind.slice(fork + 1), commonAncestorId: behind[fork]?.id ?? null };
}

/** The newest messages of `entries` that fit the budget, where 0 is no limit, and the files of them all. */
export function prepareBranchEntries(entries: SessionEntry[], tokenBudget = 0): BranchPreparation {
  const all = entries.flatMap(sessionEntryToContextMessages).filter(({ role }) => role !== "system");
  const messages: AgentMessage[] = [];
  let totalTokens = 0;
  for (const message of all.toReversed()) {
    const tokens = estimateTokens(message);
    if (tokenBudget > 0 && totalTokens + tokens > tokenBudget) break;
    messages.push(message);
    totalTokens += tokens;
  }
  return { messages: messages.reverse(), fileOps: collectFileOps(all, entries), totalTokens };
}
