import type { AgentMessage } from "../../agent/messages.ts";
import type { SessionEntry } from "../../history/entries.ts";
import { sessionEntryToContextMessages } from "../../history/projection.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import { collectFileOps } from "./files.ts";
import { estimateTokens } from "./tokens.ts";
import type { FileOperations } from "./types.ts";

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
